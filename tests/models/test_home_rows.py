"""Editors' home pages, dated rules and the top ten."""

import random
from collections import Counter

import pytest

from nextreel.models import Recommender
from nextreel.models.lists import BadScenario, make_query
from nextreel.models.ranking.engine import Engine
from nextreel.models.schema.interactions import Interaction
from nextreel.models.sources import charts
from tests.support.shelves import DAY, NOW, ids, numbered, patch, play, plays, popular_in_order, stocked

HOUR = 3600
VIDEOS = [
    {"video_id": f"v{n}", "title": f"V{n}", "tags": ["odd" if n % 2 else "even"], "duration_s": 100}
    for n in range(1, 61)
]
SHOW = [{"video_id": f"e{n}", "series_id": "show", "episode": n, "duration_s": 100} for n in (1, 2, 3)]


def with_rows(rows, events=(), videos=VIDEOS, **rules):
    return stocked(videos, events, scenarios={"default": {"rows": rows} | rules})


def shown(recommender, user_id="ann", **options):
    return {row.title: ids(row.items) for row in recommender.home(user_id, **{"now": NOW} | options)}


def test_a_page_has_the_editors_rows_in_their_order_and_a_collection_stays_whole():
    picks = {
        "kind": "collection",
        "title": "Picks",
        "video_ids": ["v7", "gone", "v3", "v1", "v7", "v9", "v2"],
    }
    rows = [{"kind": "for_you"}, picks, {"kind": "continue", "name": "resume"}]
    events = [*popular_in_order(["v7", "v3"]), play("ann", "v1"), play("ann", "v4", 0.5)]
    recommender = with_rows(rows, [*events, {"user_id": "ann", "video_id": "v2", "type": "dislike"}])
    patch(recommender, "v9", hidden=True)
    page = recommender.home("ann", k=100)
    assert [(row.kind, row.name) for row in page] == [
        ("for_you", None),
        ("collection", "Picks"),
        ("continue", "resume"),
    ]
    assert ids(page[1].items) == ["v7", "v3", "v1"] and ids(page[2].items) == ["v4"]
    assert len(page[0].items) == 54 and not {"v7", "v3"} & set(ids(page[0].items))
    assert list(shown(recommender, "stranger")) == ["For you", "Picks"]
    assert shown(recommender, filter={"tags": "even"}).keys() == {"For you", "Continue watching"}


def test_an_unknown_viewers_page_begins_with_what_newcomers_enjoy_and_then_what_trends():
    enjoyed = [play(f"new {n}", "v1") for n in range(10)]
    left_halfway = [play(f"lured {n}", "v2", 0.5) for n in range(15)]
    page = shown(stocked(VIDEOS, enjoyed + left_halfway), "stranger", k=1)
    assert list(page.items())[:2] == [("Popular with new viewers", ["v1"]), ("Trending now", ["v2"])]


@pytest.mark.parametrize("count", [60, 2000])
def test_a_rows_filter_and_length_hold_however_few_videos_pass(count):
    videos = [
        {"video_id": n, "tags": ["rare" if n % (count // 4) == 7 else f"t{n % 3}"]} for n in range(count)
    ]
    rows = [{"kind": "for_you", "title": tag, "filter": {"tags": tag}, "k": 6} for tag in ("t1", "rare")]
    rows += [{"kind": "for_you"}, {"kind": "trending", "filter": {"tags": "t2"}, "k": 50}]
    page = shown(with_rows(rows, plays("ann", [0, 3, 1]), videos), k=8)
    assert [len(row) for row in page.values()] == [6, 4, 8, 8]
    tags = [{videos[int(video)]["tags"][0] for video in row} for row in page.values()]
    assert (tags[0], tags[1], tags[3]) == ({"t1"}, {"rare"}, {"t2"})
    assert len({video for row in page.values() for video in row}) == 26


def test_a_row_may_be_any_kind_of_list_and_keeps_its_filter_and_length():
    row = {"kind": "list", "list": "next", "title": "Up next", "k": 3, "filter": {"tags": "odd"}}
    recommender = with_rows([row, {"kind": "for_you"}], [play("ann", "e1")], VIDEOS + SHOW)
    page = shown(recommender)
    assert len(page["Up next"]) == 3 and all(int(video[1:]) % 2 for video in page["Up next"])
    assert not {*page["Up next"]} & {*page["For you"]}
    recommender = with_rows([row | {"filter": None}], [play("ann", "e1")], VIDEOS + SHOW)
    assert shown(recommender)["Up next"][0] == "e2"


def test_personal_rows_share_one_pass_of_scoring(monkeypatch):
    videos = [{"video_id": n, "tags": [f"t{n % 2}"]} for n in range(250)]
    rows = [
        {"kind": "for_you"},
        {"kind": "tag"},
        {"kind": "for_you", "title": "T1", "filter": {"tags": "t1"}},
    ]
    recommender, passes, features = with_rows(rows, plays("ann", [0, 1]), videos), [], Engine.features
    monkeypatch.setattr(Engine, "features", lambda *given: passes.append(1) or features(*given))
    page = shown(recommender)
    assert [len(row) for row in page.values()] == [10] * 4 and len(passes) == 1
    assert page["For you"] == ids(recommender.recommend("ann", now=NOW))


def test_titles_follow_the_viewers_language_and_name_what_the_row_is_about():
    rows = [
        {"kind": "for_you", "title": "Yours", "titles": {"French": "Pour vous", "de-CH": "Für dich"}},
        {"kind": "because_you_watched", "count": 1, "title": "Like {title} {0}"},
        {"kind": "tag", "count": 1, "titles": {"fr": "Encore {tag}"}},
    ]
    recommender = with_rows(rows, [play(user_id, "v1") for user_id in ("ann", "zoé", "jon")])
    recommender.update_viewer("zoé", language="fr-CA")
    recommender.update_viewer("jon", language="is")
    assert list(shown(recommender, "zoé", k=3)) == ["Pour vous", "Like V1 {0}", "Encore odd"]
    for user_id in ("ann", "jon"):
        assert list(shown(recommender, user_id, k=3)) == ["Yours", "Like V1 {0}", "More odd"]


def test_pins_go_to_the_plain_personal_row_even_if_other_rows_come_first():
    rows = [
        {"kind": "top"},
        {"kind": "trending"},
        {"kind": "for_you", "title": "Odd", "filter": {"tags": "odd"}},
    ]
    events = [*popular_in_order(["v2", "v4"]), play("ann", "v1")]
    pins = [{"video_id": "v2", "position": 2}, {"video_id": "v60", "position": 1}]
    page = shown(with_rows([*rows, {"kind": "for_you"}], events, pins=pins), k=4)
    assert page["For you"][:2] == ["v60", "v2"] and page["Top 4 this week"][0] == "v2"
    assert sum(row.count("v60") for row in page.values()) == 1


def test_pins_boosts_and_rows_hold_between_their_dates():
    rules = {
        "pins": [{"video_id": "v9", "from": NOW + HOUR, "until": "2023-11-15T01:13:20+01:00"}],
        "boosts": [{"filter": {"tags": "even"}, "factor": 1000, "until": (NOW + 60) * 1000}],
    }
    rows = [{"kind": "new", "from": "2023-11-16"}, {"kind": "trending"}]
    recommender = with_rows(rows, popular_in_order(["v1", "v2"]), **rules)
    times = (0, 59, 60, HOUR - 1, HOUR, 2 * HOUR - 1, 2 * HOUR, 0)
    firsts = [recommender.trending(now=NOW + after)[0].video_id for after in times]
    assert firsts == ["v2", "v2", "v1", "v1", "v9", "v9", "v1", "v2"]
    assert list(shown(recommender)) == ["Trending now"]
    assert list(shown(recommender, now=NOW + 2 * DAY)) == ["New", "Trending now"]
    # So that a cached list is not repeated past a date.
    assert recommender.lists.lookup(make_query(now=NOW + 100), None).until == NOW + HOUR


def audience(recommender, territory, video_ids, count, ago=HOUR):
    viewers = [f"{territory}-{video_ids[0]}-{n}" for n in range(count)]
    for user_id in viewers:
        recommender.update_viewer(user_id, territory=territory)
    recommender.observe(event for user_id in viewers for event in plays(user_id, video_ids, at=NOW - ago))


def test_the_top_ten_counts_each_viewer_once_by_country_and_period():
    rows = [{"kind": "top", "period": period} for period in ("day", "week", "month")]
    rows += [{"kind": "top", "territory": "*"}, {"kind": "top", "territory": "de", "title": "In {territory}"}]
    rows[-1]["titles"] = {"fr": "En {territory}"}
    recommender = with_rows(rows, videos=VIDEOS + SHOW)
    audience(recommender, "fr", ["v1"], 9, 40 * DAY)
    audience(recommender, "fr", ["v2"], 8, 20 * DAY)
    audience(recommender, "fr", ["v3"], 7, 30 * HOUR)
    audience(recommender, "fr", ["v4"], 4)
    audience(recommender, "fr", ["e1", "e2", "e3"], 3)
    audience(recommender, "de", ["v5"], 5)
    recommender.update_viewer("bot", territory="FR")
    recommender.observe(play("bot", "v6", at=NOW - 900 + n * 30, session_id=n) for n in range(20))
    assert shown(recommender, "stranger", territory="fr") == {
        "Top 10 in France today": ["v4", "e1", "v6"],
        "Top 10 in France this week": ["v3", "v4", "e1", "v6"],
        "Top 10 in France this month": ["v2", "v3", "v4", "e1", "v6"],
        "Top 10 this week": ["v3", "v5", "v4", "e1", "v6"],
        "In Germany": ["v5"],
    }
    recommender.update_viewer("de-v5-0", language="fr")
    own = shown(recommender, "de-v5-0")
    assert own["Top 10 in Germany today"] == own["En Allemagne"] == ["v5"]
    assert shown(recommender, "stranger", filter={"tags": "odd"})["Top 10 today"] == ["v5"]


def begin(engine, viewer, video_id, time, territory):
    engine.count([Interaction(viewer, video_id, time, True, True, 0, 0, 0, 0, territory=territory)])


def test_charts_keep_their_leaders_in_bounded_memory_and_come_back_from_a_snapshot(monkeypatch):
    monkeypatch.setattr(charts, "MAX_VIDEOS_A_TALLY", 200)
    monkeypatch.setattr(charts, "MAX_COUNTS", 3000)
    engine, copy = stocked(numbered(2000)).engine, stocked(numbered(2000)[::-1]).engine
    chance, exact = random.Random(1), Counter()
    for viewer in range(12_000):
        video_id = f"v{int(2000 ** chance.random())}"
        exact[video_id] += 1
        begin(engine, viewer, video_id, NOW + viewer, "FR" if viewer % 2 else f"made up {viewer}")
    tallies = engine.sources["charts"]._tallies
    assert sum(map(len, tallies.values())) + 8 * len(tallies) <= 3000
    copy.restore(engine.dump())

    def chart(engine, now=NOW + 12_000):
        rows = engine.sources["charts"].chart(None, "week", now, engine.store.live)
        return [engine.videos[row].video_id for row in rows]

    assert chart(engine)[:5] == [video_id for video_id, _ in exact.most_common(5)]
    assert chart(copy) == chart(engine)
    for viewer in range(10):
        begin(engine, -viewer - 2, "v9", NOW + 40 * DAY, None)
    assert chart(engine) == [] and chart(engine, NOW + 40 * DAY) == ["v9"]


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ({"kind": "collection", "video_ids": ["v1"]}, "title"),
        ({"kind": "for_you", "video_ids": ["v1"]}, "Only a collection"),
        ({"kind": "list", "list": "next"}, "needs a `title` and a `list`"),
        ({"kind": "list", "list": "similar", "title": "A"}, "not one of next"),
        ({"kind": "top", "period": "year"}, "day, week, month"),
        ({"kind": "new", "titles": {"fr": "A", "French": "B"}}, "each language once"),
        ({"kind": "new", "from": "2030-01-02", "until": "2030-01-01"}, "before `until`"),
        ({"kind": "new", "until": "01/02/2030"}, "ISO 8601"),
    ],
)
def test_a_wrong_row_is_named(row, named):
    with pytest.raises(BadScenario, match=rf"scenarios\.page: .*{named}"):
        Recommender(scenarios={"page": {"rows": [row]}})


def test_my_list_leaves_out_a_show_that_is_being_continued():
    saves = [{"user_id": "ann", "video_id": video_id, "type": "save"} for video_id in ("e3", "v1")]
    page = shown(stocked(VIDEOS + SHOW, [play("ann", "e1", 0.4), *saves]))
    assert (page["Continue watching"], page["My list"]) == (["e1"], ["v1"])
