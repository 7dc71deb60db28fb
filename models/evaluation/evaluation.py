"""The whole evaluation of one log."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from ..recommender import Recommender
from .baselines import content_baselines
from .descriptions import likeness, tag_bags
from .log import Log, choose_queries
from .measures import K
from .metrics import accuracy, list_figures
from .other_system import OTHER, ListedVideo, OtherAnswers, OtherLists
from .rating_prediction import rating_figures
from .replay import Replay
from .rivals import Rivals
from .taste import PRODUCT, TasteReplay
from .viewer_map import viewer_map

FORMAT = 1
_BATCH = 5000


def evaluate(
    recommender: Recommender,
    log: Log,
    records: Iterable[Mapping[str, Any]],
    most_queries: int,
    progress: Callable[[str, float], None],
    other_lists: Iterable[ListedVideo] | None = None,
) -> dict[str, Any]:
    """Figures that JSON can hold. The recommender has the log's videos, and none of its `records` yet."""
    progress("Preparing the baselines", 0)
    queries, tags = choose_queries(log, most_queries), tag_bags(log.videos)
    alike, rivals = (
        likeness(log, tags, queries.start),
        Rivals(log, queries, content_baselines(log.videos, tags)),
    )
    replay = Replay(recommender, log, queries, tags, alike, rivals)
    taste = TasteReplay(recommender, log, queries, rivals, most_queries)
    progress("Preparing the baselines", 1)
    other = (
        None if other_lists is None else OtherLists(other_lists, log, np.append(queries.plays, taste.plays))
    )
    theirs = {measure: OtherAnswers(len(measure.times)) for measure in (replay, taste)}

    def ask(measure: Replay | TasteReplay, query: int) -> None:
        now, viewer = float(measure.times[query]), int(measure.viewers[query])
        rivals.past.advance(now)
        measure.ask(query)
        if other:
            theirs[measure].add(query, other.at(viewer, now, rivals.eligible(viewer)))

    _run(recommender, log, records, [*theirs], ask, progress)
    result = {
        "format": FORMAT,
        "k": K,
        "log": {
            "events": len(log.times),
            "first_plays": len(log.viewer),
            "viewers": len(log.user_ids),
            "videos": len(log.videos),
            "tagged_videos": sum(bool(video.tags) for video in log.videos),
            "embedded_videos": sum(bool(video.embedding) for video in log.videos),
            "from": float(log.times[0]),
            "until": float(log.times[-1]),
            "tested_from": float(log.times[queries.start]),
            "tested_share": queries.share,
            "queries": len(queries.plays),
            "queried_viewers": len(np.unique(replay.viewers)),
            "every_play_counts": not log.enjoyed.any(),
            "likeness_from": alike.basis,
        },
        "taste": taste.figures(),
        **list_figures(replay, alike.vectors),
        "tag_preference": replay.preferences.figures(PRODUCT),
        "other_system": None,
    }
    if other:
        by_taste = map(taste.measured, (taste.lists[PRODUCT], theirs[taste].top))
        by_next = (accuracy(top, replay.upcoming) for top in (replay.lists[PRODUCT].top, theirs[replay].top))
        result["other_system"] = {
            "taste": theirs[taste].figures(*by_taste, viewers=taste.viewers),
            "next_play": theirs[replay].figures(*by_next, viewers=replay.viewers),
            "undated": bool(other.undated),
            "unknown_videos": other.unknown_videos,
        }
        taste.lists[OTHER] = theirs[taste].top
    result["samples"] = taste.samples()
    progress("Predicting ratings", 0)
    result["ratings"] = rating_figures(log, queries.start, alike.vectors)
    progress("Predicting ratings", 1)
    progress("Mapping the viewers", 0)
    result["viewer_map"] = viewer_map(recommender, log.user_ids, float(log.times[-1]))
    progress("Mapping the viewers", 1)
    return result


def _run(
    recommender: Recommender,
    log: Log,
    records: Iterable[Mapping[str, Any]],
    measures: list[Replay | TasteReplay],
    ask: Callable[[Replay | TasteReplay, int], None],
    progress: Callable[[str, float], None],
) -> None:
    """One pass over the log. At each query, the recommender has seen the earlier records and no others."""
    moments = [(time, measure, query) for measure in measures for query, time in enumerate(measure.times)]
    moments.sort(key=lambda moment: moment[0])
    waiting, fed = iter(records), 0
    for at, stop in enumerate([*log.times.searchsorted([time for time, *_ in moments]), len(log.times)]):
        while fed < stop:
            batch = list(islice(waiting, min(stop - fed, _BATCH)))
            recommender.observe(batch)
            fed += len(batch)
            if not at:
                progress("Learning from the earlier events", fed / stop)
        if at < len(moments):
            ask(*moments[at][1:])
            progress("Asking for lists", (at + 1) / len(moments))
