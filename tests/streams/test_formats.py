import json
import random
import re
import tomllib
from pathlib import Path

import boto3
import pytest
from botocore.awsrequest import AWSResponse
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from nextreel.models.catalog import Catalog
from nextreel.models.schema.events import (
    CLICK,
    END,
    IMPRESSION,
    LIVE_DURATION,
    MERGE,
    PAUSE,
    SUMMARY,
    convert_event,
)
from nextreel.models.schema.fields import BadRecord
from nextreel.models.viewers.audience import Audience
from nextreel.streams.errors import OperatorError
from nextreel.streams.pipeline.formats import input_topics
from tests.support.trackers import T0, enriched_line, segment_call, snowplow_event, snowplow_v3_line

NOW = T0 + 86400
DOC = (Path(__file__).parents[2] / "docs/formats.md").read_text()
EXAMPLES = re.findall(r"```toml\n(.*?)```\n```json\n(.*?)```\n```json\n(.*?)```", DOC, re.S)


def reader(format, **options):
    read = input_topics([{"topic": "theirs", "format": format, **options}])[0].events
    return lambda record: read(record if isinstance(record, bytes) else json.dumps(record).encode(), NOW)


segment, snowplow = reader("segment"), reader("snowplow", video_id="player.label")


def folded(read, records):
    """The audience after these records, and how many plays they began."""
    audience = Audience(Catalog())
    watches = audience.observe(event for record in records for event in read(record))
    return audience, sum(watch.begun for watch in watches)


def content(name, at, position, **more):
    properties = {"asset_id": "v", "position": position, "total_length": 360} | more
    return segment_call(f"Video Content {name}", at, **properties)


def player(name, at, position, **more):
    properties = {"content_asset_id": "v", "position": position, "total_length": 392} | more
    return segment_call(f"Video Playback {name}", at, **properties)


def heartbeats(at, start, end):
    return [content("Playing", at + p - start, p) for p in range(start + 10, end, 10)]


def test_every_example_in_the_manual_is_tested():
    assert len(EXAMPLES) == DOC.count("```toml") > 0


@pytest.mark.parametrize(("settings", "theirs", "ours"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manuals_examples(settings, theirs, ours):
    (source,) = input_topics(tomllib.loads(settings)["inputs"])
    assert list(source.events(theirs.encode(), NOW)) == [convert_event(json.loads(ours), NOW)]


def test_a_mid_roll_splits_one_play_into_pods_and_its_advert_is_no_video():
    first_pod = [
        player("Started", 0, 0, content_asset_id=None, content_asset_ids=["v"]),
        content("Started", 0, 0, pod_id="a"),
        *heartbeats(0, 0, 180),
        content("Completed", 180, 180, pod_id="a"),
    ]
    rest = [
        segment_call("Video Ad Started", 180, asset_id="advert", position=0, total_length=32),
        segment_call("Video Ad Completed", 212, asset_id="advert", position=32, total_length=32),
        content("Started", 212, 180, pod_id="b"),
        *heartbeats(212, 180, 360),
        content("Completed", 392, 360, pod_id="b"),
        player("Completed", 392, 392),
    ]
    (play,) = folded(segment, first_pod)[0].viewer("u").plays
    assert (play.watched, play.position_s) == (0.5, 180)
    audience, begun = folded(segment, first_pod + rest)
    (play,) = audience.viewer("u").plays
    assert (play.video_id, play.watched, play.duration_s, begun) == ("v", 1.0, 360, 1)


def a_session_with_adverts(draw, speed, report_adverts):
    """A viewer's records by Segment's spec, where they stopped, and the seconds that they saw."""
    adverts = {0: draw.choice([6, 15, 30]), draw.randrange(40, 120, 10): 21, 360: 11}  # by place in the video
    records, seen, at, position, adverts_seen = [], set(), 0, 0, 0
    total = {"total_length": 360 + sum(adverts.values())}

    def add_player(name, **more):
        records.append(player(name, at, position + adverts_seen, **total, **more))

    add_player("Started")
    for second in range(draw.randrange(5, 100)):
        if length := adverts.pop(position, 0):
            if position:
                records.append(content("Completed", at, position, pod_id="a"))
            for name, into in [("Started", 0), ("Playing", 5), ("Completed", length)] * report_adverts:
                records.append(
                    segment_call(f"Video Ad {name}", at + into, position=into, total_length=length)
                )
            at, adverts_seen = at + length, adverts_seen + length
            records.append(content("Started", at, position, pod_id="b"))
        seen.update(range(position, position + speed))
        at, position = at + 1, position + speed
        if second % 10 == 9:
            records.append(content("Playing", at, position))
        elif second > 20 and draw.random() < 0.05:
            add_player("Paused")
            at += 100
            add_player("Resumed")
        elif second > 20 and position < 140 and draw.random() < 0.05:
            add_player("Seek Started", seek_position=200 + adverts_seen)
            at, position = at + 1, 200
            add_player("Seek Completed")
    at += 0.1
    add_player("Exited")
    return records, position, len(seen)


@pytest.mark.parametrize(("speed", "report_adverts"), [(1, True), (2, True), (1, False)])
def test_segments_adverts_shift_neither_the_resume_point_nor_the_share(speed, report_adverts):
    for seed in range(60):
        records, position, seen = a_session_with_adverts(random.Random(seed), speed, report_adverts)
        for times in (1, 2):
            (play,) = folded(reader("segment"), records * times)[0].viewer("u").plays
            assert (play.position_s, play.watched * 360) == pytest.approx((position, seen), abs=0.5), seed


def test_a_player_that_leaves_adverts_out_of_its_position_is_believed():
    advert = segment_call("Video Ad Completed", 30, position=30)
    records = [advert, content("Started", 30, 0), *heartbeats(30, 0, 70), player("Paused", 94, 64)]
    assert folded(reader("segment"), records)[0].viewer("u").plays[0].position_s == 64


def test_a_pause_whose_adverts_are_unknown_leaves_the_last_heartbeat_as_the_resume_point():
    (event,) = reader("segment")(player("Paused", 94, 94, ad_enabled=True))
    assert (event.kind, event.position_s) == (PAUSE, None)
    assert reader("segment")(player("Paused", 94, 94))[0].position_s == 94


def test_segments_youtube_plugin_names_no_video_in_player_events_and_reports_a_seek_from_its_target():
    records = [
        segment_call("Video Playback Started", 0, position=0, total_length=360),
        segment_call("Video Content Started", 0, position=0, title="v", total_length=360),
        segment_call("Video Playback Seek Started", 30, position=80, total_length=360),
        segment_call("Video Playback Seek Completed", 30.1, position=80, total_length=360),
        segment_call("Video Playback Paused", 36.1, position=86, total_length=360),
    ]
    (play,) = (
        folded(reader("segment", video_id="properties.title"), [{"batch": records}])[0].viewer("u").plays
    )
    assert (play.video_id, play.position_s, play.watched) == ("v", 86, 0.1)


def test_a_pod_that_ends_without_a_position_does_not_finish_the_video():
    assert not segment(content("Completed", 0, None, pod_id="a"))
    assert [event.kind for event in segment(content("Completed", 0, None))] == [END]


def test_a_seek_is_not_time_watched():
    records = [
        content("Started", 0, 0),
        *heartbeats(0, 0, 30),
        player("Seek Started", 26, 26, seek_position=350),
        player("Seek Completed", 27, 350),
        content("Completed", 37, 360),
    ]
    assert folded(segment, records)[0].viewer("u").plays[0].watched == pytest.approx(0.1)


def test_without_a_session_the_players_start_and_the_contents_are_one_play():
    records = [player("Started", 0, 0, session_id=None), content("Started", 5, 0, session_id=None)]
    assert folded(segment, records)[1] == 1


@pytest.mark.parametrize("session_id", ["s", None])
def test_a_live_stream_is_one_play_that_is_never_finished(session_id):
    live = {"total_length": None, "livestream": True, "session_id": session_id}
    names = ["Started", "Playing", "Playing", "Completed"]
    audience, begun = folded(segment, [content(n, 10 * i, -12, **live) for i, n in enumerate(names)])
    (play,) = audience.viewer("u").plays
    assert (begun, play.watched_s, play.position_s, play.finished) == (1, 30, 0, False)


def test_live_viewing_counts_by_its_time_in_both_trackers():
    live = {"total_length": None, "livestream": True}
    segments = [content("Playing" if at else "Started", at, -12, **live) for at in range(0, 3601, 10)]
    pings = [snowplow_event("ping_event", at, 30, livestream=True) for at in range(0, 3601, 30)]
    pings += [
        snowplow_event("ping_event", at, 30, livestream=True, paused=True) for at in range(3601, 5000, 30)
    ]
    for read, records in (segment, segments), (snowplow, pings):
        (play,) = folded(read, records)[0].viewer("u").plays
        assert (play.watched_s, play.rating, play.viewing.stage) == (pytest.approx(3600, abs=1), 4.5, "begun")


@pytest.mark.parametrize(
    "call", [{"type": "identify", "anonymousId": "a"}, {"type": "alias", "previousId": "a"}]
)
def test_signing_in_moves_an_anonymous_viewers_plays_to_the_account(call):
    anonymous = content("Completed", 0, 360) | {"userId": None, "anonymousId": "a"}
    assert [event.kind for event in segment(call | {"userId": 7})] == [MERGE]
    audience, _ = folded(segment, [anonymous, call | {"userId": 7}])
    assert [play.video_id for play in audience.viewer("7").plays] == ["v"]


@pytest.mark.parametrize(
    "record",
    [
        {"type": "page", "userId": "u"},
        {"type": "identify", "userId": "u"},
        segment_call("Order Completed", 0),
        player("Buffer Started", 0, 5),
        player("Paused", 0, 5, content_asset_id=None, ad_asset_id="advert"),
        player("Started", 0, 0, content_asset_id=None, content_asset_ids=["v", "w"]),
    ],
)
def test_other_segment_calls_are_passed_over(record):
    assert not segment(record)


def test_segment_in_camel_case_and_with_an_id_of_ones_own():
    call = segment_call("Video Content Playing", 0, assetId=5, totalLength="60", position="10", sku="x")
    assert [(e.video_id, e.duration_s, e.position_s) for e in segment(call)] == [("5", 60, 10)]
    assert reader("segment", video_id="properties.sku")(call)[0].video_id == "x"


def test_snowplows_running_total_is_not_summed():
    records = [snowplow_event("ping_event", 30 * n, 30 * n, seen=30 * n) for n in range(1, 5)]
    assert folded(snowplow, records * 2)[0].viewer("u").plays[0].watched == pytest.approx(120 / 600)


def test_snowplows_seek_past_a_boundary_and_its_end_are_not_a_finished_video():
    records = [
        snowplow_event("play_event", 0, 0),
        snowplow_event("seek_start_event", 30, 30),
        snowplow_event("seek_end_event", 31, 570),
        snowplow_event("percent_progress_event", 31.1, 570),
        snowplow_event("end_event", 61, 600),
    ]
    assert folded(snowplow, records)[0].viewer("u").plays[0].watched == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("events", "share", "resume_s"),
    [
        # A name, a time, a position, `contentWatched` and `timePlayed`, as the media plugin 4.10 counts.
        ([("seek_end", 15, 585, 586, 15), ("end", 30, 600, 600, 30)], 0.05, 600),
        ([("percent_progress", 100, 250, 251, 100), ("seek_end", 105, 250, 251, 100)], 1 / 6, 250),
        ([("seek_start", 100, 250, 251, 100), ("seek_end", 101, 250, 251, 100)], 1 / 6, 250),
        ([("seek_end", 0, 300, 301, None)], 0, 300),
        ([("seek_start", 93, 90, 91, 90), ("seek_end", 93, 10, 91, 90), ("pause", 93, 13, 91, 93)], 0.15, 13),
    ],
    ids=["to the end", "past a boundary", "seek_start at its target", "a resumed play", "back, and held"],
)
def test_the_seconds_that_a_seek_skips_in_snowplow_are_not_watched(events, share, resume_s):
    records = [snowplow_event("play_event", -0.1, 0, seen=1)] + [
        snowplow_event(f"{name}_event", at, position, seen, {"timePlayed": played})
        for name, at, position, seen, played in events
    ]
    for order in (records, records[::-1]):
        (play,) = folded(snowplow, order)[0].viewer("u").plays
        assert (play.watched, play.position_s) == (pytest.approx(share, abs=0.002), resume_s)


def test_snowplows_time_played_counts_at_its_speed_and_without_stalls():
    totals = {"timePlayed": 70, "timeBuffering": 10, "avgPlaybackRate": 2}
    assert snowplow(snowplow_event("pause_event", 70, 500, 500, totals))[0].watched == 0.2


def test_a_pause_that_a_drag_of_the_playhead_causes_covers_nothing():
    dragging = {"contexts_org_whatwg_media_element_1": [{"seeking": True}]}
    records = [snowplow_event("play_event", 0, 0), snowplow_event("pause_event", 100, 250) | dragging]
    (play,) = folded(snowplow, records)[0].viewer("u").plays
    assert (play.watched, play.position_s) == (0, 250)


def test_snowplows_older_media_player_event():
    kinds = [("play", 0, 0), ("percentprogress", 60, 60), ("volumechange", 60, 60), ("seeked", 61, 540)]
    lines = [snowplow_v3_line(*each) for each in [*kinds, ("pause", 121, 600), ("ended", 121, 600)]]
    audience, begun = folded(snowplow, lines)
    (play,) = audience.viewer("u").plays
    assert (play.video_id, play.watched, play.position_s, begun) == ("v", 0.2, 600, 1)
    assert snowplow(snowplow_v3_line("pause", 0, 50, isLive=True))[0].position_s is None


def test_snowplow_out_of_data_paused_or_live():
    assert snowplow(snowplow_event("end_event", 0, 200))[0].kind == PAUSE
    assert snowplow(snowplow_event("ping_event", 0, 200, paused=True))[0].kind == PAUSE
    (event,) = snowplow(snowplow_event("end_event", 0, 600, seen=600, livestream=True))
    assert (event.kind, event.position_s, event.watched, event.duration_s) == (
        PAUSE,
        None,
        None,
        LIVE_DURATION,
    )


def test_snowplows_adverts_are_passed_over():
    advert = {"contexts_com_snowplowanalytics_snowplow_media_ad_1": [{"adId": "x"}]}
    assert not snowplow(snowplow_event("ping_event", 0, 5) | advert)
    for kind, read in [("linear", 0), ("nonlinear", 1), ("companion", 1)]:
        advert_break = {"contexts_com_snowplowanalytics_snowplow_media_ad_break_1": [{"breakType": kind}]}
        for entities in (advert_break, advert_break | advert):
            assert len(snowplow(snowplow_event("ping_event", 0, 5) | entities)) == read
    assert not snowplow(snowplow_event("ad_complete_event", 0, 5))
    assert not snowplow(enriched_line(snowplow_event("page_view", 0, 5) | {"event_vendor": "com.example"}))


def test_an_enriched_line_gives_what_its_flattened_form_does():
    event = snowplow_event("ping_event", 0, 130.4, seen=90) | {"user_id": None, "domain_userid": "d"}
    line = enriched_line(event, {"schema": "iglu:com.my-site/videoInfo/jsonschema/2-0-1", "data": {"id": 9}})
    (flattened,) = snowplow(event)
    assert (flattened.user_id, flattened.time) == ("d", T0)
    assert list(snowplow(line)) == [replace(flattened, utc_offset_min=None)]
    assert reader("snowplow", video_id="contexts_com_my_site_video_info_2.id")(line)[0].video_id == "9"
    unflattened = {name: value for name, value in event.items() if not name.startswith("contexts_")}
    assert snowplow(unflattened | {"contexts": json.loads(line.split(b"\t")[52])})[0] == flattened


def put_events_body(*events):
    """What boto3 would send. Nothing is sent."""
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    client = boto3.Session(**keys).client("personalize-events", endpoint_url="http://127.0.0.1:9")
    bodies = []

    def keep(params, **_):
        bodies.append(params["body"])
        return AWSResponse("", 200, {}, None), {}

    client.meta.events.register("before-call", keep)
    client.put_events(
        trackingId="t", userId="u", sessionId="s", eventList=[{"sentAt": T0} | e for e in events]
    )
    return bodies[0]


def test_personalizes_events_as_its_sdk_writes_them():
    body = put_events_body(
        {"eventType": "Watch", "itemId": "whole"},
        {"eventType": "Watch", "properties": '{"itemId": "half", "eventValue": 50}'},
        {"eventType": "Watch", "itemId": "none", "eventValue": 0},
        {"eventType": "Click", "itemId": "a", "eventValue": 9.99, "impression": ["a", "b"]},
        {"eventType": "Purchase", "itemId": "a", "eventValue": 9.99},
    )
    events = reader("personalize", units={"watched": "percent"})(body)
    assert {(event.user_id, event.linked_id, event.time) for event in events} == {("u", "s", T0)}
    assert [(event.video_id, event.kind, event.watched) for event in events] == [
        ("whole", SUMMARY, 1),
        ("half", SUMMARY, 0.5),
        ("none", SUMMARY, 0),
        ("a", CLICK, None),
        ("b", IMPRESSION, None),
    ]


def test_a_mapping_of_personalizes_fields_also_takes_a_watch_without_a_value_as_whole():
    fields = {"user_id": "userId", "video_id": "itemId", "type": "eventType", "watched": "eventValue"}
    options = {"each": "eventList", "types": {"Watch": "summary"}}
    body = put_events_body({"eventType": "Watch", "itemId": "v"})
    assert reader("json", fields=fields, **options)(body)[0].watched == 1
    with pytest.raises(BadRecord, match="watched"):  # a mistyped path must not finish every video
        reader("json", fields=fields | {"watched": "evntValue"}, **options)(body)


def test_a_time_in_iso_8601_needs_no_unit():
    record = {"user_id": 1, "video_id": 2, "type": "start", "timestamp": "2026-03-01T20:15:30Z"}
    assert reader("json", units={"timestamp": "ms"})(record)[0].time == T0


@pytest.mark.parametrize(("unit", "amount"), [("fraction", 0.25), ("percent", "25"), ("ms", 15000)])
def test_mapped_units(unit, amount):
    read = reader("json", fields={"watched": "a.1.seen"}, units={"watched": unit, "timestamp": "us"})
    record = {
        "user_id": 1,
        "video_id": 2,
        "duration_s": 60,
        "timestamp": T0 * 1e6,
        "a": [0, {"seen": amount}],
    }
    (event,) = read(record)
    assert (event.kind, event.watched, event.time) == (SUMMARY, 0.25, pytest.approx(T0, abs=1e-3))


def test_only_and_skip():
    read = reader("json", only={"app": ["tv", "web"]}, skip={"ad.id": "*"})
    record = {"user_id": 1, "video_id": 2, "type": "start", "app": "tv"}
    assert [len(read(record | more)) for more in ({}, {"app": "radio"}, {"ad": {"id": 0}})] == [1, 0, 0]


@pytest.mark.parametrize(
    ("read", "record", "reason"),
    [
        (segment, b"{broken", "not valid JSON"),
        (segment, {"user_id": "u"}, "no Segment call"),
        (segment, content("Playing", 0, 5, asset_id=None), "asset_id"),
        (segment, content("Playing", 0, "soon"), "`position` is 'soon'"),
        (segment, content("Playing", 0, 5) | {"userId": None}, "user_id"),
        (snowplow, b"a\tb", "2 of 131 columns"),
        (snowplow, snowplow_event("ping_event", 0, 5, label=None), "player.label"),
        (reader("json", fields={"type": "do"}, types={"a": "start"}), {"do": "b"}, "`do` is 'b'"),
        (reader("json", fields={"video_id": "m.id"}), {"type": "start"}, "`m.id`"),
        (reader("json", units={"watched": "s"}), {"video_id": 1, "watched": 5}, "needs a duration"),
    ],
)
def test_a_refusal_names_its_cause(read, record, reason):
    with pytest.raises(BadRecord, match=re.escape(reason)):
        read(record)


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ({"format": "avro"}, "segment, snowplow, personalize, json"),
        ({"format": "snowplow"}, "player.label"),
        ({"format": "segment", "feilds": {}}, "feilds"),
        ({"format": "json", "fields": {"usr": "a"}}, "`usr`"),
        ({"format": "json", "units": {"position_s": "percent"}}, "position_s"),
        ({"format": "json", "types": {"a": "begin"}}, "begin"),
        ({"format": "json", "topic": "first"}, "already"),
    ],
)
def test_a_wrong_setting_names_its_entry_and_cause(table, reason):
    with pytest.raises(OperatorError, match=f"Entry 2 .*{reason}"):
        input_topics([{"topic": "first", "format": "segment"}, {"topic": "second"} | table])


VALUES = st.recursive(
    st.sampled_from([None, True, "", "nan", "inf", "²", -1, 0, 10**400, 1e308, 1e-320]) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


def with_one_value_changed(record, value):
    """Every way of putting `value` somewhere in the record."""
    yield value
    if isinstance(record, dict):
        for key, inner in record.items():
            yield from (record | {key: changed} for changed in with_one_value_changed(inner, value))
    elif isinstance(record, list) and record:
        yield from ([changed, *record[1:]] for changed in with_one_value_changed(record[0], value))


def is_read_or_refused(read, raw):
    try:
        return all(event.user_id and event.time == event.time for event in read(raw, NOW))
    except BadRecord as refusal:
        return bool(str(refusal).encode())


@pytest.mark.parametrize(("settings", "theirs", "_"), EXAMPLES, ids=range(len(EXAMPLES)))
@given(value=VALUES)
def test_any_value_anywhere_is_read_or_refused(settings, theirs, _, value):
    read = input_topics(tomllib.loads(settings)["inputs"])[0].events
    for record in with_one_value_changed(json.loads(theirs), value):
        assert is_read_or_refused(read, json.dumps(record).encode())


@given(column=st.sampled_from([12, 15, 52, 58, 122, 124, 125, 126]), junk=st.binary(max_size=20))
def test_any_bytes_in_an_enriched_line_are_read_or_refused(column, junk):
    read = input_topics([{"topic": "t", "format": "snowplow", "video_id": "player.label"}])[0].events
    columns = enriched_line(snowplow_event("ping_event", 0, 5)).split(b"\t")
    columns[column] = junk
    assert all(is_read_or_refused(read, raw) for raw in (b"\t".join(columns), junk, None))
