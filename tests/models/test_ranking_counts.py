"""Trends, the stream's clock, bounded memory and snapshots."""

import io

import numpy as np
import pytest
from msgspec.structs import replace

from nextreel.models import Recommender
from nextreel.models.index import store
from nextreel.models.numerics.arrays import section
from nextreel.models.ranking.engine import Engine
from nextreel.models.schema.interactions import Interaction, UserSequence, pack_facts
from nextreel.models.schema.videos import Video
from nextreel.models.sources import covisitation
from tests.support.viewing import (
    DAY,
    NOW,
    crowd,
    engine_with,
    features,
    listed,
    sequence_of,
    trending,
    viewing,
)


def signal(engine, name, video_id, sequence=None, now=NOW):
    return features(engine, sequence or UserSequence(), [video_id], now)[name][0]


def test_an_unknown_viewer_gets_what_is_being_watched_rather_than_skipped():
    engine = engine_with("abcd")
    engine.count(crowd("a", range(5)) + crowd("b", range(9)) + crowd("c", range(12), watched=0.02))
    assert listed(engine, UserSequence()) == trending(engine, 10) == ["b", "a", "c", "d"]


def test_today_outweighs_a_larger_audience_of_last_month():
    engine = engine_with("ab")
    engine.count(crowd("a", range(200), NOW - 30 * DAY) + crowd("b", range(20)))
    assert trending(engine) == ["b", "a"]


def test_imported_history_counts_as_plays_but_moves_no_trend():
    engine = engine_with("abc")
    engine.count(crowd("a", range(20)) + crowd("b", range(10)))
    before = [signal(engine, name, "a") for name in ("heat", "begun_100", "watched_1000")]
    engine.count(crowd("c", range(5000), NOW - 700 * DAY))
    assert trending(engine) == ["a", "b", "c"]
    assert engine.plays("c") == 5000
    assert [signal(engine, name, "a") for name in ("heat", "begun_100", "watched_1000")] == pytest.approx(
        before
    )


@pytest.mark.parametrize("years", [1, 100])
def test_a_viewer_with_a_wrong_date_does_not_freeze_trends(years):
    engine = engine_with("abcd")
    engine.count(viewing(999, ["c", "d"], NOW + years * 365 * DAY))
    engine.count(crowd("a", range(50), NOW - 20 * DAY) + crowd("b", range(20)))
    assert trending(engine, 1) == ["b"]


def test_replays_count_as_plays_but_make_no_trend():
    engine = engine_with("ab")
    (first,) = viewing(50, ["a"])
    engine.count(
        [*crowd("b", range(2)), first, *[replace(first, first=False, was_watched=1.0, sequence=None)] * 500]
    )
    assert trending(engine) == ["b", "a"]
    assert engine.plays("a") == 501


def test_trends_stay_right_over_years_of_decay():
    engine = engine_with(map(str, range(60)))
    for month in range(60):
        engine.count(crowd(str(month), range(8), NOW + (month - 60) * 30 * DAY))
    assert trending(engine, 1) == ["59"]
    assert 0.9 < signal(engine, "heat", "59") <= 1


def test_the_part_of_the_day_is_the_viewers_own():
    engine, morning = engine_with(["news", "film"]), NOW // DAY * DAY + 8 * 3600
    engine.count(crowd("news", range(50), morning) + crowd("film", range(50), morning + 12 * 3600))
    assert signal(engine, "part_of_day_lift", "news", now=morning) > 0.5
    assert signal(engine, "part_of_day_lift", "news", UserSequence(utc_offset_min=720), morning) < -0.5


def test_plays_count_before_their_video_arrives_and_outlast_an_update():
    engine = engine_with("a")
    engine.count(crowd("late", range(3)))
    assert trending(engine) == ["a"]
    for title in ("one", "two"):
        engine.put_video(Video("late", title=title))
        assert (engine.plays("late"), trending(engine)) == (3, ["late", "a"])


def test_plays_of_unknown_videos_take_bounded_room(monkeypatch):
    monkeypatch.setattr(store, "MAX_UNKNOWN_VIDEOS", 100)
    engine = engine_with("a")
    engine.count(crowd("a", range(2)) + crowd("awaited", range(5)))
    for n in range(1000):
        engine.count(viewing(n, [f"junk {n}"]))
    assert len(engine.videos) <= 101
    assert (engine.plays("a"), engine.plays("awaited")) == (2, 5)


def test_deleted_videos_leave_nothing_to_those_that_take_their_rows(monkeypatch):
    monkeypatch.setattr(store, "MAX_UNKNOWN_VIDEOS", 10)
    engine = engine_with(["kept"])
    for turn in range(10):
        batch = [f"{turn}-{n}" for n in range(100)]
        for video_id in batch:
            engine.put_video(Video(video_id, tags=(video_id,) * (turn % 2), title=video_id))
        signals = features(engine, sequence_of("kept"), batch)
        for name in ("viewers", "heat", "after_last", "neighbours_near", *["taste_recent"][turn % 2 :]):
            assert not signals[name].any(), name
        for viewer, video_id in enumerate(batch):
            engine.count(viewing(viewer, ["kept", video_id]))
        for video_id in batch:
            engine.remove_video(video_id)
    engine.remove_video("never there")
    assert len(engine.videos) < 220
    assert not engine.store.tag_index.videos
    assert trending(engine) == ["kept"]


def test_what_comes_next_survives_heavy_traffic_and_a_growing_catalogue():
    engine = engine_with(["first", "second"])
    for viewer in range(3000):
        engine.count(viewing(viewer, ["first", "second" if viewer % 2 else f"other {viewer}"]))
    assert signal(engine, "next_last", "second", sequence_of("first")) == pytest.approx(0.5, abs=0.02)
    for n in range(17_000):
        engine.put_video(Video(f"more {n}"))
    assert signal(engine, "next_last", "second", sequence_of("first")) == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("videos_first", [True, False])
def test_a_snapshot_restores_every_signal_whatever_the_rows(videos_first):
    random = np.random.default_rng(0)
    videos = [Video(f"v{n}", tags=(str(n % 4),)) for n in range(40)]
    watches = [
        w for v in range(60) for w in viewing(v, [f"v{n}" for n in random.permutation(40)[:6]], NOW + v)
    ]
    original, copy, saved = engine_with(videos), Engine(), io.BytesIO()
    original.count(watches[:300])
    np.savez(saved, allow_pickle=False, **original.dump())
    saved.seek(0)
    steps = [lambda: [*map(copy.put_video, videos[::-1])], lambda: copy.restore(dict(np.load(saved)))]
    for step in steps if videos_first else steps[::-1]:
        step()
    tables = []
    for engine in (original, copy):
        engine.count(watches[300:])
        tables.append(features(engine, sequence_of("v1", "v2"), [video.video_id for video in videos]))
    for name, values in tables[0].items():
        np.testing.assert_allclose(tables[1][name], values, atol=1e-5, err_msg=name)
    assert trending(copy, 40) == trending(original, 40)


def test_a_snapshot_of_another_format_is_refused():
    with pytest.raises(ValueError, match="format 99"):
        Engine().restore(Engine().dump() | {"format": np.array(99)})


def test_plays_with_one_time_follow_each_other_in_the_order_that_they_came():
    recommender = Recommender()
    recommender.add_videos({"video_id": video_id} for video_id in "abc")
    recommender.observe({"user_id": "u", "video_id": v, "watched": 1, "timestamp": NOW} for v in "cab")
    engine = recommender.engine
    pairs = {a + b for a in "abc" for b in "abc" if signal(engine, "next_last", b, sequence_of(a))}
    assert pairs == {"ca", "ab"}


def test_covisitation_of_a_large_catalogue_survives_snapshots_and_shed_counts(monkeypatch):
    monkeypatch.setattr(covisitation, "_width", lambda played: 64 if played < 100 else 32)
    chance, stream = np.random.default_rng(0), []
    for viewer in range(150):
        videos = [*dict.fromkeys(str(int(400 * share**3)) for share in chance.random(30))]
        for at, video_id in enumerate(videos):
            before = UserSequence(videos[:at], at * pack_facts(0, 1, 4.5), at)
            stream.append(Interaction(viewer, video_id, viewer, True, True, 0, 1, 0, 4.5, sequence=before))
    running, restored = Engine(active_videos=400), Engine(active_videos=400)
    running.count(stream[:3000])
    restored.restore(running.dump())
    for engine in (running, restored):
        engine.count(stream[3000:])
    assert len(running.store.played) < len({each.video_id for each in stream}), "some were shed"
    ours, theirs = (section("cowatch", engine.dump()) for engine in (running, restored))
    np.testing.assert_equal(ours, theirs)
    assert ours["sizes"][ours["plays"] < 8].max() == 32 < 64 < ours["sizes"].max()
