"""Simulated platforms whose viewers fall into known groups."""

import numpy as np

from nextreel.models import Recommender

GENRES = ("drama", "comedy", "sport", "nature")
START = 1_700_000_000
PER_GENRE = 20


def catalogue(metadata="tags", genres=GENRES):
    rng = np.random.default_rng(0)
    videos = []
    for axis, genre in enumerate(genres):
        for number in rng.permutation(1000)[:PER_GENRE]:
            video = {"video_id": f"{genre}-{number}x"}
            if metadata == "tags":
                video["tags"] = [genre]
            elif metadata == "embeddings":
                video["embedding"] = (np.eye(12)[axis] + rng.normal(0, 0.15, 12)).tolist()
            videos.append(video)
    return videos


def genre_of(video_id):
    return video_id.partition("-")[0]


def viewing_log(videos, viewers=48, plays=9, genres=GENRES, languages=None):
    """Viewer `drama.3` finishes dramas, and one video of the paired genre: comedy, as nature is for sport."""
    rng = np.random.default_rng(1)
    by_genre = {
        genre: [v["video_id"] for v in videos if genre_of(v["video_id"]) == genre] for genre in genres
    }
    events = []
    for number in range(viewers):
        group = number % len(genres)
        own, paired = genres[group], genres[group ^ 1]
        chosen = [*rng.choice(by_genre[own], plays - 1, replace=False), rng.choice(by_genre[paired])]
        for video_id in chosen:
            event = {"user_id": f"{own}.{number // len(genres)}", "video_id": str(video_id), "watched": 0.95}
            if languages:
                event["audio_language"] = languages[group]
            events.append(event | {"timestamp": START + int(rng.integers(86_400))})
    return sorted(events, key=lambda event: event["timestamp"])


def platform(metadata="tags", options=None, **log):
    recommender = Recommender(options=options)
    videos = catalogue(metadata)
    recommender.add_videos(videos)
    recommender.observe(viewing_log(videos, **log))
    return recommender
