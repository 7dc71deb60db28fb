"""Shows, trailers and live events in lists, with the cases that users of Jellyfin, Plex and Trakt report."""

import random

import pytest

from nextreel.models.lists import BadQuery, UnknownVideo
from nextreel.models.schema.fields import BadRecord
from tests.support.shelves import (
    DAY,
    NOW,
    all_pages,
    discovery_lists,
    episode,
    ids,
    numbered,
    patch,
    play,
    plays,
    popular_in_order,
    said,
    stocked,
)

FILMS = numbered(5, tags=["drama"])
RECORD = {"video_id": "quay", "asset_type": "series", "title": "Quay", "titles": {"fr": "Le Quai"}}
QUAY = [episode(season, number) for season in (1, 2) for number in (1, 2, 3)]
SPECIALS = [episode(0, 1), episode(0, 2)]
LONG_AGO = NOW - 200 * DAY


def resumed(recommender, user_id="u1", **options):
    items = recommender.continue_watching(user_id, **{"now": NOW} | options)
    return [(item.video_id, item.position_s) for item in items]


def of_show(recommender, user_id="u1", **options):
    """What stands for the show, which must be the same in every discovery list."""
    lists = discovery_lists(recommender, user_id, like="v1", **options)
    del lists["home"]
    (shown,) = {tuple(video for video in shown if video[0] != "v") for shown in lists.values()}
    return list(shown)


def evenings(*video_ids, at=NOW - 20 * DAY):
    return [play("u1", video_id, at=at + day * DAY) for day, video_id in enumerate(video_ids)]


def clips(count):
    videos = [{"video_id": f"v-clip{n}", "asset_type": "clip", "duration_s": 30} for n in range(count)]
    return videos, plays("u1", [video["video_id"] for video in videos], 0.4, at=NOW - 900)


def beats(user_id, video_id, minutes, at):
    return [
        {"user_id": user_id, "video_id": video_id, "type": "progress", "position_s": s, "timestamp": at + s}
        for s in range(0, 60 * minutes + 1, 300)
    ]


def test_a_show_has_its_own_title_and_its_record_is_never_listed():
    recommender = stocked([*QUAY, RECORD | {"tags": ["harbour"]}, *FILMS], popular_in_order(["s2e2", "quay"]))
    assert of_show(recommender, "new") == ["s1e1"]
    (item,) = recommender.trending(tag="harbour")
    assert (item.video_id, item.series_id, item.series_title) == ("s1e1", "quay", "Quay")
    recommender.update_viewer("u1", language="fr")
    assert recommender.trending("u1", tag="harbour")[0].series_title == "Le Quai"


def test_a_reason_names_the_show_and_not_the_episode():
    recommender = stocked([RECORD, *QUAY, *numbered(5, tags=["quay"])], plays("u1", ["s1e1"]))
    assert "Because you watched “Quay”" in [row.title for row in recommender.home("u1", k=1, now=NOW)]


def test_episodes_take_their_shows_limits_whichever_comes_first():
    record = RECORD | {"attributes": {"age": 16}, "available_until": NOW + 10}
    for videos in ([record, *QUAY], [*QUAY, record]):
        recommender = stocked(videos)
        assert ids(recommender.trending(filter={"attributes": {"age": 16}}, now=NOW)) == ["s1e1"]
        assert not recommender.trending(now=NOW + 10)
    patch(recommender, "quay", hidden=True)
    assert not recommender.trending(now=NOW)
    recommender.add_videos([{"video_id": "quay", "deleted": True}])
    assert [(item.video_id, item.series_title) for item in recommender.trending()] == [("s1e1", None)]


def test_only_a_series_record_has_its_order_checked():
    recommender = stocked([{"video_id": "v1", "order": 3, "asset_type": "Movie", "people": ["Ann Lee"]}])
    assert recommender.catalog.video("v1").people == {"cast": ("Ann Lee",)}
    with pytest.raises(BadRecord, match="`serial` or `latest`"):
        recommender.add_videos([RECORD | {"order": "newest"}])


@pytest.mark.parametrize(
    ("events", "to_continue", "to_discover"),
    [
        (plays("u1", ["v2"]), [], ["s1e1"]),
        (evenings("s0e1"), [], ["s1e1"]),
        (evenings("s1e1", "s0e1"), [("s1e2", 0)], ["s1e2"]),
        ([play("u1", "s1e2", 0.5, at=LONG_AGO), *evenings("s0e1")], [("s1e2", 750)], []),
        ([play("u1", "s1e2", 0.5, at=LONG_AGO), play("u1", "s0e1", 0.5)], [("s1e2", 750)], []),
        ([*evenings("s1e1"), play("u1", "s0e1", 0.5)], [("s0e1", 750)], ["s1e2"]),
        (evenings("s2e1", "s0e2"), [("s2e2", 0)], ["s2e2"]),
    ],
)
def test_specials_stand_aside(events, to_continue, to_discover):
    recommender = stocked(QUAY + SPECIALS + FILMS, popular_in_order(["s0e2", "s0e1"]) + events)
    assert (resumed(recommender), of_show(recommender)) == (to_continue, to_discover)


def test_a_special_is_offered_to_whoever_has_seen_every_episode():
    events = popular_in_order(["s0e1"]) + evenings(*(video["video_id"] for video in QUAY))
    recommender = stocked(QUAY + SPECIALS, events)
    assert (resumed(recommender), ids(recommender.trending("u1", now=NOW))) == ([], ["s0e1"])


def test_an_episode_has_versions():
    videos = [
        episode(1, n, video_id=f"e{n}-{code}", language=code) for n in (1, 2, 3) for code in ("en", "fr")
    ]
    events = [play("en", "e1-en"), play("fr", "e1-fr"), *evenings("e2-en", "e1-fr")]
    recommender = stocked(videos, events)
    assert [resumed(recommender, user) for user in ("en", "fr", "u1")] == [
        [("e2-en", 0)],
        [("e2-fr", 0)],
        [("e3-fr", 0)],
    ]
    recommender.update_viewer("new", language="French")
    assert ids(recommender.trending("new", now=NOW)) == ["e1-fr"]
    patch(recommender, "e2-fr", hidden=True)
    (item,) = recommender.continue_watching("fr", now=NOW)
    assert (item.video_id, item.missing_episodes) == ("e2-en", 0)


def test_the_same_cut_follows():
    videos = [episode(1, n, video_id=f"e{n}{cut}", attributes={"cut": cut}) for n in (1, 2) for cut in "ab"]
    assert resumed(stocked(videos, plays("u1", ["e1b"]))) == [("e2b", 0)]


@pytest.mark.parametrize(
    ("watched", "expected"),
    [
        (["s1e1", "s1e2", "s1e3", "s1e1"], "s1e2"),
        (["s1e1", "s1e2", "s1e3", "s1e1", "s1e2", "s1e3"], "s2e1"),
        (["s2e1", "s2e2", "s2e3", "s1e1"], "s1e2"),
        (["s2e1", "s1e1", "s1e2", "s1e3"], "s2e2"),
        (["s2e2"], "s2e3"),
    ],
)
def test_a_rewatch_or_a_season_out_of_order_goes_on_from_the_last_episode(watched, expected):
    recommender = stocked(QUAY + FILMS, evenings(*watched))
    assert resumed(recommender) == [(expected, 0)]
    assert recommender.up_next("u1", now=NOW)[0].video_id == expected
    assert not set(of_show(recommender)) & set(watched)


def test_a_rewatched_film_resumes():
    film = {"video_id": "film", "duration_s": 6000}
    recommender = stocked([film], [play("u1", "film", at=LONG_AGO), *beats("u1", "film", 20, NOW - 5000)])
    assert resumed(recommender) == [("film", 1200)]


@pytest.mark.parametrize("plays_since", [0, 150])
@pytest.mark.parametrize("rewatched", [[], ["s1e1"]])
def test_a_new_season_comes_back_first(plays_since, rewatched):
    first_season = [video | {"published_at": LONG_AGO} for video in QUAY[:3]]
    others, swipes = clips(plays_since)
    events = [*evenings("s1e1", "s1e2", "s1e3", *rewatched), play("u1", "v1", 0.5, at=NOW - DAY), *swipes]
    recommender = stocked([RECORD, *first_season, *FILMS, *others], events)
    recommender.add_videos([video | {"published_at": NOW - 60} for video in QUAY[3:]])
    assert resumed(recommender) == [("s2e1", 0), ("v1", 50)]
    assert recommender.continue_watching("u1", now=NOW)[0].reason == "New season of “Quay”"
    assert ids(recommender.newest("u1", now=NOW, asset_type="video", tag="quay")) == ["s2e1"]


def test_a_long_sitcom_and_clips_flush_no_place():
    sitcom = [episode(1, n, video_id=f"sitcom{n}", series_id="sitcom") for n in range(1, 113)]
    others, swipes = clips(120)
    watched = [play("u1", f"sitcom{n}", at=NOW - 10 * DAY + 2000 * n) for n in range(1, 111)]
    recommender = stocked(QUAY + sitcom + others, evenings("s1e1", "s1e2", "s1e3") + watched + swipes)
    assert resumed(recommender) == [("sitcom111", 0), ("s2e1", 0)]


@pytest.mark.parametrize(
    "how", [{"available_until": NOW - 10}, {"deleted": True}, {"territories": {"FR": {}}}]
)
def test_a_missing_episode_is_named(how):
    videos = [episode(1, n) for n in (1, 2, 3, 4)]
    recommender = stocked(videos, evenings("s1e1", "s1e2"))
    recommender.add_videos([videos[2] | how])
    for ask in (recommender.continue_watching, recommender.up_next, recommender.recommend):
        (item,) = ask("u1", now=NOW)
        assert (item.video_id, item.missing_episodes) == ("s1e4", 1)
        assert item.reason == "Next episode after “s1e2” (1 episode before it is missing)"


@pytest.mark.parametrize(
    "pair",
    [
        [episode(22, 1155), episode(23, 1156)],
        [episode(1, 112), episode(2, 201)],
        [episode(1, 10), episode(1, 20)],
        [episode(1, 20270108), episode(1, 20270111)],
        [episode(1, 1, duration_s=3000), episode(1, 3)],
        [episode(1, 2.5), episode(1, 3)],
    ],
)
def test_a_numbering_scheme_or_a_double_episode_is_no_gap(pair):
    (item,) = stocked(pair, evenings(pair[0]["video_id"])).continue_watching("u1", now=NOW)
    assert (item.video_id, item.missing_episodes) == (pair[1]["video_id"], 0)


@pytest.mark.parametrize("how", [{"available_until": NOW - 10}, {"deleted": True}])
def test_an_episode_that_goes_after_it_was_watched_is_not_missed(how):
    recommender = stocked(QUAY, evenings("s1e1", "s1e2"))
    recommender.add_videos([QUAY[1] | how])
    (item,) = recommender.continue_watching("u1", now=NOW)
    assert (item.video_id, item.missing_episodes) == ("s1e3", 0)


@pytest.mark.parametrize(
    ("length", "seconds", "offered"), [(7200, 1, True), (7200, 60, False), (30, 1, False)]
)
def test_a_film_that_was_only_opened_is_still_offered(length, seconds, offered):
    film = {"video_id": "film", "tags": ["drama"], "duration_s": length}
    recommender = stocked([film, *FILMS], [*evenings("v1"), play("u1", "film", seconds / length)])
    for ask in (recommender.recommend, recommender.trending, recommender.newest):
        assert ("film" in ids(ask("u1", now=NOW))) == offered


def deleted(*video_ids):
    return [{"video_id": video_id, "deleted": True} for video_id in video_ids]


@pytest.mark.parametrize("swiped", ["never", "before", "after"])
@pytest.mark.parametrize(
    ("last", "changes", "expected"),
    [
        (1, deleted("s1e1", "s1e2", "s1e2"), [("s1e3", 0)]),
        (1, [*deleted("s1e2"), episode(1, 2, video_id="new")], [("s1e3", 0)]),
        (0.5, [*deleted("s1e2"), episode(1, 2, video_id="new")], [("new", 750)]),
        (0.5, [*deleted("s1e2"), episode(1, 2, video_id="new", duration_s=2000)], [("new", 0)]),
        (0.5, [QUAY[1] | {"available_until": NOW - 5}, episode(1, 2, video_id="new")], [("new", 750)]),
        (1, deleted(*[video["video_id"] for video in QUAY[1:]]), []),
    ],
    ids=[
        "all seen are deleted",
        "replaced",
        "replaced midway",
        "another cut",
        "another version",
        "none left",
    ],
)
def test_a_place_in_a_show_outlasts_its_episodes(last, changes, expected, swiped):
    others, swipes = clips(120)
    recommender = stocked(QUAY + others, [*evenings("s1e1"), play("u1", "s1e2", last, at=NOW - DAY)])
    recommender.observe(swipes if swiped == "before" else [])
    recommender.add_videos(changes)
    recommender.observe(swipes if swiped == "after" else [])
    assert resumed(recommender) == expected
    assert not any(item.missing_episodes for item in recommender.continue_watching("u1", now=NOW))
    listed = ids(recommender.trending("u1", tag="quay", now=NOW))
    assert listed == [video_id for video_id, _ in expected if last == 1]


def test_a_season_marked_as_watched_in_any_order_leads_to_the_next():
    marks = plays("u1", ["s1e3", "s1e2", "s1e1"])
    assert resumed(stocked(QUAY, evenings("s1e1", "s1e2") + marks)) == [("s2e1", 0)]


def test_the_asset_type_series_gives_shows():
    recommender = stocked([*QUAY, RECORD, *FILMS, episode(1, 9, video_id="teaser", asset_type="trailer")])
    assert ids(recommender.trending(asset_type="series")) == ["s1e1"]


@pytest.mark.parametrize("end", [{"ends_at": NOW - 1800}, {"duration_s": 5400}])
def test_an_event_that_overruns_stays_live_for_whoever_is_watching(end):
    match = {"video_id": "match", "asset_type": "live", "starts_at": NOW - 7200} | end
    recommender = stocked(
        [match], beats("u1", "match", 115, NOW - 7200) + beats("u2", "match", 90, NOW - 7200)
    )
    (item,) = recommender.continue_watching("u1", now=NOW)
    assert (item.video_id, item.live, item.position_s) == ("match", "live", None)
    assert resumed(recommender, "u2") == resumed(recommender, now=NOW + 3600) == []


def test_an_episode_that_expires_half_watched_does_not_lose_the_show():
    recommender = stocked(QUAY, [play("u1", "s1e2", 0.5)])
    patch(recommender, "s1e2", available_until=NOW - 1)
    assert resumed(recommender) == [("s1e3", 0)]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([play("u1", "s1e1", disliked=True)], []),
        ([said("u1", "s1e1", "dislike")], []),
        ([*evenings("s1e1"), said("u1", "quay", "dislike")], []),
        ([play("u1", "s1e1", disliked=True), said("u1", "s1e1", "unrate")], ["s1e2"]),
        ([play("u1", "s1e1", disliked=True, at=LONG_AGO), play("u1", "s1e2")], ["s1e3"]),
        ([*evenings("s1e1", "s1e2"), play("u1", "s1e3", disliked=True)], ["s2e1"]),
    ],
)
@pytest.mark.parametrize("plays_since", [0, 120])
def test_a_disliked_start_drops_the_show_and_one_weak_episode_does_not(events, expected, plays_since):
    others, swipes = clips(plays_since)
    recommender = stocked(QUAY + SPECIALS + FILMS + others, events + swipes)
    assert [video for video, _ in resumed(recommender)] == of_show(recommender, k=200) == expected
    assert [video for video in ids(recommender.up_next("u1", k=200, now=NOW)) if video[0] != "v"] == expected


@pytest.mark.parametrize("videos", [QUAY, QUAY[:1]])
def test_a_show_that_was_opened_and_left_is_still_offered(videos):
    events = [said("u1", "s1e1", "start", position_s=0), said("u1", "s1e1", "pause", NOW - 9, position_s=1)]
    recommender = stocked(videos + FILMS, events)
    assert (resumed(recommender), of_show(recommender)) == ([], ["s1e1"])


def editions(numbers=True, **fields):
    return [
        {
            "video_id": f"day{n}",
            "series_id": "news",
            "duration_s": 900,
            "published_at": NOW - (60.5 - n) * DAY,
        }
        | ({"episode": n} if numbers else {})
        | fields
        for n in range(1, 62)
    ]


NEWS = {"video_id": "news", "asset_type": "series", "title": "The News", "order": "latest"}


@pytest.mark.parametrize("numbers", [True, False])
def test_a_latest_show_gives_todays_edition(numbers):
    events = [
        *popular_in_order(["day3"]),
        play("regular", "day57", at=NOW - 3 * DAY),
        play("left", "day59", 0.5, at=NOW - DAY),
        play("catching-up", "day59", 0.5),
        play("done", "day60"),
    ]
    recommender = stocked([NEWS, *editions(numbers), *FILMS], events)
    assert of_show(recommender, "new") == of_show(recommender, "regular") == ["day60"]
    assert resumed(recommender, "regular") == resumed(recommender, "left") == [("day60", 0)]
    assert recommender.continue_watching("left", now=NOW)[0].reason == "Latest episode of “The News”"
    assert resumed(recommender, "catching-up") == [("day59", 450)]
    assert of_show(recommender, "done") == resumed(recommender, "done") == []
    assert resumed(recommender, "done", now=NOW + DAY) == [("day61", 0)]


@pytest.mark.parametrize("numbers", [True, False])
def test_with_no_order_a_show_goes_by_where_newcomers_start(numbers):
    daily = [
        play(f"d{n}-{who}", f"day{n}", at=NOW - (60.4 - n) * DAY) for n in range(1, 60) for who in range(2)
    ]
    today = [play(f"u{n}", "day60") for n in range(30)]
    for events in (today, daily):
        assert of_show(stocked(editions(numbers)[:60] + FILMS, events), "new") == ["day60"]


def test_a_serials_fans_at_its_finale_are_no_newcomers():
    def stands(events, *records):
        return of_show(stocked([*records, *editions()[:60], *FILMS], events), "new")

    finale = [play(f"u{n}", "day60") for n in range(30)]
    assert stands([play(f"u{n}", "day1", at=LONG_AGO) for n in range(30)] + finale) == ["day1"]
    assert stands([play(f"other{n}", "day1") for n in range(40)] + finale) == ["day1"]
    assert stands([each | {"recommendation_id": "default.x"} for each in finale]) == ["day1"]
    assert stands(finale, NEWS | {"order": "serial"}) == ["day1"]


def test_similar_rank_pins_and_exclude_take_a_show():
    videos = [*QUAY, {"video_id": "like", "tags": ["quay"]}, {"video_id": "unlike", "tags": ["golf"]}]
    pinned = {"pinned": {"pins": [{"video_id": "quay"}]}}
    recommender = stocked(videos, evenings("s1e1"), scenarios=pinned)
    assert ids(recommender.similar("quay")) == ["like", "unlike"]
    assert ids(recommender.rank("u1", ["quay"])) == ["s1e2"]
    assert recommender.trending("u1", scenario="pinned")[0].video_id == "s1e2"
    assert sorted(ids(recommender.trending(exclude="quay"))) == ["like", "unlike"]
    with pytest.raises(UnknownVideo):
        recommender.similar("no-such-show")


def test_the_next_episode_comes_first_in_up_next():
    hits = popular_in_order(["v1", "v2"])
    recommender = stocked(QUAY + FILMS, hits + evenings("s1e1"), lists={"pins": [{"video_id": "v5"}]})
    first, pinned, *_ = recommender.up_next("u1", now=NOW)
    assert (first.video_id, first.kind, pinned.video_id) == ("s1e2", "next_episode", "v5")
    pages = all_pages(recommender.up_next, user_id="u1", k=1, now=NOW)
    assert sorted(item.video_id for page in pages for item in page) == ["s1e2", "v1", "v2", "v3", "v4", "v5"]
    # The player need not wait for its last event to be applied.
    assert recommender.up_next("u1", after="s1e2", now=NOW)[0].video_id == "s1e3"
    assert all(video[0] == "v" for video in ids(recommender.up_next("stranger", after="s2e3", now=NOW)))


TRAILERS = [
    {"video_id": "film", "tags": ["space"], "duration_s": 6000},
    {"video_id": "teaser", "asset_type": "trailer", "trailer_of": "film", "duration_s": 90},
    {"video_id": "promo", "asset_type": "trailer", "trailer_of": "quay", "duration_s": 90},
]


@pytest.mark.parametrize(("trailer", "film"), [("teaser", "film"), ("promo", "s1e1")])
def test_a_trailer_leads_to_its_film(trailer, film):
    events = [*popular_in_order(["v1", "v2"]), play("u1", "v3"), play("u1", trailer, at=NOW - 10)]
    recommender = stocked(TRAILERS + QUAY + FILMS, [*events, play("u2", trailer, 0.02)])
    for first in (recommender.recommend("u1", now=NOW)[0], recommender.up_next("u1", now=NOW)[0]):
        assert (first.video_id, first.kind, first.because_of) == (film, "trailer", trailer)
    assert recommender.similar(trailer, now=NOW)[0].video_id == film
    assert all(item.kind != "trailer" for item in recommender.recommend("u2", now=NOW))
    recommender.observe([play("u1", film, at=NOW - 5)])
    assert film not in ids(recommender.recommend("u1", now=NOW))


def test_a_film_stands_for_its_trailer_once_it_can_be_watched():
    events = [*popular_in_order(["teaser"]), play("u1", "film"), play("u2", "teaser", 0.5)]
    recommender = stocked(TRAILERS[:2], events)
    assert ids(recommender.trending(now=NOW)) == ["film"]
    assert not recommender.trending("u1", now=NOW) and not resumed(recommender, "u2")
    for options in ({"asset_type": "trailer"}, {"filter": {"asset_type": "trailer"}}):
        (item,) = recommender.trending(now=NOW, **options)
        assert (item.video_id, item.trailer_of) == ("teaser", "film")
    patch(recommender, "film", available_from=NOW + DAY)
    assert [(item.video_id, item.trailer_of) for item in recommender.trending(now=NOW)] == [("teaser", None)]


def test_lists_are_filtered_by_asset_type():
    types = {"a": None, "b": "Movie", "c": "clip", "d": "trailer", "e": "live", "f": "series"}
    recommender = stocked([{"video_id": id_, "asset_type": kind} for id_, kind in types.items()])

    def shown(**options):
        return "".join(sorted(ids(recommender.newest(**options))))

    assert (shown(), shown(asset_type="video"), shown(asset_type="Clip,live")) == ("abcde", "ab", "ce")
    assert shown(filter={"asset_type": {"none": ["clip", "trailer"]}}) == "abe"
    assert shown(filter={"asset_type": "movie"}) == "b"
    with pytest.raises(BadQuery, match="live"):
        shown(filter={"live": "soon"})


MATCH = {"video_id": "match", "asset_type": "live", "tags": ["sport"]}


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({}, "live"),
        ({"duration_s": 6000}, "replay"),
        ({"starts_at": NOW + 1}, "upcoming"),
        ({"published_at": NOW + 1}, "upcoming"),
        ({"starts_at": NOW, "ends_at": NOW + 1}, "live"),
        ({"available_from": NOW - 100, "duration_s": 6000}, "live"),
        ({"starts_at": NOW - 6000, "duration_s": 6000}, "replay"),
        ({"ends_at": NOW}, "replay"),
    ],
)
def test_a_live_event_is_upcoming_live_or_a_replay(fields, state):
    recommender = stocked([MATCH | fields, {"video_id": "film"}])
    assert {item.video_id: item.live for item in recommender.trending(now=NOW)} == {
        "match": state,
        "film": None,
    }
    for each in ("upcoming", "live", "replay"):
        assert ids(recommender.trending(now=NOW, filter={"live": each})) == ["match"] * (each == state)
    assert ("match" in ids(recommender.up_next("u1", now=NOW))) == (state != "upcoming")


def test_whoever_leaves_a_running_match_finds_it_until_it_ends():
    match = MATCH | {"starts_at": NOW - 3000, "ends_at": NOW + 3000}
    recommender = stocked([match, *FILMS], beats("u1", "match", 40, NOW - 3000))
    assert (resumed(recommender), of_show(recommender)) == ([("match", None)], ["match"])
    assert resumed(recommender, now=NOW + 3000) == of_show(recommender, now=NOW + 3000) == []


def test_a_match_trends_by_time_watched():
    events = [each for n in range(30) for each in beats(f"fan{n}", "match", 40, NOW - 3000)]
    recommender = stocked([MATCH, *FILMS], events + [play(f"u{n}", "v1") for n in range(6)])
    assert ids(recommender.trending(now=NOW))[:2] == ["match", "v1"]


def test_no_list_has_a_show_twice_whatever_was_played():
    chance = random.Random(3)
    versions = [episode(1, n, video_id=f"s1e{n}-fr", language="fr") for n in (1, 2)]
    videos = [RECORD, *QUAY, *SPECIALS, *versions, *TRAILERS, *FILMS]
    events = [
        play(
            f"u{user}",
            chance.choice(videos)["video_id"],
            chance.choice([0, 0.01, 0.5, 1]),
            LONG_AGO + n * DAY,
        )
        | ({"disliked": True} if chance.random() < 0.1 else {})
        for n in range(8)
        for user in range(60)
    ]
    recommender = stocked(videos, events)
    for user in (f"u{n}" for n in range(60)):
        lists = discovery_lists(recommender, user, like="v1")
        lists["next"] = ids(recommender.up_next(user, now=NOW))
        lists["continue"] = ids(recommender.continue_watching(user, now=NOW))
        for name, shown in lists.items():
            assert len(set(shown)) == len(shown) and sum(video[0] == "s" for video in shown) <= 1, (
                user,
                name,
            )


@pytest.mark.parametrize("others", [0, 120])
def test_a_show_that_is_marked_as_watched_comes_back_only_with_a_new_episode(others):
    videos, later = clips(others)
    events = [play("u1", "s1e2", 0.4, at=LONG_AGO), play("u1", "quay", at=NOW - 20 * DAY), *later]
    dated = [each | {"published_at": LONG_AGO} for each in QUAY]
    recommender = stocked([*FILMS, RECORD, *dated, *videos], events)
    assert (resumed(recommender), of_show(recommender, k=200)) == ([], [])
    recommender.add_videos([episode(3, 1, published_at=NOW - 60)])
    assert of_show(recommender, k=200) == ["s3e1"]


def test_a_show_without_dates_can_be_marked_as_watched_and_then_watched_again():
    recommender = stocked([*FILMS, *QUAY], [play("u1", "quay", at=LONG_AGO)])
    assert of_show(recommender) == []
    recommender.observe([play("u1", "s1e2", 0.4)])
    assert resumed(recommender) == [("s1e2", 600)]
