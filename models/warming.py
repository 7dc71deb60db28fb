"""JIT warm-up: a tiny simulated platform on which every source, and so every kernel, runs once."""

from collections.abc import Iterable

import numpy as np

from .index import tfidf
from .index.vectors.ivf_pq import warm_up_kernels
from .lists import recipes
from .ranking.engine import CANDIDATES, Engine
from .ranking.network import RankerNetwork
from .ranking.pipeline import make_list
from .schema.embeddings import pack_embedding
from .schema.interactions import Interaction, UserSequence, pack_facts
from .schema.videos import Video
from .sources.base import Source
from .training.example_logger import ExampleLogger

START = 1.7e9


def simulated_videos() -> list[Video]:
    """More than a lookup's candidates, or the sources would not be asked for any."""
    return [
        Video(
            str(n), f"part {n % 7}", tags=(f"tag {n % 5}",), embedding=pack_embedding(vector), language="en",
            duration_s=60.0 + n, series_id=f"show {n % 9}", episode=n,
            published_at=START - 3600 * n, available_until=START + 3600 * n,
        )
        for n, vector in enumerate(np.random.default_rng(0).normal(size=(CANDIDATES + 40, 8)))
    ]  # fmt: skip


def simulated_plays(viewers: int) -> list[Interaction]:
    """Each viewer finishes five videos in a row."""
    plays = []
    for viewer in range(viewers):
        ids, facts = [str(viewer % 7 + step) for step in range(5)], b""
        for step, video_id in enumerate(ids):
            time, before = START + 60 * (viewer + step), UserSequence(ids[:step], facts, step, 0, "en")
            plays.append(
                Interaction(1000 + viewer, video_id, time, True, True, 0, 1, 0, 4.5, sequence=before)
            )
            facts += pack_facts(time, 1, 4.5)
    return plays


def warm_up(sources: Iterable[type[Source]] = ()) -> None:
    """Compile every kernel, or load it from numba's cache, so that no lookup waits for that."""
    engine, plays = Engine(sources=sources), simulated_plays(3)
    for video in simulated_videos():
        engine.put_video(video)
    engine.network = RankerNetwork.blank(engine.layout.names)
    engine.count(plays, ExampleLogger(engine).see)
    request = engine.request(plays[-1].sequence or UserSequence(), START, 20)
    for source in engine.sources.values():
        source.warm_up(request)
    engine.store.embeddings.duplicates(make_list(engine, recipes.personal(diversity=0.5), request).rows)
    skipper = UserSequence([*"01234"], 5 * pack_facts(START, 0, 1.5), 5)
    saver = UserSequence([*"0"], pack_facts(START, 1, 4.5), 1, saved=("1",))
    for calibrated in (request, engine.request(saver, START, 20), engine.request(skipper, START, 20)):
        make_list(engine, recipes.personal(), calibrated)
    for recipe in (recipes.NEWEST_FOR_YOU, recipes.personal(serendipity=0.5)):
        make_list(engine, recipe, request)
    make_list(engine, recipes.similar(request), request._replace(anchor=0, memo={}))
    warm_up_kernels()
    tfidf.idf(1, 1)
    engine.restore(engine.dump())
