"""Small catalogues and plays for the tests of lists."""

import time

from nextreel.models import Recommender
from nextreel.models.catalog import patches

NOW = 1_700_000_000.0
DAY = 86400


def ids(items):
    return [item.video_id for item in items]


def play(user_id, video_id, watched=1.0, at=NOW - 1000, **fields):
    return {"user_id": user_id, "video_id": video_id, "watched": watched, "timestamp": at} | fields


def plays(user_id, video_ids, watched=1.0, at=NOW - 1000):
    return [play(user_id, video_id, watched, at + step) for step, video_id in enumerate(video_ids)]


def popular_in_order(video_ids):
    """Plays by strangers, each of one video, that make the first video trend most and the last least."""
    count = len(video_ids)
    return [
        play(f"fan-{video_id}-{turn}", video_id, at=NOW - 5000 + turn)
        for turn in range(2 * count)
        for rank, video_id in enumerate(video_ids)
        if turn >= 2 * rank
    ]


def stocked(videos, events=(), **settings):
    recommender = Recommender(**settings)
    recommender.add_videos(videos)
    recommender.observe(list(events))
    return recommender


def numbered(count, **fields):
    return [{"video_id": f"v{number}", "duration_s": 100} | fields for number in range(1, count + 1)]


def patch(recommender, video_id, **fields):
    catalog = recommender.catalog
    for entry in patches(video_id, fields, time.time(), catalog.upload_version(video_id)):
        catalog.apply(entry)


def discovery_lists(recommender, user_id, like, **options):
    """The ids in every list but continue watching, by list."""
    options = {"k": 100, "now": NOW} | options
    rows = [row for row in recommender.home(user_id, **options) if row.kind != "continue"]
    return {
        "recommend": ids(recommender.recommend(user_id, **options)),
        "serendipity": ids(recommender.recommend(user_id, serendipity=1, diversity=1, **options)),
        "trending": ids(recommender.trending(user_id, **options)),
        "new": ids(recommender.newest(user_id, **options)),
        "discover": ids(recommender.discover(user_id, **options)),
        "similar": ids(recommender.similar(like, user_id, **options)),
        "home": [item.video_id for row in rows for item in row.items],
    }


def all_pages(ask, **options):
    pages = [ask(**options)]
    while pages[-1].cursor:
        pages.append(ask(cursor=pages[-1].cursor, **options))
    return pages


def episode(season, number, **fields):
    place = {"series_id": "quay", "season": season, "episode": number}
    return {"video_id": f"s{season}e{number}", "tags": ["quay"], "duration_s": 1500} | place | fields


def said(user_id, video_id, kind, at=NOW - 10, **fields):
    return {"user_id": user_id, "video_id": video_id, "type": kind, "timestamp": at} | fields
