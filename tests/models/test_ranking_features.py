"""Every feature, on platforms small enough to work its value out by hand."""

from functools import cache
from math import cos, exp, log, log1p, pi, sin, sqrt

import numpy as np
import pytest

from nextreel.models.ranking.engine import Engine
from nextreel.models.schema.interactions import Interaction, UserSequence, pack_facts
from nextreel.models.schema.videos import Video
from nextreel.models.sources import item_embeddings
from nextreel.models.sources.content_model import FACTORS, ContentModel
from nextreel.models.sources.factor_model import FactorModel
from tests.support.viewing import DAY, engine_with, features, packed, viewing

NOW = 19_700 * DAY + 8 * 3600  # a Saturday, at 08:00
# The viewer finished "a" two hours ago, and watched half of "b" a minute ago. The candidate is always "c".
VIEWER = UserSequence(["a", "b"], pack_facts(NOW - 7200, 1, 5) + pack_facts(NOW - 60, 0.5, 3.5), 9, 0, "fr")
VIEWER.tags = {"x": 0.04, "Y": -0.03, "z": 0.1}
LIKING_A, LIKING_B = 1 * (1 + 0.96) / 2, 0.5 * 1  # (rating - 2) / 3, fading by half of the long decay
WEIGHTS = {  # of "a" and of "b"
    "last": (0, 1),
    "recent": (0.7 / 1.7, 1 / 1.7),
    "long": (0.96 / 1.96, 1 / 1.96),
    "liked": (LIKING_A / (LIKING_A + LIKING_B), LIKING_B / (LIKING_A + LIKING_B)),
}


def mean(horizon, of_a, of_b):
    return WEIGHTS[horizon][0] * of_a + WEIGHTS[horizon][1] * of_b


def at_each_horizon(name, of_a, of_b):
    return {f"{name}_{horizon}": mean(horizon, of_a, of_b) for horizon in WEIGHTS}


def activity():
    week = 2 * pi * (19_700 + 1 / 3) / 7
    return engine_with("abc"), {
        **{"length": log(10), "known": 1, "gap": log(61), "gap_before": log(7141), "span": log(7201)},
        **{"session_length": log(2), "session_watched": 0.5, "sessions": log(2), "tied": log(2)},
        **{"last_watched": 0.5, "last_rating": 3.5, "usual_rating": 4.25},
        **{"recent_watched": mean("recent", 1, 0.5), "usual_watched": mean("long", 1, 0.5)},
        **{"hour_sin": sqrt(3) / 2, "hour_cos": -0.5, "weekday_sin": sin(week), "weekday_cos": cos(week)},
        "weekend": 1,
    }


def popularity():
    """Five first plays by two viewers, who are too few to start the clock: time decays nothing."""
    plays = [  # viewer, video, time, watched, rating
        (1, "c", NOW - 3600, 1.0, 5.0),  # Saturday morning
        (2, "c", NOW - 1800, 0.2, 2.5),
        (1, "a", NOW - 12 * 3600, 0.6, 3.5),  # Friday evening
        (2, "a", NOW - 12 * 3600, 0.1, 2.0),
        (2, "b", NOW - 7 * 3600, 0.8, 4.0),  # Saturday night
    ]
    engine = engine_with("abc")
    engine.count(
        Interaction(viewer, video_id, time, True, True, 0, watched, 0, rating, sequence=UserSequence())
        for viewer, video_id, time, watched, rating in plays
    )

    def share(amounts, half_life):
        """Of the first two plays, when each play is worth a little more than the one before."""
        worth = [amount * 2 ** (at / half_life) for at, amount in enumerate(amounts)]
        return sum(worth[:2]) / sum(worth)

    # A little of the heat, and 1 for an enjoyed play. These counts age by what is added to them.
    added = np.array([1.02, 0.003, 0.02, 0.003, 1.02])
    newcomers = added * 2 ** (added.cumsum() / 1500)
    usual = 2.7 / 6  # the platform's means count one more play than there are
    watched_c, watched_b = (1.2 + 4 * usual) / 6, (0.8 + 4 * usual) / 5
    recent, long = mean("recent", log(3), log(2)), mean("long", log(3), log(2))
    return engine, {
        **{f"begun_{plays}": share([1] * 5, plays) for plays in (100, 1000, 10_000, 100_000)},
        **{f"watched_{plays}": share([1, 0, 1, 0, 1], plays) for plays in (1000, 10_000, 100_000)},
        "heat": share([1, 0.15, 1, 0.15, 1], 8000),
        **{f"enjoyed_{plays}": share([1, 0, 0, 0, 1], plays) for plays in (3000, 20_000)},
        **{"newcomers": sum(newcomers[:2]) / sum(newcomers), "enjoyed_share": (1 + 4 * 2 / 6) / 6},
        **{"viewers": 2, "mostly_watched_share": (1 + 4 * 3 / 6) / 6, "mean_watched": watched_c},
        **{"liked_share": (1 + 10 / 6) / 12, "hours_since_first": 1, "minutes_since_last": 30},
        **{"plays_since_last": 3, "part_of_day_lift": 6 / (2 * 3 / 6 + 4) - 1},
        **{"weekend_lift": 6 / (2 * 4 / 6 + 4) - 1, "popularity_recent": recent, "popularity_long": long},
        **{"popularity_fit_recent": log(3) - recent, "popularity_fit_long": log(3) - long},
        **{"popularity_from_last": log(3 / 2), "mean_watched_from_last": abs(watched_c - watched_b)},
        "watched_beyond_others": mean("long", 1 - (0.7 + usual) / 3, 0.5 - (0.8 + usual) / 2),
    }


def covisitation():
    """A pair weighs 1 / its distance, or 1/15 as `together`, over the first video's plays plus 3."""
    engine = engine_with("abcx")
    for viewer, video_ids in enumerate(["axc", "bc", "bxc", "cb", "cxa"]):
        engine.count(viewing(viewer, [*video_ids], NOW - DAY))
    return engine, {
        **at_each_horizon("next", 0, 1 / 6),
        **at_each_horizon("after", 0.5 / 5, 1.5 / 6),
        **at_each_horizon("before", 0.5 / 5, 1 / 6),
        **at_each_horizon("together", 2 / 15 / 5, 3 / 15 / 6),
    }


def session_knn():
    """Two sessions: "a b x c", finished, and then "c y b", of which little was watched."""
    engine = engine_with("abcxy")
    skimmed = viewing(2, [*"cyb"], NOW - DAY, watched=0.2)
    skimmed[1].sequence.facts = pack_facts(NOW - DAY, 0.2, 2.5)
    engine.count(viewing(1, [*"abxc"], NOW - DAY) + skimmed)
    rare_a, rare_b = 1 / log(4 + 1), 1 / log(4 + 2)
    recent, long, liked = ([mean(h, rare_a, rare_b), mean(h, 0, rare_b)] for h in ("recent", "long", "liked"))
    path = [2, mean("recent", 0, 1) + mean("long", 0, 1)]
    age, closely, nearly = [3, 1], 1 / 2, 4 / 5  # in plays; "c" is one video away from "b" in both
    both = range(2)
    return engine, {
        "neighbours_next": closely * recent[0] ** 2 / (recent[0] ** 2 + recent[1] ** 2),  # it follows in one
        "neighbours_near": nearly,
        "neighbours_alike": 1,
        "neighbours_liked": liked[0] ** 2 / 12 / (liked[0] ** 2 / 12 + (0.3 * liked[1]) ** 2 / 11),
        "neighbours_path": closely * (path[0] ** 3 + path[1] ** 3),
        "neighbours_fresh": nearly * sum((recent[s] + long[s]) / (1 + age[s] / 6000) ** 2 for s in both),
        "neighbours_fresh_path": nearly**2 * sum(path[s] ** 2 / (1 + age[s] / 6000) for s in both),
        "neighbours_closest": nearly * path[0] ** 3,
        "neighbours_latest": sum(long[s] / (1 + age[s] / 750) ** 2 for s in both),
    }


def learned_embeddings():
    engine = engine_with("abc")
    a, b, c = engine.sources["tastes"].vectors[item_embeddings._TAG_ROWS :][:3]
    a[0, [0, 32]], b[0, [0, 32]], c[1, [0, 32]] = (2, 3), (5, 7), (0.1, 0.01)  # inputs, and an output
    return engine, {"taste_recent": 0.1 * (5 + 0.75 * 2), "taste_long": 0.01 * (7 + 0.95 * 3) / 2**0.25}


def factors():
    engine, model = engine_with("abc"), FactorModel.blank(np.zeros(3))
    viewers, fans, ratings = np.zeros_like(model.viewers), np.zeros_like(model.fans), model.ratings
    viewers[:, :2], fans[:, :2] = [[127, 0], [0, 127], [127, 127]], [[127, 0], [0, 127], [127, -127]]
    ratings[:, 0] = 127, -127, 127  # which stand for 2, -2 and 2
    lengths, means, appeal = np.array([[2, 3, 0.5], [4, 4, 4], [0, 0, 1]])
    model = FactorModel(engine.store.keys[:3], viewers, fans, lengths, ratings, means, appeal, np.array(0.5))
    engine.install("factors", model.encode())
    habit = (1 - 0.5) / (2 + 5)
    of_a, of_b = 0.5 * (1 - habit), 0.5 * (-0.5 - habit)  # the residuals
    expected = {
        **{"played": 2 / (1 + sqrt(2)), "recent": 0.16 + 0.2, "last": 1, "lift": 0.5 * (2 + 3) / (2 + 3)},
        **{"liked": (1 - 0.3) / (1 + sqrt(1 + 0.3**2)), "liked_recent": 0.16 - 0.2},
        **{"residual": (of_a - of_b) / sqrt(2 + 20), "rating": 2 * (2 * of_a - 2 * of_b) / (4 + 4 + 10)},
        "appeal": exp(1),
    }
    return engine, {f"factors_{name}": value for name, value in expected.items()}


def content():
    videos = [
        Video("a", "red fox", tags=("x",), embedding=packed([1, 0])),
        Video("b", "red hen", tags=("x", "y"), embedding=packed([0, 1])),
        Video("c", "hen", tags=("y",), embedding=packed([0.6, 0.8])),
        # These make the catalogue's mean vector zero, and have no terms.
        *(Video(f"-{n}", embedding=packed(v)) for n, v in enumerate([[-1, 0], [0, -1], [-0.6, -0.8]])),
    ]
    # All of x, y, red and hen are on two videos of three, so "c" is 45° from "b", and unlike "a".
    tags = mean("liked", 0, sqrt(0.5))
    profile = -0.6  # the processors' profile is (0.8, -0.6) in x and y, and no video has z
    words = 0.15 * tags  # one shared word is mostly chance
    looks, (to_a, to_b) = mean("liked", 0.6, 0.8), WEIGHTS["liked"]
    precision = (2 + 4) / (2 * to_a * to_b * 2 + 4)  # two videos, two dimensions, and a variance of p(1 - p)
    joint = 0.35 * (tags + profile) / 2 + 0.65 * looks
    return engine_with(videos), {
        **{f"tags_{horizon}": mean(horizon, 0, sqrt(0.5)) for horizon in ("last", "long", "liked")},
        "tags_profile": profile,
        **at_each_horizon("words", 0, 0.15 * sqrt(0.5)),
        **at_each_horizon("looks", 0.6, 0.8),
        "looks_gaussian": 1 - precision * ((0.6 - to_a) ** 2 + (0.8 - to_b) ** 2),
        "looks_known": 1,
        **{"joint": joint, "content": joint + 0.2 * words},
    }


def predicted_taste():
    """Each video's factors are the bias, plus its residual."""
    engine, none = engine_with("abc"), np.zeros((0, FACTORS), np.float32)
    bias, audience, *residuals = np.pad(
        [[0.1, 0], [0.5, 0], [0.2, 0], [0, 0.4], [0, 0.3]], ((0, 0), (0, FACTORS - 2))
    )
    keys = engine.store.keys[:3]
    known = np.sort(keys), np.array(residuals)[keys.argsort()]
    model = ContentModel(keys[:0], none, np.float32(bias), None, none, *known, np.float32(audience), 0.5)
    engine.install("predicted", model.encode())
    viewer = 1 * np.array([0.3, 0]) + 0.5**3 * np.array([0.1, 0.4]) + 0.3 * np.array([0.5, 0])
    return engine, {"predicted_taste": viewer @ [0.1, 0.3] / np.linalg.norm(viewer) / 0.5}


def metadata():
    videos = [
        Video("a", duration_s=99, published_at=NOW - 30 * DAY, owner_id="o", language="de"),
        Video("b", duration_s=999, published_at=NOW - 10 * DAY, series_id="s", episode=1, language="fr"),
        Video(
            "c",
            duration_s=499,
            published_at=NOW - 3 * DAY,
            series_id="s",
            episode=3,
            owner_id="o",
            language="fr",
        ),
    ]
    recent, liked = (mean(horizon, log(100), log(1000)) for horizon in ("recent", "liked"))
    patience = mean("long", log(100 * 1.001), log(1000 * 0.501))
    return engine_with(videos), {
        **{
            "log_duration": log(500),
            "duration_recent": recent,
            "duration_liked": liked,
            "patience": patience,
        },
        **{"duration_fit_recent": log(500) - recent, "duration_fit_liked": log(500) - liked},
        **{"duration_beyond_patience": log(500) - patience, "episodes_from_last": 30 / 2},
        **{"days_old": 3, "age_recent": log1p(mean("recent", 30, 10))},
        **{"same_series": mean("long", 0, 1), "same_owner": mean("long", 1, 0)},
        "same_language": 1 + mean("long", 0, 1),  # the viewer's own, and that of their videos
    }


@cache
def worked_out():
    """By name: what the engine gives, and what it should."""
    found = {}
    for case in (
        activity,
        popularity,
        covisitation,
        session_knn,
        learned_embeddings,
        factors,
        content,
        metadata,
        predicted_taste,
    ):
        engine, expected, *viewer = case()
        actual = features(engine, *viewer or [VIEWER], ["c"], NOW)
        found |= {name: (np.ravel(actual[name])[0], value) for name, value in expected.items()}
    return found


NAMES = Engine().layout.names


@pytest.mark.parametrize("name", NAMES.features + NAMES.context)
def test_a_feature_has_the_value_worked_out_by_hand(name):
    actual, expected = worked_out()[name]
    # Embeddings are stored in half precision. The counts are held closer, to tell their half-lives apart.
    assert actual == pytest.approx(
        expected, rel=1e-3 if name.startswith(("looks", "joint", "content", "predicted")) else 2e-6, abs=1e-7
    )
