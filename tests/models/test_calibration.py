"""Calibration and exploration, on a simulated platform whose hits would otherwise fill every page."""

import itertools
from collections import Counter

import numpy as np
import pytest

from nextreel.models import Recommender
from tests.support.shelves import NOW, ids, play, plays

GENRES = ("drama", "comedy", "action", "thriller")
NICHES = ("western", "noir", "puppets")
TOPICS = ("cats", "cars", "food", "maths", "dance", "golf")
FILMS = [
    *({"video_id": f"{genre}-{n}", "tags": [genre, GENRES[n % 4]]} for genre in GENRES for n in range(120)),
    *({"video_id": f"{niche}-{n}", "tags": [niche, *GENRES[n % 4 :]]} for niche in NICHES for n in range(25)),
]
CLIPS = [
    {"video_id": f"{topic}-{n}", "tags": [topic], "duration_s": 20} for topic in TOPICS for n in range(90)
]
viewers = (f"new {n}" for n in itertools.count())


def kind(video_id):
    return video_id.partition("-")[0]


def kinds(page):
    return Counter(map(kind, ids(page)))


def platform(videos, groups, audience):
    """Its viewers play the first groups' first videos most, and care nothing for topics."""
    recommender, random = Recommender(), np.random.default_rng(0)
    recommender.add_videos(videos)
    places = [(groups.index(kind(each["video_id"])), int(each["video_id"].split("-")[1])) for each in videos]
    odds = np.array([0.5**group / (2 + n) for group, n in places])
    for viewer in range(audience):
        chosen = random.choice(len(videos), 10, replace=False, p=odds / odds.sum())
        recommender.observe(
            plays(viewer, [videos[at]["video_id"] for at in chosen], at=NOW - 9e4 + 60 * viewer)
        )
    recommender.learner.close()
    return recommender


@pytest.fixture(scope="module")
def films():
    return platform(FILMS, GENRES + NICHES, 150)


@pytest.fixture(scope="module", params=["empty", "untrained", "trained"])
def clips(request):
    recommender = platform(CLIPS, TOPICS, {"empty": 0, "untrained": 60, "trained": 400}[request.param])
    assert bool(recommender.engine.network) == (request.param == "trained")
    return recommender


def after(recommender, video_ids, watched=1.0, ask="recommend"):
    recommender.observe(plays(viewer := next(viewers), video_ids, watched))
    return getattr(recommender, ask)(viewer, now=NOW)


@pytest.mark.parametrize("niche", NICHES)
def test_one_film_earns_each_of_its_genres_half_of_the_page(films, niche):
    tags = {film["video_id"]: film["tags"] for film in FILMS}
    for n in range(8):
        shown = Counter(tag for video_id in ids(after(films, [f"{niche}-{n}"])) for tag in tags[video_id])
        assert min(shown[tag] for tag in tags[f"{niche}-{n}"]) >= 5


def test_a_smaller_taste_keeps_its_place_beside_a_larger(films):
    shown = kinds(
        after(films, [f"{niche}-{n}" for n in range(4) for niche in ("noir", "western")] + ["noir-9"])
    )
    assert shown["noir"] >= 3 and shown["western"] >= 2


def test_a_topic_that_has_run_out_leaves_its_places_to_others(films):
    page = after(films, [f"puppets-{n}" for n in range(23)])
    assert len(page) == 10 and kinds(page)["puppets"] == 2


@pytest.mark.parametrize("with_cursor", [True, False])
@pytest.mark.parametrize("ask", ["recommend", "up_next"])
@pytest.mark.parametrize("skipped_at", [0.03, 0.3])
def test_a_swipe_feed_finds_the_one_topic_that_a_newcomer_finishes(clips, ask, with_cursor, skipped_at):
    for topic in TOPICS[::-2]:
        viewer, cursor, shares = next(viewers), None, []
        for turn in range(7):
            page = getattr(clips, ask)(viewer, k=5, now=NOW + 100 * turn, cursor=cursor)
            cursor = page.cursor if with_cursor else None
            shares.append(kinds(page)[topic] / 5)
            clips.observe(
                play(viewer, video_id, 1.0 if kind(video_id) == topic else skipped_at, NOW + 100 * turn + at)
                for at, video_id in enumerate(ids(page))
            )
        assert min(shares[3:]) >= 0.7, (topic, shares)


def test_a_viewer_who_skips_everything_is_offered_what_they_have_not_tried(clips):
    shown = kinds(after(clips, [f"cats-{n}" for n in range(5)], 0.03, "up_next")[1:6])
    assert set(shown) == set(TOPICS[1:])
