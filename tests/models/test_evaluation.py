import math
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from nextreel.models import Recommender
from nextreel.models.evaluation import errors, peers
from nextreel.models.evaluation.baselines import content_baselines, leading
from nextreel.models.evaluation.descriptions import likeness, tag_bags
from nextreel.models.evaluation.evaluation import evaluate
from nextreel.models.evaluation.log import Past, choose_queries, read_log
from nextreel.models.evaluation.metrics import list_figures
from nextreel.models.evaluation.other_system import ListedVideo, OtherLists
from nextreel.models.evaluation.rating_prediction import rating_figures
from nextreel.models.evaluation.replay import DEPTH, Answers
from nextreel.models.schema.ratings import SCALES
from nextreel.models.schema.videos import convert_video
from tests.support.tastes import START, catalogue, genre_of, viewing_log


def checked(videos):
    return [convert_video(video, 0) for video in videos]


def evaluated(videos, events, other=None):
    recommender = Recommender()
    recommender.add_videos(videos)
    return evaluate(recommender, read_log(events, checked(videos)), events, 5000, lambda *_: None, other)


@pytest.fixture(scope="module")
def planted():
    videos = catalogue()
    events = viewing_log(videos, viewers=48, plays=16)
    # The other system knows the future of the drama viewers, and has no list for the rest.
    knowing = [e for e in events if e["user_id"].startswith("drama")]
    other = [ListedVideo(e["user_id"], e["video_id"], -math.inf, e["timestamp"]) for e in knowing]
    return videos, events, evaluated(videos, events, other)


def test_the_products_ndcg_is_that_of_a_plain_replay(planted):
    videos, events, result = planted
    recommender, seen, gains, fed = Recommender(), defaultdict(set), [], 0
    recommender.add_videos(videos)
    for event in events[int(0.8 * len(events)) :]:
        while events[fed]["timestamp"] < event["timestamp"]:
            recommender.observe([events[fed]])
            seen[events[fed]["user_id"]].add(events[fed]["video_id"])
            fed += 1
        page = recommender.up_next(event["user_id"], now=event["timestamp"], exclude=seen[event["user_id"]])
        gains.append(
            sum(1 / math.log2(at + 2) for at, i in enumerate(page) if i.video_id == event["video_id"])
        )
    assert result["log"]["queries"] == len(gains)
    assert result["recommenders"]["nextreel"]["ndcg"] == pytest.approx(np.mean(gains), abs=1e-6)


def test_the_products_taste_is_that_of_a_plain_replay(planted):
    videos, events, result = planted
    recommender, seen, gains, fed = Recommender(), defaultdict(set), [], 0
    recommender.add_videos(videos)
    for at, event in [*enumerate(events)][int(0.8 * len(events)) :]:
        while events[fed]["timestamp"] < event["timestamp"]:
            recommender.observe([events[fed]])
            seen[events[fed]["user_id"]].add(events[fed]["video_id"])
            fed += 1
        if len(seen[user := event["user_id"]]) in (1, 2, 3, 5, 7, 10, 15):
            later = {e["video_id"] for e in events[at:] if e["user_id"] == user}
            page = recommender.recommend(user, 10, event["timestamp"], seen[user])
            gain = sum(1 / math.log2(place + 2) for place, item in enumerate(page) if item.video_id in later)
            gains.append(gain / sum(1 / math.log2(place + 2) for place in range(min(len(later), 10))))
    assert result["taste"]["queries"] == len(gains) > 20
    assert result["taste"]["recommenders"]["nextreel"]["ndcg"] == pytest.approx(np.mean(gains), abs=1e-6)


def test_another_system_is_scored_beside_ours_where_it_had_a_list(planted):
    *_, result = planted
    for name, queries in (("taste", result["taste"]["queries"]), ("next_play", result["log"]["queries"])):
        measure = result["other_system"][name]
        scores = {name: figures["ndcg"] for name, figures in measure["recommenders"].items()}
        assert 0 < measure["queries"] < queries / 2
        assert scores["other"] == pytest.approx(1)
        assert measure["best_baseline"]["lead"] == pytest.approx(scores["nextreel"] - 1, abs=1e-5)


def test_a_query_gets_the_latest_list_that_was_made_before_it():
    events = [{"user_id": "u", "video_id": v, "watched": 1, "timestamp": START + 10 * v} for v in range(4)]
    log = read_log(events, checked({"video_id": str(v)} for v in range(9)))
    rows = [(8, 25, 1), (4, 11, 1), (6, 15, 2), (0, 15, 0), (5, 15, 1), (7, 15, 2), (8, 31, 0)]
    listed = (ListedVideo("u", str(video), START + at, rank) for video, at, rank in rows)
    other, eligible = OtherLists(listed, log, np.arange(4)), np.arange(9) > 0
    assert [other.at(0, START + at, eligible) for at in (10, 20, 30)] == [None, [5, 6, 7], [8]]


def test_the_peers_solve_their_own_equations():
    plays = (np.random.default_rng(0).random((60, 12)) < 0.3).astype(np.float32)
    # EASE regresses each video on all the others.
    others = plays[:, 1:]
    weights = np.linalg.solve(others.T @ others + 5 * np.eye(11), others.T @ plays[:, 0])
    assert peers.ease(sparse.csr_array(plays), 5)([3, 7])[0] == pytest.approx(weights[[2, 6]].sum(), rel=1e-4)
    # With a factor for each video and hardly a penalty, ALS gives the plays back.
    score = peers.als(sparse.csr_array(plays), 12, 0.01)
    assert np.array([score(np.flatnonzero(row)) for row in plays]) == pytest.approx(plays, abs=0.05)


def test_planted_tastes_are_found_by_those_that_look_for_them(planted):
    *_, result = planted
    scores = result["recommenders"]
    for name in ("nextreel", "ease", "als", "content", "collaborative", "topic_model", "tag_ranking"):
        assert scores[name]["hit_rate"] > 0.8 > 0.35 > scores["popularity"]["hit_rate"]
    assert scores["cohort"]["unexpectedness"] > 0.8 > 0.4 > scores["content"]["unexpectedness"]
    sweep = result["sweeps"]["serendipity"]
    assert sweep[-1]["ndcg"] < sweep[0]["ndcg"] / 2
    assert sweep[-1]["unexpectedness"] > sweep[0]["unexpectedness"] + 0.3
    pearson = {name: figures["pearson"] for name, figures in result["tag_preference"]["predictors"].items()}
    assert min(pearson["tag_profile"], pearson["tag_ranking"], pearson["topic_model"]) > 0.9
    assert abs(pearson["popularity"]) < 0.5
    points = np.array(result["viewer_map"]["points"])
    distances = np.linalg.norm(points[:, None, :2] - points[:, :2], axis=2) + 1e9 * np.eye(len(points))
    assert (points[distances.argmin(1), 2] == points[:, 2]).all()


def test_lambda_follows_whichever_of_tags_and_pictures_tells_the_truth():
    videos = [video | {"tags": [f"tag{at % 7}"]} for at, video in enumerate(catalogue("embeddings"))]
    sweep = evaluated(videos, viewing_log(videos, viewers=28))["sweeps"]["lambda"]
    assert (sweep[0]["level"], sweep[-1]["level"]) == (0, 1)
    assert sweep[0]["hit_rate"] > sweep[-1]["hit_rate"] + 0.3


def test_no_recommender_foresees_a_log_without_a_pattern():
    rng = np.random.default_rng(0)
    videos = [{"video_id": f"v{n}x", "tags": [f"t{n}"]} for n in range(1500)]
    events = [
        {
            "user_id": at % 25,
            "video_id": f"v{rng.integers(1500)}x",
            "watched": 1,
            "timestamp": START + at // 50,
        }
        for at in range(400)
    ]
    result = evaluated(videos, events)
    assert max(figures["hit_rate"] for figures in result["recommenders"].values()) < 0.06
    assert max(figures["ndcg"] for figures in result["taste"]["recommenders"].values()) < 0.06


def test_each_metric_on_a_list_worked_out_by_hand():
    def lists(*videos):
        made = Answers(1)
        made.top[0, : len(videos)] = made.deep[0, : len(videos)] = videos
        made.surprise[0] = np.arange(10)
        return made

    ours = lists(0, 1, 2, 3)
    ours.deep[0, 19] = 7
    replay = SimpleNamespace(
        lists={"nextreel": ours, "popularity": lists(2), "trending": lists(5)},
        viewers=np.array([0]),
        upcoming=np.array([[2, 3, 7, 6] + [-1] * (DEPTH - 4)]),
        habits=np.array([[3.0, 0]]),
        segments={"new_viewers": np.array([False])},
    )
    vectors = np.array([[1, 0], [1, 0], [0, 1], [0.6, 0.8], *[[0, 1]] * 4, [0, 0]])
    result = list_figures(replay, vectors)
    expected = {
        "ndcg": 1 / 2,
        "hit_rate": 1,
        "precision": 2 / 10,
        "recall": 2 / 4,
        "diversity": 1 - (1 + 0 + 0.6 + 0 + 0.6 + 0.8) / 6,
        "novelty": 1.5,
        "unexpectedness": (0 + 0 + 1 + 0.4) / 4,
        "serendipity": 0.4 / 10,
        "coverage": 5 / 8,
        "catalogue_coverage": 4 / 8,
    }
    assert {name: result["recommenders"]["nextreel"][name] for name in expected} == pytest.approx(expected)
    at_20 = result["precision_recall"]["nextreel"][19]
    assert (at_20["k"], at_20["precision"], at_20["recall"]) == (20, 3 / 20, 3 / 4)
    assert result["best_baseline"] == {"name": "popularity", "lead": -0.5, "lead_error": None}
    assert result["segments"]["new_viewers"]["recommenders"]["nextreel"]["ndcg"] is None


def test_errors_match_the_spread_over_many_samples_of_viewers():
    rng, viewers = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    samples = [rng.normal(size=40)[viewers] + rng.normal(size=400) for _ in range(400)]
    for measure, power in ((errors.mean, 1), (errors.root_mean, 2)):
        figures = np.array([list(measure("x", values**power, viewers).values()) for values in samples])
        assert figures[:, 1].mean() == pytest.approx(figures[:, 0].std(), rel=0.15)


def test_heartbeats_are_one_play_whose_outcome_is_unknown_until_it_ends():
    def report(kind, position, at, video_id="film"):
        return {
            "user_id": "u",
            "video_id": video_id,
            "type": kind,
            "position_s": position,
            "timestamp": START + at,
        }

    events = [
        report("impression", None, 0, "short"),
        *(report("progress" if at else "start", at, at) for at in range(0, 81, 10)),
        *(
            report("start", 0, 100, "short"),
            report("seek", 95, 101, "short"),
            report("end", 100, 106, "short"),
        ),
        *(report("progress" if at else "start", at, 9000 + at, "short") for at in range(0, 101, 10)),
    ]
    log = read_log(events, checked({"video_id": name, "duration_s": 100} for name in ("film", "short")))
    assert log.watched.tolist() == pytest.approx([0.8, 0.05], abs=0.02)
    queries = choose_queries(log, 10)
    assert queries.plays.tolist() == [0]
    past = Past(log, queries.wanted)
    for at, audience, fans in ((0, 0, 0), (80, 1, 0), (81, 1, 1)):
        past.advance(START + at)
        assert (past.audience[0], past.fans[0]) == (audience, fans)


def test_the_baselines_rank_by_the_viewers_tags():
    videos = checked(catalogue())
    genres = np.array([genre_of(video.video_id) for video in videos])
    favourites = np.concatenate(
        [np.flatnonzero(genres == "sport")[:4], np.flatnonzero(genres == "drama")[:1]]
    )
    eligible = ~np.isin(np.arange(len(videos)), favourites)
    for baseline in content_baselines(videos, tag_bags(videos)).values():
        assert (
            genres[leading(baseline.scores(favourites), eligible, 35)].tolist()
            == ["sport"] * 16 + ["drama"] * 19
        )


@pytest.mark.parametrize(
    "metadata, basis", [("tags", "tags"), ("embeddings", "embeddings"), (None, "audiences")]
)
def test_videos_of_one_genre_are_alike_whatever_describes_them(metadata, basis):
    videos = catalogue(metadata)
    log = read_log(viewing_log(videos, plays=12), checked(videos))
    found = likeness(log, tag_bags(log.videos), len(log.times))
    cosines = found.vectors[:20] @ found.vectors.T
    assert found.basis == basis
    assert cosines[:, :20].mean() > 0.45 > 0.1 > cosines[:, 40:60].mean()


@pytest.mark.parametrize("patterned", [True, False])
def test_the_rating_predictor_beats_the_means_only_where_there_is_a_pattern(patterned):
    rng, videos = np.random.default_rng(0), catalogue()
    plays = [
        (viewer, video) for viewer in range(60) for video in rng.choice(80, 15 + viewer // 2, replace=False)
    ]
    events = [
        {
            "user_id": viewer,
            "video_id": videos[video]["video_id"],
            "watched": 0.9 if (viewer % 2 == video // 40 if patterned else rng.random() < 0.5) else 0.2,
            "timestamp": START + at // 100,  # ties must not give a rating away
        }
        for at, (viewer, video) in enumerate(rng.permutation(plays).tolist())
    ]
    log = read_log(events, checked(videos))
    start = choose_queries(log, 10).start
    figures = rating_figures(log, start, likeness(log, tag_bags(log.videos), start).vectors)
    assert list(figures["scales"]) == list(SCALES)
    assert figures["groups"]["light"]["plays_each"][1] < figures["groups"]["heavy"]["plays_each"][0]
    assert figures["scales"]["binary"]["all"]["mean"]["rmse"] == pytest.approx(1.25, abs=0.02)
    for groups in figures["scales"].values():
        for group in ("light", "average", "heavy"):
            ratio = groups[group]["predictor"]["rmse"] / groups[group]["mean"]["rmse"]
            assert ratio < 0.5 if patterned else 0.95 < ratio < 1.15
