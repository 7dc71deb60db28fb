"""Progress belongs to a viewing. Several cases come from what users of media servers report."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextreel.models.schema.ratings import COMPLETE, NEUTRAL
from nextreel.models.viewers.identity import restoring_events
from nextreel.models.viewers.viewing import BEGUN, FINISHED, LEFT_AT_END, OPENED
from tests.support.records import T0, Reference, heartbeats, report, summary, visible

DAY = 86400


def played(records, duration=600, **video):
    """The play, which must be the same in reverse, twice over, and when it is stored after each record."""
    videos = [{"video_id": "v", "duration_s": duration, "tags": ["drama"], **video}]
    clean = Reference(videos).observe(records)
    for other in Reference(videos).observe(records[::-1] * 2), Reference(videos).through_storage(records):
        assert visible(other.viewer()) == visible(clean.viewer())
        assert other.play().watched_s == clean.play().watched_s
    return clean.play()


def sitting(start, end, at=0, speed=1, every=10, last="pause", **fields):
    positions = [*range(start, end, every), end]
    kinds = ["start", *["progress"] * (len(positions) - 2), last]
    return [report(k, at + (p - start) / speed, p, **fields) for k, p in zip(kinds, positions, strict=True)]


@pytest.mark.parametrize(
    ("duration", "seconds", "stage"),
    [
        (10, 2, OPENED), (10, 4, BEGUN), (10, 8, FINISHED),
        (600, 50, OPENED), (600, 60, BEGUN), (600, 530, BEGUN), (600, 540, FINISHED),
        (7200, 60, OPENED), (7200, 660, BEGUN), (7200, 6660, FINISHED),
        (15_000, 1200, BEGUN), (15_000, 13_560, BEGUN), (15_000, 14_700, FINISHED),
    ],
)  # fmt: skip
def test_stages_go_by_seconds_as_well_as_shares(duration, seconds, stage):
    for records in sitting(0, seconds, every=min(duration // 10, 60)), [summary("v", seconds / duration, 0)]:
        play = played(records, duration)
        assert play.viewing[:2] == (stage, seconds * (stage == BEGUN))
        assert (play.rating < NEUTRAL, play.finished) == (stage == OPENED, stage == FINISHED)


@pytest.mark.parametrize("speed", [0.25, 0.5, 1.5, 2, 3, 4, 8, 16])
def test_every_speed_counts(speed):
    play = played(sitting(0, 2400, speed=speed, every=int(20 * speed), last="end"), 2400)
    assert (play.watched, play.viewing.stage) == (1, FINISHED)


def test_a_jump_is_no_speed():
    assert played([*heartbeats(0, 60), *heartbeats(180, 200, at=70)]).watched == 80 / 600


WHOLE = sitting(0, 600, last="end")
REWATCHES = {
    "resumed": ([*WHOLE, *sitting(0, 240, at=DAY)], (BEGUN, 240, DAY + 240, True)),
    "at once": ([*WHOLE, *sitting(0, 240, at=601)], (BEGUN, 240, 841, True)),
    "finished": ([*WHOLE, *sitting(0, 600, at=DAY, last="end")], (FINISHED, 0, DAY + 600, True)),
    "in two sittings": (
        [*WHOLE, *sitting(0, 240, at=DAY), *sitting(240, 400, at=2 * DAY)],
        (BEGUN, 400, 2 * DAY + 160, True),
    ),
    "after a summary": ([summary("v", 1, 0), *sitting(0, 240, at=DAY)], (BEGUN, 240, DAY + 240, True)),
    "after a completion": ([report("end", 0), *sitting(0, 240, at=DAY)], (BEGUN, 240, DAY + 240, True)),
    "by summaries": ([summary("v", 1, 0), summary("v", 0.4, DAY)], (BEGUN, 240, DAY, True)),
    "whole, by summaries": ([summary("v", 1, 0), summary("v", 1, DAY)], (FINISHED, 0, DAY, True)),
    "a stale summary": ([summary("v", 1, 0), summary("v", 0.4, 5)], (FINISHED, 0, 0, False)),
    "a player left open": ([*WHOLE, report("pause", 4000, 600, watched=0.6)], (FINISHED, 0, 600, False)),
    "ten seconds": ([*WHOLE, *sitting(0, 10, at=DAY)], (FINISHED, 0, 600, False)),
    "only opened": ([*WHOLE, report("start", DAY)], (FINISHED, 0, 600, False)),
    "the ending": ([*WHOLE, *sitting(500, 600, at=DAY, last="end")], (FINISHED, 0, 600, False)),
    "from the middle": ([*WHOLE, *sitting(360, 600, at=DAY, last="end")], (FINISHED, 0, DAY + 240, True)),
    "completed twice": ([report("end", 0), report("end", DAY)], (FINISHED, 0, DAY, True)),
    "a completion sent again": ([report("end", 0), report("end", 1)], (FINISHED, 0, 1, False)),
}


@pytest.mark.parametrize("sessions", [False, True])
@pytest.mark.parametrize(("records", "viewing"), REWATCHES.values(), ids=REWATCHES)
def test_a_rewatch_is_a_viewing_of_its_own_and_the_video_stays_finished(records, viewing, sessions):
    if sessions:
        records = [each | {"session_id": int(each["timestamp"] - T0) // DAY} for each in records]
    play = played(records)
    assert play.viewing == (*viewing[:2], T0 + viewing[2], viewing[3])
    assert (play.watched, play.rating, play.finished) == (1, COMPLETE, True)
    play.shrink()
    assert (play.viewing[:2], play.viewing.again, play.finished) == (viewing[:2], viewing[3], True)


@pytest.mark.parametrize(
    "nothing",
    [
        [report("start", DAY)],
        [report("start", DAY, 0, session_id="b"), report("end", DAY + 1, 0, session_id="b")],
        [report("pause", 2401, 0)],
        [report("progress", DAY, 2400)],
        [report("seek", 2401, 7190)],
        [report("end", 2401)],
        [summary("v", 0, DAY)],
        sitting(0, 10, at=DAY),
    ],
)
def test_a_report_that_plays_nothing_leaves_the_resume_point(nothing):
    play = played([*sitting(0, 2400, every=60), *nothing], 7200)
    assert (play.viewing[:3], play.position_s, play.watched) == ((BEGUN, 2400, T0 + 2400), 2400, 1 / 3)


@pytest.mark.parametrize(
    ("records", "viewing"),
    [
        ([*sitting(0, 60), report("seek", 61, 590), report("end", 71, 600)], (LEFT_AT_END, 0)),
        ([*sitting(0, 400), report("seek", 401, 590), report("end", 411, 600)], (FINISHED, 0)),
        ([*sitting(0, 400), report("end", 401)], (FINISHED, 0)),
        (sitting(450, 600, last="end"), (FINISHED, 0)),
        ([*sitting(0, 300), report("seek", 301, 5), report("pause", 306, 10)], (BEGUN, 10)),
        ([report("pause", 0, 300)], (BEGUN, 300)),
        ([*sitting(0, 100, session_id="tv"), report("end", DAY, session_id="marked")], (FINISHED, 0)),
    ],
    ids=[
        "peek",
        "skipped credits",
        "next episode",
        "begun elsewhere",
        "rewound",
        "only a pause",
        "marked as watched",
    ],
)
def test_how_a_first_viewing_ends(records, viewing):
    assert played(records).viewing[:2] == viewing


@pytest.mark.parametrize("kind", ["progress", "pause", "end"])
@pytest.mark.parametrize(("tv", "phone"), [({"session_id": "tv"}, {"session_id": "phone"}), ({}, {})])
def test_a_player_left_paused_does_not_undo_what_another_has_played_since(kind, tv, phone):
    records = [*sitting(0, 1000, every=50, **tv), *sitting(1000, 4000, at=3600, every=50, **phone)]
    play = played([*records, report(kind, DAY, 1000, **tv)], 7200)
    assert play.viewing[:3] == (BEGUN, 4000, T0 + 6600)
    play.shrink()
    assert play.viewing[:2] == (BEGUN, 4000)


def test_two_players_at_once_both_count_without_session_ids():
    tv, phone = heartbeats(0, 300), heartbeats(3000, 3300, at=5)
    in_turn = sorted([*tv, *phone], key=lambda record: record["timestamp"])
    play = Reference([{"video_id": "v", "duration_s": 7200}]).observe(in_turn).play()
    assert (play.viewing[:2], play.watched_s) == ((BEGUN, 3300), 600)


LIVE = {
    "a playhead": sitting(5000, 8600, every=30),
    "none": [report("progress", at, live=True) for at in range(0, 3601, 30)],
    "a still one": [report("progress", at, 28, duration_s=30) for at in range(0, 3601, 30)],
    "no heartbeats": [report("start", 0), report("end", 3600)],
    "a break": [*sitting(0, 1800, every=30), *sitting(3000, 4800, at=3000, every=30)],
}


@pytest.mark.parametrize("duration", [None, DAY])
@pytest.mark.parametrize("records", LIVE.values(), ids=LIVE)
def test_live_viewing_counts_by_the_time_watched(records, duration):
    play = played(records, duration, asset_type="live")
    assert (play.watched_s, play.rating, play.viewing.stage) == (3600, COMPLETE, BEGUN)


def test_zapping_past_a_live_stream_is_a_skip():
    play = played(sitting(5000, 5010), None, asset_type="live")
    assert (play.rating < NEUTRAL, play.viewing.stage) == (True, OPENED)


def test_interactions_tell_the_seconds_played_with_rewatches():
    records = [*sitting(0, 600, last="end", session_id=1), *sitting(0, 240, at=DAY, session_id=2)]
    reference = Reference([{"video_id": "v", "duration_s": 600}]).observe(records)
    assert [each.was_watched_s for each in reference.watches if each.begun] == [0, 600]
    assert reference.play().watched_s == 840


def test_a_play_that_has_just_begun_is_no_skip_to_the_ranking():
    reference = Reference([{"video_id": "v", "duration_s": 600, "tags": ["drama"]}])
    assert reference.observe(heartbeats(0, 10)).viewer().sequence().tags == {"drama": 0}
    assert reference.observe([report("pause", 11, 11)]).viewer().sequence().tags["drama"] < 0


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.05, 0.3, 0.6, 0.95, 1]), st.integers(0, 6)), min_size=1, max_size=6
    ),
    st.randoms(),
)
def test_summaries_give_one_viewing_in_any_order(summaries, random):
    records = [summary("v", share, day * DAY) for share, day in summaries]
    assert played(random.sample(records, len(records))).viewing == played(records).viewing


def test_a_restored_copy_does_not_date_a_resume_point_by_a_later_glance():
    videos = [{"video_id": "v", "duration_s": 600}]
    begun = [report("start", 0, session_id="a"), *heartbeats(10, 80, 10, session_id="a")]
    glance = [report("start", DAY, session_id="b"), report("progress", DAY + 10, 10, session_id="b")]
    copy = Reference(videos).observe(begun).viewer()
    restored = Reference(videos).observe([*begun, *glance, *restoring_events(copy, "u", T0 + 100)])
    assert restored.play().viewing == (BEGUN, 80, T0 + 80, False)


def test_a_restored_copy_does_not_turn_a_repeated_share_into_a_rewatch():
    videos = [{"video_id": "v", "duration_s": 600}]
    skipping = [report("start", 0), *heartbeats(10, 200, 10), report("seek", 201, 350)]
    skipping += heartbeats(360, 600, 211)
    copy = Reference(videos).observe(skipping).viewer()
    records = [*skipping, summary("v", 0.75, DAY), *restoring_events(copy, "u", T0 + 1000)]
    assert Reference(videos).observe(records).play().viewing == (FINISHED, 0, T0 + 451, False)
