import numpy as np
import pytest

from nextreel.models import Recommender
from nextreel.models.lists import recipes
from nextreel.models.ranking.engine import Engine
from nextreel.models.ranking.options import RankingOptions
from nextreel.models.ranking.pipeline import make_list
from nextreel.models.reranking.serendipity import DISCOVER, interleaved
from nextreel.models.schema.events import convert_event
from nextreel.models.schema.interactions import Interaction, UserSequence, pack_facts
from nextreel.models.schema.videos import convert_video
from nextreel.models.sources import languages
from nextreel.models.sources.cohort_model import CohortModel
from nextreel.models.training import cohort_learner as learner
from nextreel.models.training.learner import Learner
from tests.support.tastes import GENRES, START, catalogue, genre_of, platform, viewing_log

NOW = START + 86_400
PAIRED = {"drama": "comedy", "comedy": "drama", "sport": "nature", "nature": "sport"}


def genres(items):
    return [genre_of(item.video_id) for item in items]


def play(user_id, video_id, watched=1.0, at=NOW, **fields):
    return {"user_id": user_id, "video_id": video_id, "watched": watched, "timestamp": at, **fields}


def engine_with(videos):
    engine = Engine()
    for video in videos:
        engine.put_video(convert_video(video, 0))
    return engine


def discovered(engine, sequence):
    return [
        engine.videos[row].video_id
        for row in make_list(engine, DISCOVER, engine.request(sequence, NOW, 15)).rows
    ]


@pytest.mark.parametrize("method", ["kmeans", "dbscan", "mixture"])
@pytest.mark.parametrize("metadata", ["tags", "embeddings", None])
def test_a_few_dozen_viewers_fall_into_their_groups_and_discover_the_nearest_other(method, metadata):
    recommender = platform(metadata, RankingOptions(cohorts=method))
    model = recommender.engine.cohorts.model
    assert model.method == method
    assert len(model.cohorts) == 4
    assert all(9 <= cohort.size <= 12 for cohort in model.cohorts)
    for genre in GENRES:
        for items in (
            recommender.discover(f"{genre}.0", k=5, now=NOW),
            recommender.recommend(f"{genre}.0", k=5, now=NOW, recommender="cohort"),
        ):
            assert genres(items) == [PAIRED[genre]] * 5
        assert {item.kind for item in recommender.discover(f"{genre}.0", k=5, now=NOW)} == {"cohort"}


def test_the_published_model_names_tags_and_maps_viewers_without_naming_them():
    blob = platform().engine.cohorts.model.encode()
    model = CohortModel.decode(blob)
    assert sorted(cohort.tags for cohort in model.cohorts) == sorted([genre] for genre in GENRES)
    assert max(model.trials, key=lambda trial: trial.silhouette).k == 4
    places = np.array(model.map)
    centres = np.array([places[places[:, 2] == cohort, :2].mean(0) for cohort in range(4)])
    assert len(places) == 48
    assert np.hypot(places[:, 0], places[:, 1]).max() <= 1
    assert (np.linalg.norm(places[:, None, :2] - centres, axis=2).argmin(1) == places[:, 2]).all()
    assert b"drama.0" not in blob


@pytest.mark.parametrize("metadata", ["tags", "embeddings"])
def test_a_viewer_of_videos_newer_than_the_model_is_placed_by_their_metadata(metadata):
    recommender = platform(metadata)
    sport = next(video for video in catalogue(metadata) if genre_of(video["video_id"]) == "sport")
    recommender.add_videos([sport | {"video_id": "sport-fresh"}])
    recommender.observe([play("newcomer", "sport-fresh")])
    assert genres(recommender.discover("newcomer", k=5, now=NOW)) == ["nature"] * 5


def test_a_replica_with_other_rows_and_a_late_catalogue_gives_the_same_discoveries():
    recommender = platform(languages=["de", "de", "fr", "it"])
    replica = engine_with([])
    replica.install("cohorts", recommender.engine.cohorts.model.encode())
    replica.restore(recommender.engine.dump())
    for video in [{"video_id": f"other-{n}"} for n in range(200)] + catalogue()[::-1]:
        replica.put_video(convert_video(video, 0))
    sequence = recommender.audience.viewer("drama.0").sequence()
    expected = discovered(recommender.engine, sequence)
    assert discovered(replica, sequence) == expected
    assert set(map(genre_of, expected)) == {"comedy", "sport", "nature"}

    for video_id in [*expected, *(f"other-{n}" for n in range(200))]:
        replica.remove_video(video_id)
    for number in range(300):
        replica.put_video(convert_video({"video_id": f"reusing-{number}"}, 0))
    assert set(map(genre_of, discovered(replica, sequence))) == {"comedy", "sport", "nature"}
    assert not set(discovered(replica, sequence)) & set(expected)


def test_a_model_of_a_later_format_leaves_the_installed_one_serving(caplog):
    engine = platform().engine
    model = engine.cohorts.model
    engine.install("cohorts", b"\x63" + model.encode()[1:])
    assert engine.cohorts.model is model
    assert "`cohorts` is passed over" in caplog.text


def test_a_restarted_learner_publishes_what_an_uninterrupted_one_does():
    videos, source = catalogue(), Recommender()
    source.add_videos(videos)

    watches = source.audience.observe(convert_event(event, 0) for event in viewing_log(videos))
    steady, restarted = (learner.CohortLearner(engine_with(videos)) for _ in range(2))

    def fits(cohort_learner, interactions):
        return [
            blob for each in interactions if (blob := cohort_learner.see(each) or cohort_learner.fit_if_due())
        ]

    published = fits(steady, watches[:300])
    restarted.restore(steady.dump())
    assert 5 <= len(published) <= 12
    again, expected = (fits(each, watches[300:]) for each in (restarted, steady))
    assert again == expected != []


def test_the_sample_and_the_model_stay_bounded(monkeypatch):
    monkeypatch.setattr(learner, "SAMPLE", 300)
    ids = [f"{n:0500}" for n in range(2000)]
    engine, rng = engine_with({"video_id": video_id} for video_id in ids), np.random.default_rng(0)
    watches = []
    for viewer in range(900):
        *before, last = (ids[at] for at in rng.choice(1000, 20, replace=False) + viewer % 2 * 1000)
        sequence = UserSequence(before, pack_facts(START, 1, 4.5) * 19, 19)
        watches.append(Interaction(viewer, last, START, True, True, 0, 1, 0, 4.5, sequence=sequence))
    with_cohorts = Learner(engine)
    blob = dict(with_cohorts.learn(watches))["cohorts"]
    with_cohorts.close()
    assert CohortModel.decode(blob).viewers <= 300
    assert len(blob) < 300_000


@pytest.mark.parametrize("method", ["kmeans", "dbscan", "mixture"])
def test_viewers_who_are_all_alike_make_no_cohorts(method):
    recommender = Recommender(options=RankingOptions(cohorts=method))
    recommender.add_videos([{"video_id": name, "tags": ["news"]} for name in "abcd"])
    recommender.observe(play(viewer, name, at=NOW + ord(name)) for viewer in range(40) for name in "abc")
    assert recommender.engine.cohorts.model is None
    assert [item.video_id for item in recommender.discover(0, now=NOW)] == ["d"]


@pytest.mark.parametrize("seed", range(24))
def test_any_small_platform_gets_full_lists(seed):
    rng = np.random.default_rng(seed)
    count, width = int(rng.choice([2, 3, 6, 40])), int(rng.choice([1, 2, 300]))
    options = RankingOptions(cohorts=["kmeans", "dbscan", "mixture"][seed % 3])
    recommender, tagged, embedded = Recommender(options=options), *rng.choice([0, 0.3, 1], 2)
    recommender.add_videos(
        {
            "video_id": number,
            "tags": rng.choice(["a", "A", "b", "c"], 2).tolist() if rng.random() < tagged else None,
            "embedding": rng.normal(size=width) if rng.random() < embedded else None,
        }
        for number in range(count)
    )
    viewers, shares = int(rng.choice([7, 30])), [[0], [1], [0, 0.3, 1]][seed // 3 % 3]
    recommender.observe(
        play(int(rng.integers(viewers)), int(rng.integers(count + 2)), float(rng.choice(shares)), NOW + at,
             disliked=bool(rng.random() < 0.2), audio_language=str(rng.choice(["fr", "it", "off"])))
        for at in range(90)
    )  # fmt: skip
    engine = recommender.engine
    for sequence in (
        UserSequence(),
        *(viewer.sequence() for viewer in recommender.audience.viewers.values()),
    ):
        for recipe in (DISCOVER, recipes.personal("cohort", serendipity=0.5)):
            made = make_list(engine, recipe, engine.request(sequence, NOW, 5))
            assert len(set(made.rows.tolist())) == len(made.scores) == len(made.reasons) == min(5, count)


def test_a_language_reason_is_given_only_for_what_two_of_its_viewers_still_like():
    recommender = Recommender()
    recommender.add_videos(
        {"video_id": name} for name in ("ours", "loved", "liked", "one", "skipped", "soured")
    )
    italian = {"audio_language": "en", "subtitle_language": "Italian"}
    recommender.observe(
        [play("me", "ours", audio_language="de"), play("a", "one", **italian)]
        + [play(u, v, share, **italian) for u in "ab" for v, share in
           [("loved", 1), ("skipped", 0.05), ("liked", 0.2), ("soured", 1)]]
        + [{"user_id": u, "video_id": v, "type": kind, "timestamp": NOW + 1} for u in "ab" for v, kind in
           [("liked", "like"), ("soured", "dislike")]]
    )  # fmt: skip
    items = list(recommender.discover("me", now=NOW))
    assert {item.video_id for item in items[:2]} == {"loved", "liked"}
    assert [item.reason for item in items[:2]] == ["Liked by Italian-speaking viewers"] * 2
    assert len(items) == 5
    assert not {item.kind for item in items[2:]} & {"language", "cohort"}
    assert "language" not in {item.kind for item in recommender.discover("b", now=NOW)}


def test_likes_by_language_stay_bounded_and_keep_the_leaders(monkeypatch):
    monkeypatch.setattr(languages, "MOST_VIDEOS", 50)
    engine = engine_with([{"video_id": "junk"}, {"video_id": "hit"}])
    likes = engine.sources["languages"]

    def like(language, video_id):
        play = Interaction(1, video_id, 0, True, True, 0, 1, 0, 4.5, sequence=UserSequence(language=language))
        likes.count(0, play, ())

    for number in range(2000):
        like("it", f"rare{number}" if number % 10 else "hit")
        like(f"junk{number}", "junk")
    assert len(likes.dump(())["likes"]) < 3000
    found = make_list(engine, DISCOVER, engine.request(UserSequence(language="de"), NOW, 2))
    assert [(row, why.language) for row, why in zip(found.rows, found.reasons, strict=True)] == [
        (1, "it"),
        (0, None),
    ]


def test_without_cohorts_or_languages_discover_leads_to_other_tags():
    recommender = Recommender()
    videos = catalogue(genres=GENRES[:2])
    recommender.add_videos(videos)
    recommender.observe([play("only", video["video_id"]) for video in videos[:3]])
    assert genres(recommender.discover("only", k=10, now=NOW)) == ["comedy"] * 10
    assert len(recommender.discover("nobody", k=10, now=NOW)) == 10
    assert len(recommender.recommend("only", k=10, now=NOW, recommender="cohort")) == 10


def test_serendipity_is_the_share_of_places_that_go_to_discoveries():
    recommender = platform()
    for level in (0, 0.2, 0.5, 1):
        items = recommender.recommend("sport.1", k=10, now=NOW, serendipity=level)
        assert 10 - genres(items).count("sport") == 10 * level
        assert [item.score for item in items] == sorted((item.score for item in items), reverse=True)


def test_mixing_repeats_no_row():
    assert interleaved([1, 2, 3, 4], [1, 3, 9, 2], 0.5).tolist() == [1, 3, 2, 9]


def test_discover_obeys_filters_and_pages_through_everything_once():
    recommender = platform(languages=["de", "de", "fr", "it"])
    assert set(genres(recommender.discover("drama.0", k=8, now=NOW, tag="nature"))) == {"nature"}
    page = recommender.discover("drama.0", k=30, now=NOW)
    shown = [item.video_id for item in page]
    while page.cursor:
        page = recommender.discover("drama.0", k=30, now=NOW, cursor=page.cursor)
        shown += [item.video_id for item in page]
    assert len(shown) == len(set(shown)) == 80 - 9
