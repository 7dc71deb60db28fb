"""Scenarios and their rules, experiments, feeds and the home page."""

import gc
from collections import Counter

import numpy as np
import pytest

from nextreel.models import Recommender
from nextreel.models.lists import BadScenario
from nextreel.models.lists.scenarios import Scenarios
from tests.support.shelves import (
    DAY,
    NOW,
    all_pages,
    ids,
    numbered,
    patch,
    play,
    plays,
    popular_in_order,
    stocked,
)

ORDER = [f"v{n}" for n in range(1, 13)]
VIDEOS = [
    {"video_id": video_id, "tags": ["odd" if n % 2 else "even"], "owner_id": f"studio{(n - 1) // 6}"}
    for n, video_id in enumerate(ORDER, 1)
]


def under(events=(), **scenario):
    return stocked(VIDEOS, popular_in_order(ORDER) + list(events), scenarios={"default": scenario})


def test_a_scenario_adds_its_filter_to_the_shared_one_and_to_the_callers():
    settings = {
        "lists": {"filter": {"owner_id": "studio0"}},
        "scenarios": {"odd": {"filter": {"tags": "odd"}}},
    }
    recommender = stocked(VIDEOS, popular_in_order(ORDER), **settings)
    assert ids(recommender.trending(now=NOW)) == ORDER[:6]
    assert ids(recommender.trending(now=NOW, scenario="odd")) == ["v1", "v3", "v5"]
    assert ids(recommender.trending(now=NOW, scenario="odd", tag="even")) == []


def test_boosts_raise_and_lower():
    raised = under(boosts=[{"filter": {"owner_id": "studio1"}, "factor": 1000}])
    lowered = under(boosts=[{"filter": {"tags": "odd"}, "factor": 0.001}])
    assert ids(raised.trending(k=7, now=NOW)) == [*ORDER[6:], "v1"]
    assert ids(lowered.trending(k=7, now=NOW)) == [*ORDER[1::2], "v1"]


def test_a_boost_reaches_a_video_that_ranks_far_down():
    videos = [
        {"video_id": "original", "tags": ["ours"], "published_at": 1e9},
        *numbered(900, published_at=NOW),
    ]
    boosted = stocked(videos, lists={"boosts": [{"filter": {"tags": "ours"}, "factor": 100}]})
    assert "original" not in ids(stocked(videos).newest(k=500, now=NOW))
    assert ids(boosted.newest(now=NOW))[0] == "original"


def test_pins_take_their_positions_across_pages_and_scores_still_fall():
    pins = [{"video_id": "v12", "position": 2}, {"filter": {"owner_id": "studio1"}, "position": 5}]
    pages = all_pages(under(pins=pins).trending, k=4, now=NOW)
    assert [ids(page) for page in pages[:2]] == [["v1", "v12", "v2", "v3"], ["v7", "v4", "v5", "v6"]]
    assert sorted(video for page in pages for video in ids(page)) == sorted(ORDER)
    assert pages[0][1].reason == "Featured"
    assert all(
        [item.score for item in page] == sorted((item.score for item in page), reverse=True) for page in pages
    )


def test_a_pin_obeys_windows_filters_and_the_viewers_history():
    recommender = under([play("u1", "v12")], pins=[{"video_id": "v12"}, {"video_id": "unknown"}])
    patch(recommender, "v12", available_until=NOW + 1)
    assert ids(recommender.trending(k=3, now=NOW))[0] == "v12"
    for options in ({"now": NOW + 1}, {"now": NOW, "tag": "odd"}, {"now": NOW, "user_id": "u1"}):
        shown = ids(recommender.trending(k=3, **options))
        assert len(shown) == 3 and "v12" not in shown


@pytest.mark.parametrize(
    ("cap", "first_page"),
    [
        ({"per": "owner", "max": 2}, ["v1", "v2", "v7", "v8"]),
        ({"per": "tag", "max": 1}, ["v1", "v2"]),
        ({"filter": {"tags": "odd"}, "max": 1}, ["v1", "v2", "v4", "v6"]),
    ],
)
def test_a_cap_holds_on_each_page_and_loses_no_video(cap, first_page):
    pages = all_pages(under(caps=[cap]).trending, k=4, now=NOW)
    assert ids(pages[0]) == first_page
    assert sorted(video for page in pages for video in ids(page)) == sorted(ORDER)


def test_a_cap_per_series_lets_several_episodes_in():
    videos = [{"video_id": n, "series_id": "news", "episode": n} for n in range(50)] + numbered(3)
    shown = ids(stocked(videos, lists={"caps": [{"per": "series", "max": 2}]}).trending())
    assert Counter(video[0] == "v" for video in shown) == {True: 3, False: 2}


def test_rewatching_brings_back_all_but_dislikes_however_old():
    events = [play("u1", "v1", disliked=True, at=NOW - 2000), *plays("u1", [f"v{n}" for n in range(2, 121)])]
    recommender = stocked(numbered(120), events, scenarios={"kids": {"rewatch": True}})
    assert recommender.recommend("u1", now=NOW) == []
    assert set(ids(recommender.recommend("u1", 200, NOW, scenario="kids"))) == {
        f"v{n}" for n in range(2, 121)
    }


def test_a_video_that_is_shown_and_not_played_sinks_for_a_week():
    recommender = under(
        {"user_id": "u1", "video_id": "v1", "type": "impression", "timestamp": NOW - n} for n in range(4)
    )
    assert ids(recommender.recommend("u1", 12, NOW)).index("v1") > 5
    assert (
        ids(recommender.recommend("u2", now=NOW))[0]
        == ids(recommender.recommend("u1", now=NOW + 8 * DAY))[0]
        == "v1"
    )


def test_copies_of_a_video_appear_once_in_a_feed_and_may_head_its_similar_list():
    vectors = np.random.default_rng(0).normal(size=(30, 32))
    videos = [{"video_id": f"v{n}", "embedding": vector} for n, vector in enumerate(vectors)]
    videos += [{"video_id": f"v0-copy{n}", "embedding": vectors[0] * (1 + n / 1000)} for n in (1, 2)]
    recommender = stocked(videos)
    shown = [item.video_id for page in all_pages(recommender.trending, k=3) for item in page]
    assert sorted(video.split("-")[0] for video in shown) == sorted(f"v{n}" for n in range(30))
    assert [video.startswith("v0-copy") for video in ids(recommender.similar("v0", k=3))] == [
        True,
        False,
        False,
    ]


def test_another_upload_of_a_video_just_finished_is_not_recommended():
    vectors = np.random.default_rng(0).normal(size=(30, 32))
    videos = [{"video_id": n, "embedding": vectors[n % 30], "uri": f"/media/{n}.mp4"} for n in range(31)]
    recommender = stocked(videos, [play("u1", 0)])
    assert set(ids(recommender.recommend("u1", 50, NOW))) == set(map(str, range(1, 30)))
    assert ids(recommender.similar(0, "u1", k=1)) == ["30"]


def test_a_feed_follows_the_latest_plays_for_two_thousand_swipes_without_a_repeat():
    topics = ["cats", "cars", "cakes"]
    recommender = stocked({"video_id": f"{topics[n % 3]}-{n}", "tags": [topics[n % 3]]} for n in range(3000))
    recommender.learner.frozen = True
    recommender.observe([play("u1", "cars-1", at=NOW - 1)])
    shown, cursor = [], None
    while len(shown) < 2000:
        page = recommender.recommend("u1", 10, NOW + len(shown), cursor=cursor)
        shown, cursor = shown + ids(page), page.cursor
        if len(shown) == 100:  # from here on the viewer skips cars
            recommender.observe(plays("u1", shown[-20:], 0.01, NOW + 50))
            recommender.observe(plays("u1", ["cats-0", "cats-3", "cats-6"], at=NOW + 90))
    assert len(set(shown)) == 2000
    assert Counter(video[:4] for video in shown[:100]).most_common(1)[0][0] == "cars"
    assert Counter(video[:4] for video in shown[100:200]).most_common(1)[0][0] == "cats"


def test_rank_orders_candidates_and_drops_only_those_that_may_not_be_shown():
    recommender = stocked(VIDEOS, plays("u1", ["v1", "v3"]))
    patch(recommender, "v7", hidden=True)
    ranked = ids(recommender.rank("u1", ["v2", "v7", "unknown", "v5", "v1", "v2"], now=NOW))
    assert sorted(ranked[:2]) == ["v1", "v5"] and ranked[2:] == ["v2"]


def test_a_because_row_holds_only_related_videos_and_no_video_is_its_own_reason():
    videos = [{"video_id": n, "tags": [f"t{n // 3}"]} for n in range(30)]
    recommender = stocked(videos, plays("u1", [0]))
    page = recommender.home("u1", k=1, now=NOW)
    assert sorted(ids(page[0].items) + ids(page[1].items)) == ["1", "2"]
    assert "because_you_watched" not in [row.kind for row in recommender.home("u1", k=5, now=NOW)]
    assert recommender.rank("u1", [0], now=NOW)[0].because_of is None


def test_the_home_page_has_every_row_and_no_video_or_series_twice():
    videos = [{"video_id": n, "tags": [f"t{n % 4}"], "duration_s": 100} for n in range(200)]
    videos += [{"video_id": f"e{n}", "series_id": "s", "episode": n, "tags": ["t0"]} for n in range(1, 9)]
    recommender = stocked(videos, [*plays("u1", ["e1", 0, 1]), play("u1", 4, 0.3, at=NOW - 5)])
    page = recommender.home("u1", k=5, now=NOW)
    because, tag = ["because_you_watched"] * 2, ["tag"] * 2
    assert [row.kind for row in page] == [
        "continue",
        "for_you",
        *because,
        "trending",
        "new",
        "discover",
        *tag,
    ]
    assert ids(page[0].items) == ["4", "e2"] and [row.because_of for row in page[2:4]] == ["1", "0"]
    assert all(f"t{int(video) % 4}" == row.tag for row in page[-2:] for video in ids(row.items))
    shown = [video for row in page for video in ids(row.items)]
    assert len(shown) == len(set(shown)) == 42 and [video for video in shown if video[0] == "e"] == ["e2"]
    assert not set(shown) & set(ids(recommender.trending("u1", k=200, cursor=page.cursor)))
    assert [row.kind for row in recommender.home("stranger")] == ["for_you", "trending", "new"]


def test_an_experiment_splits_viewers_by_its_shares_and_apart_from_other_experiments():
    experiments = {"one": {"a": 80, "b": 20}, "two": {"b": 20, "a": 80}}
    scenarios = Scenarios({}, {"a": {}, "b": {}}, experiments)
    arms = Counter(
        (scenarios.choose("one", f"u{n}").name, scenarios.choose("two", f"u{n}").name) for n in range(5000)
    )
    for pair, share in {"aa": 0.64, "ab": 0.16, "ba": 0.16, "bb": 0.04}.items():
        assert arms[tuple(pair)] / 5000 == pytest.approx(share, abs=0.02)
    restarted = Scenarios({}, {"b": {}, "a": {}}, {"one": {"b": 1, "a": 4}})
    assert all(
        restarted.choose("one", f"u{n}").name == scenarios.choose("one", f"u{n}").name for n in range(500)
    )


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"lists": {"rewtach": True}}, "rewtach"),
        ({"lists": {"continue_from": 0.95}}, "continue_from"),
        ({"scenarios": {"kids": {"filter": {"age": 6}}}}, "scenarios.kids.*age"),
        ({"scenarios": {"a.b": {}}}, "name of scenarios.a.b"),
        ({"scenarios": {"a": {"boosts": [{"factor": 2}]}}}, "filter"),
        ({"scenarios": {"a": {"pins": [{"position": 2}]}}}, "video_id"),
        ({"scenarios": {"a": {"caps": [{"per": "genre", "max": 2}]}}}, "genre"),
        ({"experiments": {"test": {"missing": 1}}}, "missing"),
        ({"experiments": {"test": {"default": 0}}}, "share"),
    ],
)
def test_a_wrong_setting_is_named(settings, named):
    with pytest.raises(BadScenario, match=named):
        Recommender(**settings)


def test_a_number_in_two_titles_is_no_reason():
    videos = [
        {"video_id": f"{topic}{n}", "title": f"{topic} {n}"} for topic in ("space", "cats") for n in range(5)
    ]
    page = stocked(videos, plays("u1", ["space1"])).recommend("u1", now=NOW)
    assert [item.video_id[:4] for item in page if item.because_of] == ["spac"] * 4


def test_a_lookup_leaves_nothing_for_the_garbage_collector():
    """A collection that had lookups to free would stall the API for ten milliseconds."""
    recommender = Recommender()
    recommender.add_videos({"video_id": n, "tags": [n % 3]} for n in range(40))
    recommender.observe({"user_id": "u", "video_id": n, "watched": 1} for n in range(5))
    recommender.home("u")
    gc.collect()
    gc.disable()
    try:
        recommender.home("u")
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_a_dislike_alone_makes_no_trend_and_a_wrong_type_lists_the_right_ones():
    recommender = Recommender()
    recommender.add_videos([{"video_id": "disliked"}, {"video_id": "played"}])
    report = {"user_id": "u", "video_id": "disliked"}
    recommender.observe([report | {"type": "dislike"}, report | {"video_id": "played", "type": "start"}])
    assert [item.video_id for item in recommender.trending() if item.kind == "trending"] == ["played"]
    with pytest.raises(ValueError, match="Use one of start, progress, seek"):
        recommender.observe([report | {"type": "play"}])
