"""Lists as a viewer would read them, on a simulated film service with a ranker that is trained for real.

Each viewer has one of four tastes, which no tag gives away. They browse shelves of five films, one of each
taste and a much advertised flop, and enjoy only the film of their own taste.
"""

from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from nextreel.models import Recommender
from nextreel.models.schema.events import convert_event
from nextreel.models.schema.fields import id_key
from nextreel.models.schema.videos import Video
from nextreel.models.sources.factor_model import MAX_VIDEOS, FactorModel
from nextreel.models.training.learner import Learner
from tests.support.viewing import NOW, engine_with, viewing

KINDS, SHELVES = ("red", "green", "blue", "grey", "flop"), 70
GENRES = ("horror", "comedy", "western", "cartoon", "romance", "crime", "sport")
WIZARDS = {f"{kind} 0": f"Wizard School part {n}" for n, kind in enumerate(KINDS[:3])}
FILMS = [
    {"video_id": (name := f"{kind} {shelf}"), "title": WIZARDS.get(name), "tags": [GENRES[shelf % 7]]}
    for shelf in range(SHELVES)
    for kind in KINDS
]
LATER = NOW + 400 * 3600


def browsing(viewer, random):
    taste, shelves = KINDS[viewer % 4], random.choice(SHELVES, 12, replace=False).tolist()
    for shelf in shelves[:2]:
        yield from ((f"flop {shelf}", 0.5), (f"{taste} {shelf}", 1.0))
    for shelf in shelves[2:]:
        yield f"{taste} {shelf}", 1.0
        if random.random() < 0.8:
            yield f"flop {shelf}", 0.55


@pytest.fixture(scope="module")
def service():
    recommender, random = Recommender(), np.random.default_rng(0)
    recommender.add_videos(FILMS)
    recommender.observe(
        {
            "user_id": viewer,
            "video_id": video_id,
            "timestamp": NOW + 3600 * viewer + 60 * at,
            "watched": share,
        }
        for viewer in range(220)
        for at, (video_id, share) in enumerate(browsing(viewer, random))
    )
    recommender.learner.close()
    recommender.learner.frozen = True
    assert recommender.engine.network
    return recommender


@pytest.fixture
def viewer(service, request):
    """Tells the service of some plays, and gives the viewer's id. Nothing is learned from them."""

    def plays(video_ids, **fields):
        for video_id in video_ids:
            told.append({"user_id": name, "video_id": video_id, "timestamp": LATER + len(told)} | fields)
            service.audience.observe([convert_event({"watched": 1.0} | told[-1], LATER + 600)])
        return name

    name, told = request.node.name, []
    return plays


def ids(page):
    return [item.video_id for item in page]


def kinds(page):
    return Counter(video_id.split()[0] for video_id in ids(page))


def genres(page):
    return Counter(GENRES[int(video_id.split()[1]) % 7] for video_id in ids(page))


@pytest.mark.parametrize("plays", [1, 3, 10])
def test_the_home_page_suits_the_viewer_from_their_first_play(service, viewer, plays):
    user_id = viewer(f"blue {shelf}" for shelf in range(1, plays + 1))
    assert kinds(service.recommend(user_id, now=LATER + 60))["blue"] >= 7


def test_the_next_play_is_not_what_suits_best(service, viewer):
    for shelf in (1, 2, 3):
        viewer([f"red {shelf}"])
        viewer([f"flop {shelf}"], watched=0.55)
    user_id = viewer(["red 4"])
    assert ids(service.up_next(user_id, now=LATER + 60))[0] == "flop 4"
    assert kinds(service.recommend(user_id, now=LATER + 60))["flop"] <= 1


def test_a_taste_outlasts_a_hundred_other_plays(service, viewer):
    user_id = viewer(f"green {shelf}" for shelf in range(20))
    viewer(f"a clip that has since been deleted {n}" for n in range(105))
    viewer(["flop 30"], watched=0.55)
    assert kinds(service.recommend(user_id, now=LATER + 600))["green"] >= 7


@pytest.mark.parametrize("ask", ["recommend", "up_next"])
@pytest.mark.parametrize("skips", [1, 3])
@pytest.mark.parametrize("liked", [[], ["red 1"]])
def test_a_skipped_topic_is_left_out_from_the_first_skip(service, viewer, ask, skips, liked):
    viewer(liked)
    user_id = viewer([f"red {shelf}" for shelf in (7, 14, 21)[:skips]], watched=0.02)
    page = getattr(service, ask)(user_id, now=LATER + 60)
    assert genres(page)["horror"] <= (ask == "up_next")  # what nearly always comes next may stay
    assert not any(item.because_of in ("red 7", "red 14", "red 21") for item in page)


@pytest.mark.parametrize("ask", ["recommend", "up_next"])
def test_disliking_two_parts_does_not_bring_the_third(service, viewer, ask):
    viewer(["blue 7", "blue 14"])
    user_id = viewer(["red 0", "green 0"], disliked=1)
    assert "blue 0" not in ids(getattr(service, ask)(user_id, k=30, now=LATER + 60))
    assert ids(service.rank(user_id, [f"blue {shelf}" for shelf in range(SHELVES)]))[-1] == "blue 0"


@pytest.mark.parametrize("each", [12, 120])
@pytest.mark.parametrize("verdict", [{"watched": 0.03}, {"watched": 0.9, "disliked": 1}])
def test_the_first_verdict_counts_before_any_ranker_is_trained(each, verdict):
    recommender = Recommender()
    recommender.add_videos(
        {"video_id": f"{topic} {n}", "tags": [topic], "duration_s": 30}
        for topic in ("cats", "dogs", "cars")
        for n in range(each)
    )
    recommender.observe({"user_id": "ann", "video_id": "cats 0", "timestamp": NOW} | verdict)
    for ask in (recommender.recommend, recommender.up_next):
        page = ask("ann", now=NOW + 60)
        assert len(page) == 10
        assert not kinds(page)["cats"]


def test_a_newcomer_gets_what_newcomers_enjoy_and_not_what_regulars_make_trend():
    recommender = Recommender()
    recommender.add_videos({"video_id": name} for name in ("first part", "last part", "bait"))
    regulars = [(f"regular {v}", f"old {v} {n}", 1) for v in range(20) for n in range(80)]
    regulars += [(f"regular {v}", "last part", 1) for v in range(20)]
    newcomers = [(f"new {v}", "first part", 1) for v in range(10)]
    newcomers += [(f"lured {v}", "bait", 0.5) for v in range(15)]
    recommender.observe(
        {"user_id": user_id, "video_id": video_id, "timestamp": NOW + at, "watched": share}
        for at, (user_id, video_id, share) in enumerate(regulars + newcomers)
    )
    assert ids(recommender.trending()) == ["last part", "bait", "first part"]
    assert ids(recommender.recommend("stranger")) == ["first part", "last part", "bait"]


def test_an_example_is_labelled_by_what_its_viewer_enjoys_later_even_after_a_restart():
    first, second = (Learner(engine_with("abcde")) for _ in range(2))
    plays = viewing(1, [*"abcd"], watched=0.6)
    first.learn(plays[:3] + viewing(2, [*"ae"], watched=0.6))
    second.engine.restore(first.engine.dump())
    second.restore(first.dump())

    def enjoyed():
        held = second.dump()
        pairs = zip(held["examples.videos"], held["examples.enjoyed"], strict=True)
        return [{*videos[labels].tolist()} for videos, labels in pairs]

    assert enjoyed() == [set()] * 3
    second.learn([replace(plays[3], watched=0.9, rating=4.25)])
    d = {int(np.int64(id_key("d")).astype(np.int32))}
    assert enjoyed() == [d, d, set(), d]
    second.learn([replace(plays[3], first=False, watched=0.9, was_rating=4.25, rating=1.0)])
    assert enjoyed() == [set()] * 4


def test_the_factors_place_a_viewer_near_the_fans_of_their_taste(service, viewer):
    sequence = service.audience.viewer(viewer(["grey 1", "grey 2", "grey 3"])).sequence()

    def fit(kind):
        engine = service.engine
        rows = np.array([engine.rows[f"{kind} {n}"] for n in range(4, 20)])
        return engine.features(engine.request(sequence, LATER), rows)["factors_liked"].mean()

    assert fit("grey") > 0.2 > 0 > fit("red")


def test_the_factors_follow_a_video_whenever_it_is_uploaded_or_deleted():
    model = FactorModel.blank(np.array([id_key("a"), id_key("b")]))
    blob = model._replace(fans=np.full_like(model.fans, 20)).encode()
    engine = engine_with("xa")
    engine.install("factors", blob)
    engine.put_video(Video("b"))
    engine.remove_video("a")
    engine.put_video(Video("y"))  # which takes the row that "a" had
    rows = np.array([engine.rows[name] for name in "xyb"])
    assert engine.sources["factors"].cosines(rows[2:], rows)[:, 0].astype(bool).tolist() == [0, 0, 1]


def test_the_largest_factors_fit_a_kafka_record_of_the_default_size():
    assert len(FactorModel.blank(np.arange(MAX_VIDEOS)).encode()) < 990_000
