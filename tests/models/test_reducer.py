import copy
import math
import random

import pytest

from nextreel.models.schema.events import DISMISS, EVENT_TYPES, FORGET, Event
from nextreel.models.schema.older import short_key
from nextreel.models.schema.ratings import preference, rate
from nextreel.models.viewers.older import MAX_OLDER, TRIMMED_AT_ONCE
from nextreel.models.viewers.profile import ALPHA, unpack_profile
from nextreel.models.viewers.reducer import HANDLERS, UnknownEventKind
from nextreel.models.viewers.viewer import HEADER_BYTES
from nextreel.models.viewers.viewer_fields import MAX_PLAYS
from tests.support.records import (
    T0,
    VIDEOS,
    Reference,
    heartbeats,
    history,
    operation,
    report,
    summary,
    visible,
)


def test_the_profile_steps_once_for_each_video():
    records = heartbeats(0, 600, video="v0") + heartbeats(0, 300, at=700, video="v1")
    first, second = (ALPHA * preference(rate(share)) / math.sqrt(2) for share in (1, 0.5))
    assert Reference(VIDEOS).observe(records).viewer().tags() == pytest.approx(
        {"t0": first * (1 - ALPHA), "t1": second, "all": first * (1 - ALPHA) + second}
    )


def test_a_quick_skip_counts_against_its_tags():
    tags = Reference(VIDEOS).observe([summary("v0", 0.02, 0), summary("v1", 1, 9)]).viewer().tags()
    assert tags["t0"] < 0 < tags["t1"]


def test_the_profile_follows_videos_that_arrive_or_change_later():
    records = [summary(f"v{n}", 1, n) for n in range(5)]
    late = Reference().observe(records)
    late.upload(*VIDEOS, {"video_id": "v1", "tags": ["Jazz"]}, {"video_id": "v2", "tags": ["jazz"]})
    tags = late.viewer().tags()
    assert set(tags) == {"t0", "t3", "t4", "all", "jazz"}


def test_a_long_history_is_bounded_and_a_second_import_changes_nothing():
    records = [summary(f"v{n}", n % 2, n // 3 * 60, disliked=n == 4) for n in range(400)]
    reference = Reference(VIDEOS).observe(records)
    before, watches = visible(reference.viewer()), len(reference.watches)
    viewer = reference.observe(records).viewer()
    assert (visible(viewer), len(reference.watches)) == (before, watches)
    assert (len(viewer.plays), viewer.length) == (MAX_PLAYS, 400)
    assert set(viewer.older.keys(finished=True, disliked=True)) == {
        short_key(f"v{n}") for n in (4, *range(1, 300, 2))
    }
    assert viewer.older.keys(disliked=True).tolist() == [short_key("v4")]


def test_a_second_import_of_old_heartbeats_tells_nothing():
    skipping = [
        report("progress" if t % 20 else "seek", t, t // 20 * 40 + t % 20, video="v0")
        for t in range(0, 280, 10)
    ]
    records = [*skipping, summary("v1", 1, 200_000)]
    reference = Reference(VIDEOS).observe(records)
    before, watches = visible(reference.viewer()), len(reference.watches)
    assert len(reference.play("v0").reports) == 1
    assert (visible(reference.observe(records).viewer()), len(reference.watches)) == (before, watches)


def test_a_long_history_gives_the_same_in_any_order():
    records = [summary(f"v{n}", n % 5 / 4, n * 60) for n in range(300)]
    shuffled = random.Random(0).sample(records, len(records))
    clean, messy = (Reference(VIDEOS).observe(each) for each in (records, shuffled))
    assert visible(messy.viewer()) == visible(clean.viewer())


def test_one_viewer_with_a_hundred_thousand_events_stays_small():
    records = [summary(f"v{n % 400}", 1, n * 10) for n in range(100_000)]
    assert len(Reference(VIDEOS).observe(records).viewer().pack()) < 20_000


def test_four_plays_by_heartbeats_are_stored_in_220_bytes():
    records = []
    for n in range(4):
        play = {"video": f"v{n + 100}", "session_id": f"session {n}"}
        records += [report("start", 1000.25 * n, 0, **play), *heartbeats(10, 430, 1000.25 * n + 10, **play)]
        records.append(report("pause", 1000.25 * n + 434.5, 434.5, **play))
    assert len(Reference(VIDEOS).observe(records).viewer().pack()) <= 220


def test_a_stored_profile_follows_videos_that_change_later():
    reference = Reference(VIDEOS).observe([summary(f"v{n}", 1, n) for n in range(20)])
    stored = reference.viewer().pack()
    reference.upload({"video_id": "v17", "tags": ["jazz"]})
    assert "jazz" in reference.reopened(stored).tags()
    assert reference.reopened(stored).tags() == reference.viewer().tags()


def test_a_heartbeat_rewrites_only_the_newest_play():
    reference = Reference(VIDEOS).observe([summary("v0", 1, 0), *heartbeats(0, 100, at=10, video="v1")])
    stored = bytearray(reference.viewer().pack())
    viewer = reference.observe([report("progress", 120, 110, video="v1")]).viewer()
    newest = viewer.encode_newest()
    stored[HEADER_BYTES : HEADER_BYTES + len(newest)] = newest
    assert visible(reference.reopened(bytes(stored))) == visible(viewer)
    assert reference.observe([summary("v2", 1, 200)]).viewer().encode_newest() is None


def test_watches_tell_turning_points_with_the_trail_before_them():
    first = summary("v0", 1, 0) | {"audio_language": "fr"}
    reference = Reference(VIDEOS).observe([first, *heartbeats(0, 600, at=10, video="v1")])
    watches = reference.watches[1:]
    assert [watch.watched for watch in watches] == [0, 0.1, 0.5, 0.9]
    assert [watch.was_watched for watch in watches[1:]] == [watch.watched for watch in watches[:-1]]
    sequences = [watch.sequence and (watch.sequence.videos, watch.sequence.language) for watch in watches]
    assert sequences == [(["v0"], "fr"), None, ([], "fr"), None]
    assert unpack_profile(watches[0].profile) == Reference(VIDEOS).observe([first]).viewer().tags() != {}


def test_a_removed_play_stays_removed_until_it_is_played_again():
    records = [summary("v0", 1, 0), summary("v1", 1, 10)]
    reference = Reference(VIDEOS).observe([*records, operation(FORGET, "u", 20, "v0"), *records])
    assert visible(reference.viewer()) == visible(Reference(VIDEOS).observe(records[1:]).viewer())
    assert history(reference.observe([summary("v0", 1, 30)])) == ["v1", "v0"]


def test_a_dismissal_lasts_until_more_is_played():
    reference = Reference(VIDEOS).observe([summary("v0", 0.5, 0), operation(DISMISS, "u", 10, "v0")])
    assert reference.play("v0").dismissed
    assert reference.observe([report("start", 15, video="v0")]).play("v0").dismissed
    assert not reference.observe([summary("v0", 0.6, 20)]).play("v0").dismissed


def test_impressions_count_once_each_and_end_with_a_play():
    shown = [report("impression", at, video=video) for at in (0, 5) for video in ("v0", "v1")]
    viewer = Reference(VIDEOS).observe([*shown, summary("v1", 0.2, 9), *shown]).viewer()
    assert viewer.impressions == {"v0": [T0, T0 + 5]}


def test_a_video_that_is_removed_and_played_again_is_first_only_once():
    reference = Reference(VIDEOS)
    for at in range(0, 1000, 10):
        reference.observe([summary("v0", 1, at), operation(FORGET, "u", at + 5, "v0")])
    assert sum(watch.first for watch in reference.watches) == 1


@pytest.mark.parametrize("kind", [FORGET, DISMISS])
def test_a_repeated_operation_leaves_a_later_play_alone(kind):
    again = operation(kind, "u", 10, "v0")
    play = Reference(VIDEOS).observe([summary("v0", 0.5, 0), again, summary("v0", 0.6, 20), again]).play("v0")
    assert (play.watched, play.dismissed) == (0.6, False)


def test_every_type_has_a_handler_and_an_unknown_kind_is_an_error():
    assert set(EVENT_TYPES.values()) <= HANDLERS.keys()
    with pytest.raises(UnknownEventKind, match="kind 15"):
        Reference().observe([Event("u", "v", 15, T0)])


def test_reading_and_encoding_a_viewer_change_nothing():
    reference = Reference(VIDEOS).observe([*heartbeats(0, 60, video="v0"), summary("v1", 0.5, 100)])
    for viewer in (reference.viewer(), reference.reopened(copy.deepcopy(reference.viewer()).pack())):
        before = copy.deepcopy(viewer.plays), viewer.past_changed
        viewer.encode()
        assert [play.position_s for play in viewer.plays] == [60, 300]
        assert (viewer.plays, viewer.past_changed) == before


def test_a_shared_id_keeps_its_latest_videos_and_its_dislikes_in_bounded_room():
    count = MAX_OLDER + 3000
    records = [summary(f"s{n}", 1, n, disliked=n == 7) for n in range(count)]
    reference = Reference().observe(records)
    viewer = reference.viewer()
    assert len(viewer.pack()) < 90_000
    older = len(viewer.older.keys())
    assert MAX_OLDER - TRIMMED_AT_ONCE < older <= MAX_OLDER
    kept = (7, *range(count - MAX_PLAYS - older + 1, count - MAX_PLAYS))
    assert set(viewer.older.keys(finished=True, disliked=True)) == {short_key(f"s{n}") for n in kept}
    assert len(reference.observe(records[::10]).watches) == count


def test_a_bot_that_scrubs_through_every_video_is_stored_small_with_its_shares():
    reference = Reference(VIDEOS)
    for n in range(MAX_PLAYS):
        seeks = [report("seek", 400 * n + 70 + t, t, video=f"v{n}", session_id=t) for t in range(120)]
        reference.observe(heartbeats(0, 60, at=400 * n, video=f"v{n}") + seeks)
    assert len(reference.viewer().encode()) > 200_000
    stored = reference.viewer().pack()
    assert len(stored) < 30_000
    assert {(play.watched, play.position_s) for play in reference.reopened(stored).plays} == {(0.1, 119)}
