"""The whole evaluation of one log."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..recommender import Recommender
from .baselines import content_baselines
from .descriptions import likeness, tag_bags
from .log import Log, choose_queries
from .metrics import list_figures
from .rating_prediction import rating_figures
from .replay import PRODUCT, K, Replay
from .viewer_map import viewer_map

FORMAT = 1


def evaluate(
    recommender: Recommender,
    log: Log,
    records: Iterable[Mapping[str, Any]],
    most_queries: int,
    progress: Callable[[str, float], None],
) -> dict[str, Any]:
    """Figures that JSON can hold. The recommender has the log's videos, and none of its `records` yet."""
    progress("Preparing the baselines", 0)
    queries, tags = choose_queries(log, most_queries), tag_bags(log.videos)
    alike = likeness(log, tags, queries.start)
    replay = Replay(recommender, log, queries, tags, alike, content_baselines(log.videos, tags))
    progress("Preparing the baselines", 1)
    replay.run(records, progress)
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
            "tested_share": queries.share,
            "queries": len(queries.plays),
            "queried_viewers": len(np.unique(replay.viewers)),
            "every_play_counts": not log.enjoyed.any(),
            "likeness_from": alike.basis,
        },
        **list_figures(replay, alike.vectors),
        "tag_preference": replay.preferences.figures(PRODUCT),
    }
    progress("Predicting ratings", 0)
    result["ratings"] = rating_figures(log, queries.start, alike.vectors)
    progress("Predicting ratings", 1)
    progress("Mapping the viewers", 0)
    result["viewer_map"] = viewer_map(recommender, log.user_ids, float(log.times[-1]))
    progress("Mapping the viewers", 1)
    return result
