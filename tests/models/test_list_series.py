"""Continue watching, next episodes, and a series' one place in a discovery list."""

import pytest

from tests.support.shelves import (
    NOW,
    all_pages,
    discovery_lists,
    ids,
    numbered,
    patch,
    play,
    plays,
    popular_in_order,
    stocked,
)

EPISODES = [
    {"video_id": f"s{season}e{episode}", "series_id": "harbour", "season": season, "episode": episode}
    | {"tags": ["drama"], "duration_s": 100}
    for season in (2, 1)
    for episode in (10, 2, 1)
]
VIDEOS = EPISODES + numbered(5, tags=["drama"])


def resumed(recommender, user_id="u1", **options):
    return [
        (item.video_id, item.position_s)
        for item in recommender.continue_watching(user_id, now=NOW, **options)
    ]


def heartbeats(video_id, *stretches):
    events, time = [], NOW - 900
    for start, end in stretches:
        for position in range(start, end + 1, 5):
            kind = "seek" if position == start else "progress"
            events.append(
                {
                    "user_id": "u1",
                    "video_id": video_id,
                    "type": kind,
                    "position_s": position,
                    "timestamp": time,
                }
            )
            time += 5
    return events


def test_videos_between_a_tenth_and_nine_tenths_are_resumed_latest_first():
    shares = {"v1": 0.09, "v2": 0.1, "v3": 0.89, "v4": 0.9}
    events = [play("u1", video, share, at=NOW - 900 + n) for n, (video, share) in enumerate(shares.items())]
    assert resumed(stocked(VIDEOS, events)) == [("v3", 89), ("v2", 10)]
    adjusted = stocked(VIDEOS, events, lists={"continue_from": 0.05, "continue_until": 0.5})
    assert resumed(adjusted) == [("v2", 10), ("v1", 9)]


def test_a_video_resumes_at_the_playhead_and_is_in_no_discovery_list():
    recommender = stocked(VIDEOS, heartbeats("v1", (0, 30), (60, 70)))
    assert resumed(recommender) == [("v1", 70)]
    for name, shown in discovery_lists(recommender, "u1", like="v2").items():
        assert "v1" not in shown, name


def test_disliked_hidden_and_filtered_videos_are_not_resumed():
    events = [*plays("u1", ["v1", "v2", "v3"], 0.5), play("u1", "v1", 0.5, disliked=True)]
    recommender = stocked(VIDEOS, events)
    patch(recommender, "v2", hidden=True)
    assert resumed(recommender) == [("v3", 50)]
    assert resumed(recommender, tag="comedy") == resumed(recommender, exclude=["v3"]) == []


def test_continue_watching_has_pages():
    recommender = stocked(VIDEOS, plays("u1", ["v1", "v2", "v3"], 0.5))
    assert [ids(page) for page in all_pages(recommender.continue_watching, user_id="u1", k=2)] == [
        ["v3", "v2"],
        ["v1"],
    ]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (plays("u1", ["s1e1"]), [("s1e2", 0)]),
        (plays("u1", ["s1e1", "s1e2"]), [("s1e10", 0)]),
        (plays("u1", ["s1e10"]), [("s2e1", 0)]),
        ([play("u1", "s1e2"), play("u1", "s1e10"), play("u1", "s1e1")], [("s2e1", 0)]),
        (plays("u1", ["s2e10"]), []),
        (plays("u1", ["s1e2", "s1e1"]), [("s1e10", 0)]),
        ([play("u1", "s1e1"), play("u1", "s1e2", 0.4, at=NOW - 10)], [("s1e2", 40)]),
        ([play("u1", "s1e1", 0.4), play("u1", "s1e2", at=NOW - 10)], [("s1e10", 0)]),
        ([play("u1", "s1e1"), play("u1", "s2e2", 0.02, at=NOW - 10)], [("s1e2", 0)]),
        (heartbeats("s1e1", (20, 95)), [("s1e2", 0)]),
        (heartbeats("s1e1", (0, 5), (95, 100)), []),
    ],
)
def test_a_series_goes_on_where_the_viewer_is(events, expected):
    assert resumed(stocked(VIDEOS, events)) == expected


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([play("u1", "v1")], ["s1e1"]),
        (plays("u1", ["s1e1", "s1e2"]), ["s1e10"]),
        ([play("u1", "s1e2", 0.5)], []),
        (plays("u1", ["s2e10"]), []),
    ],
)
def test_discovery_shows_a_series_once_at_the_right_episode(events, expected):
    recommender = stocked(VIDEOS, popular_in_order(["s2e2", "s2e1"]) + events)
    lists = discovery_lists(recommender, "u1", like="v2")
    del lists["home"]
    for name, shown in lists.items():
        assert [video for video in shown if video.startswith("s")] == expected, name
    paged = [item.video_id for page in all_pages(recommender.recommend, user_id="u1", k=1) for item in page]
    assert sorted(paged) == sorted(lists["recommend"])


def test_the_place_in_a_series_and_finished_videos_outlast_a_long_history():
    others = [f"v{n}" for n in range(1, 301)]
    recommender = stocked(EPISODES + numbered(301), plays("u1", ["s1e1", "s1e2", *others]))
    assert sorted(ids(recommender.recommend("u1", now=NOW))) == ["s1e10", "v301"]


def test_an_episodes_similar_list_goes_on_from_it():
    assert [video for video in ids(stocked(VIDEOS).similar("s1e2")) if video.startswith("s")] == ["s1e10"]


def test_a_page_fills_though_long_series_take_the_top_ranks():
    soaps = [
        {"video_id": f"{name}{n}", "series_id": name, "episode": n, "tags": ["soap"]}
        for name in "ab"
        for n in range(500)
    ]
    recommender = stocked(
        [*soaps, *numbered(20), {"video_id": "seen", "tags": ["soap"]}], [play("u1", "seen")]
    )
    shown = ids(recommender.recommend("u1", now=NOW))
    assert len(shown) == 10 and sorted(video for video in shown if video[0] != "v") == ["a0", "b0"]


def test_the_next_episode_says_so():
    recommender = stocked(VIDEOS, plays("u1", ["s1e1"]))
    item = next(item for item in recommender.recommend("u1", now=NOW) if item.video_id == "s1e2")
    assert (item.kind, item.because_of, item.reason) == ("next_episode", "s1e1", "Next episode after “s1e1”")


def three_episodes_and_films(events):
    show = [{"video_id": f"e{n}", "series_id": "s", "episode": n, "duration_s": 1500} for n in (1, 2, 3)]
    return stocked(show + [{"video_id": f"f{n}", "duration_s": 1500} for n in range(5)], events)


def test_autoplay_goes_on_after_an_episode_that_has_been_deleted():
    recommender = three_episodes_and_films(
        [play("ann", "f0", at=NOW - 9000), play("ann", "e1", at=NOW - 6000)]
    )
    recommender.add_videos({"video_id": "e1", "deleted": True})

    def first(**options):
        item = recommender.up_next("ann", k=1, **options)[0]
        return item.video_id, item.kind

    assert first() == first(after="e1") == ("e2", "continue")
    recommender.observe([play("ann", "f1", at=NOW - 3000)])
    assert first()[1] != "continue" and first(after="e1") == ("e2", "continue")


def test_a_next_episode_that_was_begun_earlier_is_resumed_and_not_discovered():
    recommender = three_episodes_and_films(
        [play("ann", "e2", 0.4, at=NOW - 9000), play("ann", "e1", at=NOW - 6000)]
    )
    for resuming in (recommender.continue_watching("ann"), recommender.up_next("ann")):
        assert (resuming[0].video_id, resuming[0].position_s) == ("e2", 600)
    for discovering in (recommender.recommend("ann"), recommender.trending("ann"), recommender.newest("ann")):
        assert sorted(ids(discovering)) == [f"f{n}" for n in range(5)]
