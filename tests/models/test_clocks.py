"""Devices whose clocks are ahead."""

import time

import pytest

from nextreel.models.schema.events import DISMISS, ERASE, FORGET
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

pytestmark = pytest.mark.parametrize("lead", [600, 36 * 3600, 10 * 365 * 86400])


def arriving(reference, at, records):
    """Through storage, as a processor that has lost its cache would."""
    for record in records:
        reference.observe([record], T0 + at).through_storage([operation(DISMISS, "nobody", 0)])
    return reference


def test_a_play_counts_in_full_from_its_arrival(lead):
    reference = arriving(Reference(VIDEOS), 0, heartbeats(0, 300, at=lead, video="v0"))
    arriving(reference, 10, [summary("v1", 1, 10)])
    assert history(reference) == ["v0", "v1"]
    assert (reference.play("v0").watched, reference.play("v0").position_s) == (0.5, 300)
    assert [watch.time for watch in reference.watches] == pytest.approx([T0] * 3 + [T0 + 10], abs=0.001)


def test_late_heartbeats_do_not_move_the_playhead_back(lead):
    reference = Reference(VIDEOS)
    for at, beat in enumerate(heartbeats(0, 300, at=lead, video="v0")[::-1]):
        arriving(reference, at, [beat])
    assert (reference.play("v0").watched, reference.play("v0").position_s) == (0.5, 300)


def test_events_that_arrive_together_keep_their_order(lead):
    records = [summary("v9", 1, lead), summary("v1", 1, lead + 1)]
    records += [report(opinion, lead + at, video="v1") for at, opinion in ((2, "dislike"), (3, "like"))]
    reference = arriving(Reference(VIDEOS), 0, records)
    assert (history(reference), reference.play("v1").opinion) == (["v9", "v1"], 1)


@pytest.mark.parametrize("repeated_after", [200, 2 * 86400])
def test_a_repeat_changes_nothing(lead, repeated_after):
    ahead = [report("start", lead, video="v0"), *heartbeats(10, 300, at=lead + 10, video="v0")]
    ahead += [report("like", lead + 301, video="v0"), report("impression", lead + 302, video="v5")]
    reference = arriving(Reference(VIDEOS), 0, ahead)
    honest = [report("start", 50, 120, video="v0"), report("dislike", 60, video="v0"), summary("v1", 1, 70)]
    viewer = arriving(reference, 100, honest).viewer()
    assert (reference.play("v0").position_s, reference.play("v0").opinion) == (120, -1)
    before = (
        visible(viewer),
        [play.latest for play in viewer.plays],
        viewer.impressions,
        len(reference.watches),
    )
    viewer = arriving(reference, repeated_after, ahead).viewer()
    after = (
        visible(viewer),
        [play.latest for play in viewer.plays],
        viewer.impressions,
        len(reference.watches),
    )
    assert after == before


@pytest.mark.parametrize("user", ["u", "tv"])
@pytest.mark.parametrize("kind", [ERASE, FORGET])
def test_after_an_erasure_or_a_removal_a_repeat_stays_out_and_new_plays_count(lead, kind, user):
    sign_in = {"type": "sign_in", "user_id": "u", "anonymous_id": "tv", "timestamp": T0 + lead}
    ahead = [sign_in, *heartbeats(0, 60, at=lead, video="v0", user=user)]
    reference = arriving(Reference(VIDEOS), 0, ahead).observe([operation(kind, "u", 100, "v0")])
    arriving(reference, 110, ahead)
    assert not any(viewer.plays for viewer in reference.audience.viewers.values())
    arriving(reference, 120, [summary("v1", 1, 120), summary("v2", 1, lead + 120)])
    assert set(history(reference)) == {"v1", "v2"}


def test_a_sign_in_dated_ahead_gives_way_to_the_next(lead):
    ahead = [summary("v0", 1, lead, user="ann", anonymous_id="tv")]
    reference = arriving(Reference(VIDEOS), 0, ahead)
    arriving(reference, 20, [summary("v1", 1, 10, user="bob", anonymous_id="tv"), *ahead])
    assert history(reference, "tv") == ["v1"]


def test_a_play_that_format_1_stored_ahead_is_pulled_back(lead):
    ahead = heartbeats(0, 60, at=int(time.time()) - T0 + lead, video="v1")
    reference = Reference(VIDEOS).observe([summary("v0", 1, 0), *ahead])
    reference.audience.viewers["u"] = reference.reopened(b"\x01" + reference.viewer().pack()[1:])
    reference.observe([summary("v2", 1, 10), *ahead], time.time())
    assert history(reference) == ["v0", "v1", "v2"]
    assert (reference.play("v1").watched, reference.play("v1").position_s) == (0.1, 60)
