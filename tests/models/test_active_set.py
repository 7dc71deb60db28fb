import random

import numpy as np
import pytest

from nextreel.models import Recommender, active_set
from nextreel.models.active_set import bind
from nextreel.models.catalog import Catalog
from nextreel.models.index import store as item_store
from nextreel.models.index.postings import Postings
from nextreel.models.ranking.engine import Engine
from nextreel.models.schema.interactions import Interaction, UserSequence
from nextreel.models.schema.videos import convert_video
from tests.support.shelves import NOW, ids, patch, play, plays, stocked

BOUND = 40


def uploads(numbers, **fields):
    return [
        {"video_id": f"v{n}", "title": f"Film {n}", "duration_s": 600, "updated_at": NOW - 1e6 + n} | fields
        for n in numbers
    ]


def named(numbers):
    return {f"v{n}" for n in numbers}


def held(recommender):
    return set(recommender.engine.rows)


def left_behind(recommender):
    """Others play new uploads, until all that was there before has left the active set."""
    before = held(recommender)
    recommender.add_videos(uploads(range(1000, 1000 + 4 * BOUND)))
    recommender.observe(play(f"other{n}", f"v{1000 + n}", at=NOW - 500 + n) for n in range(4 * BOUND))
    assert not before & held(recommender)
    return recommender


def test_played_videos_and_the_latest_uploads_fill_the_bound():
    recommender = stocked(uploads(range(10)), plays("ana", ["v1", "v2"]), active_videos=BOUND)
    recommender.add_videos(uploads(range(10, 10 * BOUND)))
    assert held(recommender) == named([1, 2, *range(9 * BOUND + 2, 10 * BOUND)])
    assert len(recommender.engine.videos) <= BOUND + 1, "rows are used again"
    assert len(recommender.catalog) == len(set(recommender.catalog.facts)) == 10 * BOUND
    assert len(recommender.catalog.facts.cached) < 2 * BOUND
    assert set(ids(recommender.newest(k=100, now=NOW))) == held(recommender)


def test_a_play_brings_a_video_back_as_it_now_is_and_not_as_a_new_one():
    recommender = stocked(uploads(range(3 * BOUND), description="A slow comet."), active_videos=BOUND)
    patch(recommender, "v0", title="Renamed")
    assert "v0" not in held(recommender)
    recommender.observe(play(f"fan{n}", "v0", at=NOW - 100 + n) for n in range(5))
    assert len(held(recommender)) == BOUND
    assert ids(recommender.trending(k=1, now=NOW)) == ids(recommender.search("renamed comet", k=1)) == ["v0"]
    assert recommender.engine.store.arrived[recommender.engine.rows["v0"]] == -np.inf


def test_deletions_make_room_for_older_videos_and_stay_deleted():
    recommender = stocked(uploads(range(2 * BOUND)), active_videos=BOUND)
    recommender.add_videos({"video_id": f"v{n}", "deleted": True} for n in (0, *range(BOUND, 2 * BOUND)))
    recommender.observe([play("ana", "v0")])
    assert held(recommender) == named(range(1, BOUND))
    assert not recommender.engine.store.partial


def test_a_hit_outlasts_a_flood_of_plays_and_a_cold_video_keeps_its_play_count():
    fans = [play(f"fan{n}", "v0", at=NOW - 2000 + n) for n in range(200)]
    recommender = stocked(uploads(range(2 * BOUND)), [*fans, play("ana", "v1")], active_videos=BOUND)
    recommender.observe(play(f"other{n}", f"v{n}", at=NOW - 500 + n) for n in range(2, 2 * BOUND))
    assert "v0" in held(recommender) and "v1" not in held(recommender)
    assert recommender.engine.plays("v1") == 1
    recommender.observe([play("ben", "v1", at=NOW)])
    assert "v1" in held(recommender) and recommender.engine.plays("v1") == 2


def test_a_viewer_resumes_a_video_that_has_left_unless_it_is_withdrawn():
    begun = [play("ana", f"v{n}", 0.5, NOW - 1000 + n) for n in range(3)]
    recommender = left_behind(stocked(uploads(range(3)), begun, active_videos=BOUND))
    patch(recommender, "v1", hidden=True)
    recommender.add_videos([{"video_id": "v2", "deleted": True}])
    [item] = recommender.continue_watching("ana", now=NOW)
    assert (item.video_id, item.position_s) == ("v0", 300)


def test_a_show_comes_and_goes_whole():
    episodes = [each | {"series_id": "show", "episode": 1 + n} for n, each in enumerate(uploads(range(6)))]
    recommender = left_behind(stocked(episodes, plays("ana", ["v0", "v1"]), active_videos=BOUND))
    recommender.observe([play("ben", "v4", at=NOW)])
    assert named(range(6)) <= held(recommender)
    recommender = left_behind(stocked(episodes, plays("ana", ["v0", "v1"]), active_videos=BOUND))
    assert ids(recommender.continue_watching("ana", now=NOW)) == ["v2"]


def episodes():
    return [uploads([n], series_id="show", episode=n)[0] for n in (1, 2, 3)]


def test_other_viewers_recalls_leave_a_show_its_room(monkeypatch):
    monkeypatch.setattr(active_set, "_LEAST_BESIDE", 10)
    recommender = left_behind(stocked(episodes(), [play("ana", "v1")], active_videos=BOUND))
    recommender.rank("bo", named(range(1000, 1030)))
    assert ids(recommender.continue_watching("ana")) == ["v2"]


def test_a_deleted_episode_recalls_its_show():
    recommender = stocked(episodes(), [play("ana", "v1")], active_videos=BOUND)
    recommender.add_videos({"video_id": "v1", "deleted": True})
    assert ids(left_behind(recommender).continue_watching("ana")) == ["v2"]


def test_a_cursor_keeps_the_exclusion_of_a_video_that_comes_back():
    recommender = stocked(uploads(range(2 * BOUND)), active_videos=BOUND)
    first = recommender.trending(k=5, exclude=["v0,v1"])
    recommender.observe(play(f"fan{n}", video_id) for n in range(9) for video_id in ("v0", "v1", "v2"))
    assert named(range(3)) & {*ids(recommender.trending(k=3, cursor=first.cursor))} == {"v2"}


@pytest.mark.parametrize("ask", [lambda it: it.up_next("ana", k=1), lambda it: it.similar("v999", k=1)])
def test_a_trailer_recalls_its_film(ask):
    videos = uploads(range(2 * BOUND)) + uploads([999], asset_type="trailer", trailer_of="v0")
    recommender = stocked(videos, [play("ana", "v999")], active_videos=BOUND)
    assert "v0" not in held(recommender) and ids(ask(recommender)) == ["v0"]


def test_a_long_history_names_all_its_videos():
    watched = [f"v{n}" for n in range(130)]
    recommender = left_behind(stocked(uploads(range(130)), plays("ana", watched), active_videos=BOUND))
    page = recommender.history("ana", k=200)
    assert [each.title for each in page.items] == [f"Film {n}" for n in reversed(range(130))]


def test_what_an_editor_or_a_caller_names_is_recalled_and_leaves_again(monkeypatch):
    monkeypatch.setattr(active_set, "_LEAST_BESIDE", 2)
    scenarios = {"pinned": {"pins": [{"video_id": "v0"}]}}
    recommender = stocked(uploads(range(3 * BOUND), tags=["a"]), scenarios=scenarios, active_videos=BOUND)
    assert ids(recommender.recommend("ana", scenario="pinned", now=NOW))[0] == "v0"
    assert set(ids(recommender.rank("ana", ["v1", "v2", "unknown"], now=NOW))) == {"v1", "v2"}
    for n in range(3, BOUND):
        assert recommender.similar(f"v{n}", now=NOW)
    assert "v0" not in held(recommender) and len(held(recommender)) <= BOUND + 5


@pytest.mark.parametrize("seed", range(3))
def test_replicas_agree_whenever_they_start_and_hear_of_uploads(seed):
    chance, count = random.Random(seed), 6 * BOUND
    records = uploads(range(count))
    for record in records[:: 5 + seed]:
        record |= {"series_id": f"show{chance.randrange(8)}", "episode": chance.randrange(100)}
    records += [{"video_id": f"v{n}", "deleted": True, "updated_at": NOW} for n in range(0, count, 7)]
    stream = [
        Interaction(n, f"v{int(count * chance.random() ** 2)}", NOW + n, True, True, 0, 1, 0, 4.5)
        for n in range(400)
    ]
    for each in stream:
        each.sequence = UserSequence()

    def replica(*steps):
        catalog, engine = Catalog(BOUND), Engine(active_videos=BOUND)
        for step in steps:
            step(catalog, engine)
        return engine

    def upload(catalog, _):
        for record in records:
            catalog.upload(convert_video(record, NOW), NOW)

    first = replica(bind, upload, lambda _, engine: engine.count(stream))
    late = replica(bind, lambda _, engine: engine.count(stream), upload)
    started = replica(lambda _, engine: engine.restore(first.dump()), upload, bind)
    reloaded = replica(bind, upload, lambda _, engine: engine.restore(first.dump()))
    for other in (late, started, reloaded):
        assert other.rows.keys() == first.rows.keys()
        assert other.store.played.keys() == first.store.played.keys()
        assert [other.plays(f"v{n}") for n in range(count)] == [first.plays(f"v{n}") for n in range(count)]
    assert sum(first.plays(f"v{n}") for n in range(count)) == len(stream)


def test_a_lower_bound_holds_from_the_start_and_keeps_play_counts():
    events = [play(f"fan{n}", f"v{n}", at=NOW - 500 + n) for n in range(3 * BOUND)]
    before, engine = stocked(uploads(range(3 * BOUND)), events), Engine(active_videos=BOUND)
    engine.restore(before.engine.dump())
    bind(before.catalog, engine)
    assert len(engine.rows) == len(engine.store.known) == BOUND
    assert {engine.plays(f"v{n}") for n in range(3 * BOUND)} == {1}


def test_the_rows_of_deleted_videos_serve_new_ones(monkeypatch):
    monkeypatch.setattr(item_store, "MAX_UNKNOWN_VIDEOS", 5)
    recommender = Recommender()
    for start in range(0, 500, 100):
        numbers = range(start, start + 100)
        recommender.add_videos(uploads(numbers, embedding=[1, 2]))
        recommender.observe(play(f"fan{n}", f"v{n}") for n in numbers)
        recommender.add_videos({"video_id": f"v{n}", "deleted": True} for n in numbers)
    assert len(recommender.engine.videos) <= 110


def test_postings_follow_any_additions_and_removals():
    chance, postings, rows = random.Random(0), Postings(), {}
    choices = [("tag", "a"), ("tag", "b"), ("age", 1.0), ("age", 2.0)]
    for step in range(20_000):
        row = chance.randrange(300)
        before, rows[row] = rows.get(row, set()), set(chance.sample(choices, chance.randrange(4)))
        postings.remove(row, before - rows[row])
        postings.add(row, rows[row] - before)
        if chance.random() < 0.01 or step < 50:
            tagged = sorted(row for row in rows if ("tag", "a") in rows[row])
            assert (postings.has("tag", "a"), postings.sizes("tag")["a"]) == (bool(tagged), len(tagged))
            assert sorted(postings.rows("tag", "a")) == tagged
            ages = sorted((row, value) for row in rows for field, value in rows[row] if field == "age")
            assert sorted(zip(*postings.numbers("age"), strict=True)) == ages
