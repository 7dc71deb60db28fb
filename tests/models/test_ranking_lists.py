"""Lists before any ranker is trained: content, co-watching, new videos, diversity and reasons."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import astuple

from nextreel.models.index.filter_index import CatalogIndex
from nextreel.models.lists import recipes
from nextreel.models.ranking.candidates import CandidateSet
from nextreel.models.ranking.engine import Engine
from nextreel.models.ranking.options import RankingOptions
from nextreel.models.ranking.pipeline import make_list
from nextreel.models.ranking.reasons import explain
from nextreel.models.schema.interactions import UserSequence, pack_facts
from nextreel.models.schema.ratings import NEUTRAL, rate
from nextreel.models.schema.videos import Analysis, Video
from tests.support.viewing import (
    DAY,
    NOW,
    crowd,
    engine_with,
    features,
    listed,
    packed,
    request_of,
    rows_of,
    sequence_of,
    similar,
    viewing,
    why,
)

TOPICS = ("cooking", "football", "jazz", "travel")


def by_topic(each):
    return [Video(f"{topic} {n}", tags=(topic,)) for n in range(each) for topic in TOPICS]


def topics(video_ids):
    return [video_id.split()[0] for video_id in video_ids]


@pytest.mark.parametrize("each", [5, 300])
@pytest.mark.parametrize("watched", [0.0, 0.02, 0.3, 1.0])
def test_one_viewer_of_a_new_installation_gets_more_of_what_they_chose(each, watched):
    engine = engine_with(by_topic(each))
    engine.count(viewing(1, ["jazz 0"], watched=watched))
    still_playing = UserSequence(["jazz 0"], pack_facts(NOW, watched, max(rate(watched), NEUTRAL)), 1)
    assert topics(listed(engine, still_playing, 4)) == ["jazz"] * 4


def test_what_was_finished_outweighs_what_was_skipped_later():
    shown = topics(
        listed(engine_with(by_topic(5)), sequence_of(("football 0", 0.95), ("cooking 0", 0.05)), 18)
    )
    assert shown[:4] == ["football"] * 4
    assert shown[-4:] == ["cooking"] * 4


def test_a_rare_tag_says_more_than_a_common_one_however_it_is_spelled():
    videos = [Video("seen", tags=("Drama", "Film  Noir")), Video("noir", tags=("film noir",))]
    engine = engine_with(videos + [Video(f"drama {n}", tags=("drama",)) for n in range(9)])
    assert listed(engine, sequence_of("seen"), 1) == ["noir"]
    index = CatalogIndex(engine.store)
    assert index.idf("FILM NOIR") > index.idf("drama") > 0
    assert why(engine, sequence_of("seen"), "noir").tags == ("film noir",)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Baking SOURDOUGH bread", "My sourdough, again"),
        ("Crème brûlée", "creme brulee facile"),
        ("Рецепт БОРЩА", "Секреты борща"),
        ("東京のラーメン屋", "ラーメンを作る"),
        ("วิธีทำต้มยำกุ้ง", "ต้มยำอร่อย"),
        ("स्वादिष्ट बिरयानी", "बिरयानी कैसे बनाएं"),
        ("김치찌개 만들기", "맛있는 김치찌개를"),
        ("طريقة الكبسة", "الكبسة السعودية"),
    ],
)
def test_titles_and_descriptions_match_in_any_script(one, other):
    others = [
        Video(f"other {n}", title=title) for n, title in enumerate(["Car repair", "足球比赛", "क्रिकेट मैच"])
    ]
    engine = engine_with([*others, Video("one", title=one), Video("other", description=other)])
    assert similar(engine, "one", 1) == listed(engine, sequence_of("one"), 1) == ["other"]


def analysed(engine, video_id, vector, encoder="siglip", tags=()):
    engine.put_video(Video(video_id), Analysis("file", encoder, embedding=packed(vector)), tags)


@pytest.mark.parametrize("size", [4, 8, 40])
def test_what_all_pictures_share_is_no_reason_however_small_the_catalogue(size):
    random, engine = np.random.default_rng(0), Engine()
    common, own = 2 * random.normal(size=512), random.normal(size=(size, 512))
    own[1] += 2 * own[0]
    for n, vector in enumerate(own):
        analysed(engine, f"v{n}", common + vector)
    alike = [n for n in range(1, size) if why(engine, sequence_of("v0"), f"v{n}").kind == "looks"]
    assert alike == [1]


def test_pictures_outweigh_noisy_automatic_tags():
    random, engine = np.random.default_rng(0), Engine()
    common, scenes = random.normal(size=64), random.normal(size=(4, 64))
    for n in range(20):
        vector = 2 * common + scenes[n % 4] + random.normal(size=64)
        analysed(engine, f"{TOPICS[n % 4]} {n}", vector, tags=[f"tag {n % 5}", f"label {n % 3}"])
    assert (
        topics(similar(engine, "jazz 2", 4))
        == topics(listed(engine, sequence_of("jazz 2"), 4))
        == ["jazz"] * 4
    )
    assert astuple(why(engine, sequence_of("jazz 2"), "jazz 6"))[:2] == ("looks", "jazz 2")
    near, far = features(engine, sequence_of("jazz 2", "jazz 6"), ["jazz 10", "cooking 0"])["looks_gaussian"]
    assert near > far


def test_vectors_of_different_encoders_are_never_compared():
    engine = Engine()
    for video_id, vector in {"seen": [1, 0, 0], "near": [1, 0.5, 0], "far": [0, 0, 1]}.items():
        analysed(engine, video_id, vector, "old")
    analysed(engine, "twin", [1, 0, 0], "new")
    assert similar(engine, "seen", 1) == ["near"]
    assert not engine.store.embeddings.duplicates(rows_of(engine, ["seen", "twin"])).any()
    for video_id, vector in {"seen": [1, 0.3, 0], "near": [0, 0, 1], "far": [0, -1, 0]}.items():
        analysed(engine, video_id, vector, "new")
    assert similar(engine, "seen", 1) == ["twin"]
    assert len(engine.store.embeddings.indexes) == 1


@pytest.mark.parametrize(("tag_weight", "first"), [(0.0, "looks alike"), (1.0, "tagged alike")])
def test_lambda_weighs_tags_against_pictures(tag_weight, first):
    videos = [
        Video("seen", tags=("a",), embedding=packed([1, 0])),
        Video("tagged alike", tags=("a",), embedding=packed([0, 1])),
        Video("looks alike", tags=("b",), embedding=packed([1, 0.2])),
    ]
    engine = engine_with(videos, RankingOptions(tag_weight=tag_weight))
    assert listed(engine, sequence_of("seen"), 1, recommender="content") == [first]


def test_content_and_collaborative_each_use_only_their_own_evidence():
    engine = engine_with(by_topic(5))
    for viewer in range(5):
        engine.count(viewing(viewer, ["jazz 0", "travel 3"]))
    engine.count(crowd("cooking 1", range(10, 40)))
    sequence = sequence_of("jazz 0")
    assert topics(listed(engine, sequence, 4, recommender="content")) == ["jazz"] * 4
    assert listed(engine, sequence, 2, recommender="collaborative") == ["travel 3", "cooking 1"]
    assert astuple(why(engine, sequence, "travel 3"))[:2] == ("watched", "jazz 0")
    assert astuple(why(engine, sequence, "travel 3", about="jazz 0"))[:2] == ("together", "jazz 0")
    assert why(engine, sequence, "cooking 1").kind == "trending"


def test_a_reason_never_names_a_skipped_or_deleted_video():
    engine = engine_with(by_topic(5))
    sequence = sequence_of("travel 0", "jazz 0", ("cooking 0", 0.01))
    engine.remove_video("travel 0")
    assert astuple(why(engine, sequence, "jazz 1"))[:3] == ("tags", "jazz 0", ("jazz",))
    assert why(engine, sequence, "cooking 1").video_id is why(engine, sequence, "travel 1").video_id is None


def test_diversity_brings_in_other_topics():
    engine, sequence = engine_with(by_topic(20)), sequence_of("cooking 0", "jazz 0", "jazz 1", "jazz 2")
    breadth = [len(set(topics(listed(engine, sequence, diversity=amount)))) for amount in (0, 1)]
    assert breadth == [1, 4]


def test_only_a_recent_video_is_called_new():
    engine = engine_with([Video("old", published_at=NOW - 90 * DAY), Video("fresh", published_at=NOW - DAY)])
    assert [why(engine, sequence_of(), video_id).kind for video_id in ("old", "fresh")] == ["other", "new"]


@pytest.fixture(scope="module")
def platform():
    random = np.random.default_rng(0)
    engine = engine_with(
        Video(f"v{n}", title=f"part {n % 9}", tags=(str(n % 7),), embedding=packed(random.normal(size=8)))
        for n in range(1500)
    )
    for viewer in range(100):
        engine.count(viewing(viewer, [f"v{n}" for n in random.choice(600, 8, replace=False)]))
    return engine


@given(
    seen=st.lists(st.integers(0, 1600), max_size=100, unique=True),
    share=st.sampled_from([0, 0.001, 0.1, 0.5, 1]),
    k=st.sampled_from([1, 10, 400, 3000]),
    kind=st.sampled_from([*recipes.RECOMMENDERS, "similar", "trending"]),
    diversity=st.sampled_from([0, 0.5]),
)
def test_every_list_is_full_distinct_allowed_and_in_order(platform, seen, share, k, kind, diversity):
    allowed = np.random.default_rng(len(seen)).random(1500) < share
    request = request_of(platform, sequence_of(*(f"v{n}" for n in seen)), k, eligible=allowed)
    if kind == "similar":
        recipe, request = (
            recipes.similar(request),
            request_of(platform, None, k, about="v0", eligible=allowed),
        )
    else:
        recipe = recipes.TRENDING if kind == "trending" else recipes.personal(kind, diversity=diversity)
    made = make_list(platform, recipe, request)
    rows, scores = made.rows, made.scores
    eligible = set(np.flatnonzero(allowed)) - ({0} if kind == "similar" else set(seen))
    assert len(rows) == len(set(rows)) == len(scores) == len(made.reasons) == min(k, len(eligible))
    assert set(rows) <= eligible
    assert np.isfinite(scores).all() and (scores >= 0).all() and (np.diff(scores) <= 0).all()


def test_a_reason_comes_from_a_source_that_proposed_the_video():
    engine = engine_with(by_topic(100))
    engine.count(crowd("jazz 1", range(9)))
    request, rows = request_of(engine, sequence_of("jazz 0")), rows_of(engine, ["jazz 1"])
    proposed = engine.candidates(request)
    assert proposed.sources[proposed.rows == rows[0]][0] & engine.bits["trends"]
    kinds = {
        name: explain(engine, request, CandidateSet.of(rows, bit=engine.bits[name]))[0].kind
        for name in ("trends", "tags", "tastes")
    }
    assert kinds == {
        "trends": "trending",
        "tags": "tags",
        "tastes": "tags",
    }  # embeddings have no reason to give
