"""Clicks, My list, taking an opinion back, "not interested" and a viewer's settings."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextreel.models.schema.events import (
    ERASE,
    MERGE,
    convert_event,
    decode_event,
    settings_event,
    with_sign_ins,
)
from nextreel.models.schema.fields import BadRecord
from nextreel.models.schema.ratings import COMPLETE, LIKED
from nextreel.models.viewers.choices import MAX_NOT_INTERESTED, MAX_SAVED
from nextreel.models.viewers.identity import restoring_events
from tests.support.records import T0, VIDEOS, Reference, heartbeats, operation, report, summary, visible

SHOW = [{"video_id": f"e{n}", "series_id": "reef", "owner_id": "studio", "duration_s": 600} for n in (1, 2)]
CHILD = {"attributes": {"age": {"max": 6}}}


def test_a_click_is_told_once_and_is_no_play():
    click = report("click", 10, video="v1", recommendation_id="default.7")
    reference = Reference(VIDEOS).through_storage([summary("v0", 1, 0), click, click, summary("v1", 1, 20)])
    (told,) = [each for each in reference.watches if each.clicked]
    assert (told.recommendation_id, told.begun, told.first) == ("default.7", False, False)
    assert told.sequence.videos == ["v0"]
    assert reference.watches[-1].first


@pytest.mark.parametrize("others", [0, 150])
def test_unrate_takes_back_an_opinion_of_any_age(others):
    records = [summary("v0", 1, 0, liked=True), report("dislike", 1, video="v1")]
    records += [summary(f"v{n + 2}", 1, n + 2) for n in range(others)]
    undone = [report("unrate", 1000, video="v0"), report("unrate", 1001, video="v1")]
    reference = Reference(VIDEOS).through_storage([*records, *undone, *records, *undone])
    assert [(each.was_rating, each.rating) for each in reference.watches[others + 2 :]] == [
        (LIKED, COMPLETE),
        (1, 0),
    ]
    never_rated = Reference(VIDEOS).observe([summary("v0", 1, 0), *records[2:]])
    assert visible(reference.viewer()) == visible(never_rated.viewer())


def test_not_interested_remembers_the_show_and_the_owner_and_unrate_takes_it_back():
    said = [
        report("not_interested", at, video="e1", scope=scope)
        for at, scope in enumerate([None, "series", "owner"])
    ]
    reference = Reference(SHOW).through_storage(said)
    assert [each[1:3] for each in reference.viewer().choices.not_interested()] == [
        ("owner", "studio"), ("series", "reef"), ("video", None),
    ]  # fmt: skip
    reference.observe([report("unrate", 10, video="reef"), report("unrate", 11, video="e2")])
    assert [each.scope for each in reference.viewer().choices.not_interested()] == ["owner", "video"]
    assert not reference.observe([report("unrate", 12, video="e1"), *said]).viewer().choices.not_interested()


def test_unrate_with_a_scope_takes_back_not_interested_and_leaves_the_like():
    records = [report("like", 0, video="e1"), report("not_interested", 1, video="e1", scope="series")]
    records.append(report("unrate", 2, video="e1", scope="series"))
    for order in (records, records[::-1]):
        reference = Reference(SHOW).through_storage(order)
        assert (reference.play("e1").opinion, reference.viewer().choices.not_interested()) == (1, [])


def test_settings_change_one_by_one_and_reach_the_ranking():
    first = report(
        "settings", 0, interests=["Jazz", " jazz", 7], language="French", territory="ch", filter=CHILD
    )
    reference = Reference(VIDEOS).through_storage([decode_event(json.dumps(first).encode(), 2 * T0)])
    sequence = reference.viewer().sequence()
    assert (sequence.interests, sequence.language) == (("jazz", "7"), "fr")
    reference.through_storage([settings_event("u", {"language": None}, T0 + 5), first, summary("v0", 1, 9)])
    settings = reference.viewer().choices.settings
    assert (settings.language, settings.filter.attributes["age"].max) == (None, 6)
    assert reference.watches[-1].territory == "CH"


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (report("settings", 0), "at least one of interests"),
        (report("settings", 0, filter={"colour": "red"}), "colour"),
        (report("settings", 0, filter="kids"), "not a filter as JSON"),
        (report("settings", 0, filter='{"colour": "red"}'), "colour"),
        (report("settings", 0, interests="jazz"), "interests"),
        (report("settings", 0, filter={"tags": ["t" * 100] * 200}), "a viewer's may take"),
        (report("not_interested", 0, scope="channel"), "Use one of video, series, owner"),
        (report("save", 0, video=None), "video_id"),
    ],
)
def test_a_bad_record_names_its_cause(record, cause):
    for check in (lambda: convert_event(record, T0)), (lambda: decode_event(json.dumps(record).encode(), T0)):
        with pytest.raises(BadRecord, match=cause):
            check()


@pytest.mark.parametrize("fields", [{"filter": None}, {"territory": "us"}, {"colour": None}, {"colour": 1}])
def test_a_token_cannot_lift_a_restriction(fields):
    with pytest.raises(BadRecord, match=next(iter(fields))):
        settings_event("u", fields, T0, own_only=True)


@pytest.mark.parametrize("late", [False, True])
def test_a_guests_choices_join_the_account_but_lift_no_restriction(late):
    own = [report("settings", 0, filter=CHILD), summary("v0", 1, 1, liked=True)]
    guest = [report("settings", 2, user="tv", filter=None, interests=["jazz"]), report("save", 3, user="tv")]
    guest.append(report("unrate", 4, user="tv", video="v0"))
    merge = [operation(MERGE, "tv", 5, linked="u")]
    reference = Reference(VIDEOS).through_storage(own + (merge + guest if late else guest + merge))
    choices = reference.viewer().choices
    assert (choices.saved(), choices.settings.interests, reference.play("v0").opinion) == (
        ["v"],
        ("jazz",),
        0,
    )
    assert choices.settings.filter is not None
    reference.observe([operation(ERASE, "u", 10), *own, *guest])
    assert all(viewer.empty for viewer in reference.audience.viewers.values())


def test_the_most_that_can_be_said_is_bounded_and_is_restored_in_records_that_fit():
    ids = [f"{n:0512}" for n in range(MAX_SAVED + 20)]
    records = [
        report(kind, n, video=id_)
        for kind in ("save", "not_interested", "click")
        for n, id_ in enumerate(ids)
    ]
    reference = Reference().observe(records)
    before = visible(reference.viewer())
    assert reference.viewer().choices.saved() == ids[:19:-1]
    assert len(reference.viewer().choices.not_interested()) == MAX_NOT_INTERESTED
    events = list(restoring_events(reference.viewer(), "u", T0 + 5000))
    assert max(len(event.state) for event in events) < 500_000
    assert visible(Reference().observe(events).viewer()) == before


def test_heartbeats_under_two_ids_sign_the_device_in_now_and_then_and_after_any_change():
    def sign_ins(records):
        events = with_sign_ins(
            [convert_event(each | {"anonymous_id": "tv"}, 2 * T0) for each in records], sent
        )
        return [(event.linked_id, event.time - T0) for event in events if event.kind == MERGE]

    sent = {}
    for _ in "read", "read again":
        assert sign_ins(heartbeats(0, 400)) == [("u", 0), ("u", 300)]
    others = [report("progress", 401, 5, user="bob"), report("progress", 410, 410), report("sign_out", 411)]
    assert sign_ins([*others, *heartbeats(420, 440, at=420)]) == [("bob", 401), ("u", 410), ("u", 420)]


KINDS = ["like", "dislike", "unrate", "save", "unsave", "not_interested", "click", "settings", "start", "end"]
SAID = st.tuples(
    st.sampled_from(KINDS), st.sampled_from(["e1", "e2", "reef"]), st.integers(0, 8), st.booleans()
)


@given(st.lists(SAID, min_size=1, max_size=14), st.randoms(use_true_random=False))
def test_order_repeats_storage_and_a_merge_change_nothing(said, random):
    records = [
        report(kind, 1000 * at, video=video, scope="series" if flag else None, interests=[video])
        for kind, video, at, flag in said
    ]
    shuffled = random.sample(records * 2, 2 * len(records))
    clean = visible(Reference(SHOW).observe(records).viewer())
    assert visible(Reference(SHOW).through_storage(shuffled).viewer()) == clean
    of_guest = [
        each | {"user_id": "tv"} if each["type"] not in ("start", "end") and random.random() < 0.5 else each
        for each in shuffled
    ]
    of_guest.insert(random.randint(0, len(of_guest)), operation(MERGE, "tv", 10_000, linked="u"))
    assert visible(Reference(SHOW).through_storage(of_guest).viewer()) == clean
