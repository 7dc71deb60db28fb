"""Viewers as 0.1.0 stored them, with what tests/stored lacks: older videos and settled reports."""

import msgspec

from nextreel.models.schema.fields import id_key
from nextreel.models.schema.older import short_key
from nextreel.models.viewers.viewing import BEGUN, FINISHED
from tests.support.records import T0, VIDEOS, Reference, heartbeats, summary, visible

T0_MS = 1000 * T0
SEEK, JOINED = 2, 15


def stored(plays, length, older=b"", playing=None):
    slot = msgspec.msgpack.encode(playing) if playing else b""
    slot = slot and len(slot).to_bytes(3) + slot + bytes(48)
    past = ["u", plays, length, b"", 0, older, T0 - 1.0, {}, [], None, {}]
    return b"\x01" + len(slot).to_bytes(3) + slot + msgspec.msgpack.encode(past)


def opened(value):
    reference = Reference(VIDEOS)
    reference.audience.viewers["u"] = viewer = reference.reopened(value)
    assert visible(reference.reopened(reference.reopened(value).pack())) == visible(viewer)
    return reference


def test_older_videos_keep_their_marks_and_one_that_was_played_again_counts_once():
    marks = {"v1": 0, "v2": 1, "v3": 2, "v4": 1}  # 1 is finished, and 2 disliked
    older = b"".join((id_key(video) << 2 | bits).to_bytes(8, "little") for video, bits in marks.items())
    reference = opened(stored([["v4", T0 + 0.0, 0.3, 600, msgspec.msgpack.encode([30, 5])]], 4, older))
    older = reference.viewer().older
    assert older.keys().tolist() == [short_key(video) for video in ("v1", "v2", "v3")]
    assert older.keys(finished=True).tolist() == [short_key("v2")]
    assert older.keys(disliked=True).tolist() == [short_key("v3")]
    assert (reference.play("v4").finished, reference.play("v4").viewing[:2]) == (True, (BEGUN, 180))
    assert not reference.observe([summary("v2", 1, -50), summary("v1", 0.4, -60)]).plays("v1")


def test_a_play_under_way_goes_on_from_its_settled_stretches():
    reports = [[T0_MS, 0, 200_000, SEEK], [T0_MS + 100_000, 0, 300_000, JOINED]]
    playing = [
        "v0",
        T0 + 100.0,
        0.5,
        600.0,
        b"",
        0,
        None,
        None,
        None,
        3.25,
        -1,
        T0 - 999,
        50,
        True,
        0,
        reports,
    ]
    playing += [300_000, 300_000, [], False, 0, [[0, 200_000]]]
    reference = opened(stored([], 1, playing=playing))
    assert reference.play("v0").viewing[:2] == (BEGUN, 300)
    viewer = reference.observe(heartbeats(310, 600, at=110, video="v0")).viewer()
    assert (viewer.plays[0].watched, viewer.plays[0].viewing.stage, viewer.encode_newest()) == (
        1,
        FINISHED,
        None,
    )
