import csv
import gzip
import io
import json
import random
import tracemalloc
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nextreel.models.schema.events import convert_event
from nextreel.models.schema.videos import convert_video
from nextreel.services.importing import ReadOptions, Tally, read_events, read_videos
from nextreel.streams.errors import OperatorError
from tests.support.tables import EVENTS, JSON_LINES, LOG, SAVED_AT, column, day, parquet


@pytest.mark.parametrize(
    "content",
    [
        LOG,
        "\ufeff" + LOG.replace("\n", "\r\n"),
        LOG.replace("\n", "\r"),
        gzip.compress(LOG.encode(), mtime=0),
        LOG.replace(",", "\t"),
        "sep=;\n" + LOG.replace(",", ";").replace(".", ","),
        LOG.replace(",", " , "),
        LOG.replace("\n", ",\n\n") + ",,,,\n",
        LOG.replace("user_id,video_id,timestamp", "User ID,videoId,TIMESTAMP"),
        "Plays, by video\nExported,2026-03-02\n\n" + LOG + "Total,,,1.625\n",
        "```csv\n" + LOG + "```\n",
        LOG.replace("\nZoë", "\nuser_id,video_id,timestamp,watched\nZoë"),
        LOG.replace("0.625", "62.5%").replace("1772396130", "2026-03-01 20:15:30"),
        JSON_LINES,
        gzip.compress(JSON_LINES.encode(), mtime=0),
        JSON_LINES.replace("0.625", '"0.625"').replace('"user_id": "007"', '"userId": "007"'),
        json.dumps(EVENTS, indent=2),
        parquet(**{name: [event[name] for event in EVENTS] for name in EVENTS[0]}),
    ],
    ids=lambda _: "",
)
def test_every_way_of_saving_a_log_gives_the_same_events(read, content):
    assert read(read_events, content)[0] == EVENTS


def test_a_log_is_refused_as_a_catalogue(read):
    with pytest.raises(OperatorError, match="--events"):
        read(read_videos, LOG)


def test_another_encoding_is_an_error_until_it_is_named(read):
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(OperatorError, match=r"not UTF-8.*--encoding"):
            read(read_events, LOG.encode(encoding))
        assert read(read_events, LOG.encode(encoding), encoding=encoding)[0] == EVENTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("who,video_id,watched\n", "no column `user_id`.*'who'.*--column YOURS=user_id"),
        ("user_id,video_id,seen\n", "no column `watched`"),
        ("user_id,video_id,watched,Watched\n", "two columns for `watched`"),
        (gzip.compress(LOG.encode())[:-12], "cannot be read"),
        (b"PAR1 and no more", "cannot be read as Parquet"),
        ("user_id,video_id,watched\n" + 'a","b\n' * 50_000, "quotes are never closed"),
        (b"PK\x03\x04", "workbook"),
    ],
    ids=lambda _: "",
)
def test_a_file_that_cannot_be_used_says_why(read, content, message):
    with pytest.raises(OperatorError, match=message):
        read(read_events, content)


def test_every_row_is_accounted_for_and_a_bad_one_costs_no_neighbour(read):
    rows = ['"two\nlines",v,1,1', 'a,"v,2,1', "b,v,3,1", "", "c,v,soon,1", "d,v,5,-1", "e,v,6,1,7"]
    rows += ["NULL,v,7,1", "1.23457E+15,v,8,1", "x" * 3_000_000, "f,v,,1"]
    events, tally = read(read_events, "user_id,video_id,timestamp,watched\n" + "\n".join(rows))
    assert [(e["user_id"], e["timestamp"]) for e in events] == [("two\nlines", 1), ("b", 3), ("f", SAVED_AT)]
    assert (tally.read, tally.refused, tally.skipped) == (len(rows), 7, {"empty": 1})
    causes = {4: "quote", 7: "'soon'", 8: "watched", 9: "has 5", 10: "user_id", 11: "rounded", 12: "longer"}
    for (place, reason), (line, cause) in zip(tally.refusals, causes.items(), strict=True):
        assert place == f"line {line}" and cause in reason


def test_bad_json_lines_are_refused_one_by_one(read):
    lines = ["{broken", "[1]", '{"watched": NaN}', '{"a":' * 100_000, JSON_LINES]
    events, tally = read(read_events, "\n".join(lines), "log.jsonl")
    assert (events, tally.refused) == (EVENTS, 4)


def test_a_key_that_first_comes_late_in_a_json_file_is_read(read):
    lines = [json.dumps(EVENTS[0])] * 1500 + [json.dumps(EVENTS[1] | {"liked": True})]
    assert read(read_events, "\n".join(lines))[0][-1]["liked"] is True


def test_events_come_in_time_order_with_ties_in_file_order_and_are_not_held_in_memory(tmp_path):
    times = random.Random(0).choices(range(100), k=20_000)
    path = tmp_path / "log.csv"
    path.write_text(
        "user_id,video_id,timestamp,watched\n" + "".join(f"u,{n},{t},1\n" for n, t in enumerate(times))
    )
    expected = sorted(range(len(times)), key=times.__getitem__)
    tracemalloc.start()
    try:
        assert all(int(e["video_id"]) == n for e, n in zip(read_events(path, Tally()), expected, strict=True))
        assert tracemalloc.get_traced_memory()[1] < 1_500_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-14T20:15:00Z",
        "2026-03-14 21:15:00+01",
        "2026-03-14 20:15:00.000 UTC",
        "2026/03/14 20:15",
        "14.03.2026 20:15",
        "3/14/26 8:15 PM",
        "Sat, 14 Mar 2026 15:15:00 -0500",
        "March 14th, 2026 8:15 pm",
        "1773519300000",
        "1773519300000000000",
        "1,773,519,300",
    ],
)
def test_times(read, spelling):
    assert column(read, "published_at", spelling) == [datetime(2026, 3, 14, 20, 15, tzinfo=UTC).timestamp()]


def test_days_years_zones_and_offsets(read):
    assert column(read, "published_at", "1995", "20260314", "14 Mar 2026 20:15 EST", "02/30/2026") == [
        day(1995, 1, 1),
        day(2026, 3, 14),
        None,
        None,
    ]
    assert column(read, "published_at", "2026-07-01 12:00", timezone="Europe/Paris") == [day(2026, 7, 1, 10)]
    (event,), _ = read(read_events, "user_id,video_id,timestamp,watched\nu,v,2026-03-14T21:15+01:00,1")
    assert convert_event(event, 0).utc_offset_min == 60


@pytest.mark.parametrize(
    ("name", "cell", "option", "readings", "evidence"),
    [
        (
            "published_at",
            "01/02/2026",
            "dates",
            {"day-first": day(2026, 2, 1), "month-first": day(2026, 1, 2)},
            "13/02/2026",
        ),
        ("published_at", "46054.5", "dates", {"unix": 46054.5, "serial": day(2026, 2, 1, 12)}, "60"),
        ("duration_s", "1,500", "decimal", {"comma": 1.5, "point": 1500}, "2,5"),
        ("duration_s", "1.500", "decimal", {"comma": 1500, "point": 1.5}, "2,5"),
    ],
)
def test_an_ambiguous_value_stops_until_an_option_or_a_neighbour_settles_it(
    read, name, cell, option, readings, evidence
):
    with pytest.raises(OperatorError, match=f"line 2: `{name}` is '{cell}'.*--{option}"):
        column(read, name, cell)
    for choice, value in readings.items():
        assert column(read, name, cell, **{option: choice}) == [value]
    assert column(read, name, cell, evidence)[0] == next(iter(readings.values()))


def test_lengths(read):
    cells = ["1500", "25:00", "0:25:00", "PT25M", "25 min", "1 500,0", "1500s", "1,5e3"]
    assert column(read, "duration_s", *cells, "long", "-1", "inf") == [1500] * len(cells) + [None] * 3
    assert column(read, "Duration (ms)", "1500") == [1.5]
    assert column(read, "duration", "25", duration_unit="min") == [1500]


def test_ids_that_a_data_frame_made_floats_are_whole_numbers_again(read):
    assert column(read, "owner_id", "12.0", "7.0") == ["12", "7"]
    assert column(read, "owner_id", "12.0", "12.1") == ["12.0", "12.1"]


def test_tags(read):
    spellings = ["a|b c", "a, b c", '"[""a"", ""b c""]"', "['a', 'b c']", "['a' 'b c']", '"{a,""b c""}"']
    for spelling in spellings:
        assert column(read, "tags", spelling) == [["a", "b c"]]
    assert column(read, "tags", "a|b", "Crosby, Stills")[1] == ["Crosby, Stills"]


def test_columns_by_option_and_attributes_with_their_types(read):
    text = "ref,title,attributes.age,attributes.Code,zones,rating\nNA,None,12,007,FR|DE,x\n"
    (video,), tally = read(read_videos, text, columns={"ref": "video_id", "zones": "attributes.zones"})
    attributes = {"age": 12, "Code": "007", "zones": ["FR", "DE"]}
    assert video == {"video_id": "NA", "title": "None", "attributes": attributes, "updated_at": SAVED_AT}
    assert "not used: 'rating'" in tally.notes[0]
    assert column(read, "attributes.n", "1.200", "2,5", "1.2.3") == [{"n": 1200}, {"n": 2.5}, {"n": "1.2.3"}]


def test_a_common_name_is_not_taken_for_a_field_that_the_file_has_in_another_way(read):
    for columns in ("type,rating\nu,v,start,5", "watched,position\nu,v,0.5,3"):
        (event,), tally = read(read_events, f"user_id,video_id,{columns}")
        assert len(event) == 5 and "not used" in tally.notes[0]
    catalogue = "video_id,tags,category\nv,a,b"
    assert read(read_videos, catalogue)[0][0]["tags"] == ["a"]
    assert read(read_videos, catalogue, columns={"category": "genres"})[0][0]["tags"] == ["a", "b"]


def test_parquet_keeps_its_types(read):
    content = parquet(
        video_id=[7.0, float("nan")],
        tags=[["a", None], None],
        published_at=pa.array([1772396130_000_000_001, None], pa.timestamp("ns")),
        available_from=[date(2026, 3, 1), None],
        duration_s=[Decimal("1.5"), None],
        embedding=pa.array([[0.5, 1], None], pa.list_(pa.float32())),
        attributes=pa.array([[("tier", "gold")], None], pa.map_(pa.string(), pa.string())),
    )
    (video,), tally = read(read_videos, content)
    assert video == {
        "video_id": "7",
        "tags": ["a"],
        "published_at": 1772396130,
        "available_from": day(2026, 3, 1),
        "duration_s": 1.5,
        "embedding": [0.5, 1],
        "attributes": {"tier": "gold"},
        "updated_at": SAVED_AT,
    }
    assert tally.refusals[0][0] == "row 2"


PERSONALIZE = (
    "ITEM_ID,USER_ID,EVENT_TYPE,TIMESTAMP,EVENT_VALUE\nv,u,Click,1,99\nv,u,Watch,2,{}\nv,u,Buy,3,5\n"
)


def test_what_viewers_say_is_read_and_its_columns_mean_nothing_in_other_rows(read):
    events, tally = read(
        read_events,
        "user_id,video_id,type,scope,interests,language,filter,timestamp\n"
        'u,,settings,,Jazz|Noir,French,"{""duration_s"": {""max"": 60}}",1\n'
        "u,a,Not interested,Series,,,,2\nu,b,save,global,,fr,,3\nu,b,unsave,,,,,4\nu,c,unrate,owner,,,,5\n"
        "u,d,not_interested,planet,,,,6\n",
    )
    assert [event["type"] for event in events] == ["settings", "not_interested", "save", "unsave", "unrate"]
    assert (events[0]["interests"], events[0]["filter"]) == (["Jazz", "Noir"], {"duration_s": {"max": 60}})
    assert [event.get("scope") for event in events[1:]] == ["series", None, None, "owner"]
    assert "`scope` is 'planet'" in tally.refusals[0][1]


def test_personalize(read):
    events, tally = read(read_events, PERSONALIZE.format(0.62))
    assert [(e.get("type"), e.get("watched")) for e in events] == [("click", None), (None, 0.62)]
    assert "'Buy'" in tally.refusals[0][1]
    assert read(read_events, PERSONALIZE.format(""), types={"buy": "like"})[0][1]["watched"] == 1
    assert read(read_events, "USER_ID,ITEM_ID,TIMESTAMP\nu,v,1")[0][0]["watched"] == 1
    items = "ITEM_ID,GENRES_L1,GENRES_L2,CREATION_TIMESTAMP,DURATION\nv,Drama|Crime,Noir,1772000000,1500"
    video = convert_video(read(read_videos, items)[0][0], 0)
    assert (video.tags, video.published_at, video.duration_s) == (
        ("Drama", "Crime", "Noir"),
        1772000000,
        1500,
    )


def test_an_amount_watched_without_a_unit_is_asked_about(read, tmp_path):
    for text in (PERSONALIZE.format(62), "user_id,video_id,watched\nu,v,80\nu,w,62"):
        with pytest.raises(OperatorError, match="--watched-unit"):
            read(read_events, text)
        assert read(read_events, text, watched_unit="percent")[0][1]["watched"] == 0.62
    assert read(read_events, "user_id,video_id,watched\nu,v,0.5\nu,w,2.5")[0][1]["watched"] == 2.5
    path, tally = tmp_path / "log.csv", Tally()
    path.write_text("user_id,video_id,watched\nu,v,30\nu,w,30")
    (event,) = read_events(path, tally, ReadOptions(watched_unit="s"), {"v": 120}.get)
    assert event["watched"] == 0.25 and "duration is not known" in tally.refusals[0][1]


@pytest.mark.parametrize("suffix", ["csv", "dat"])
def test_movielens(tmp_path, suffix):
    movies, ratings = (
        "1::Heat (1995) ::Action|Crime\n2::Cosmos::(no genres listed)\n",
        "5::1::3.5::964982703\n",
    )
    if suffix == "csv":
        movies = "movieId,title,genres\n" + movies.replace("::", ",")
        ratings = "userId,movieId,rating,timestamp\n" + ratings.replace("::", ",")
    (tmp_path / f"movies.{suffix}").write_text(movies)
    (tmp_path / f"ratings.{suffix}").write_text(ratings)
    videos = [convert_video(video, 0) for video in read_videos(tmp_path, Tally())]
    assert [(v.title, v.tags, v.published_at) for v in videos] == [
        ("Heat (1995)", ("Action", "Crime"), day(1995, 1, 1)),
        ("Cosmos", (), None),
    ]
    expected = {"user_id": "5", "video_id": "1", "timestamp": 964982703, "watched": 0.7}
    assert list(read_events(tmp_path, Tally())) == [expected]


def test_a_table_in_parts(tmp_path):
    for number, event in enumerate(reversed(EVENTS)):
        (tmp_path / f"part-{number}.json").write_text(json.dumps(event))
    (tmp_path / "_manifest.json").write_text("{}")
    assert list(read_events(tmp_path, Tally())) == EVENTS


def test_a_folder_of_videos(tmp_path, monkeypatch):
    names = ["a.mp4", "a.mkv", "a.mp4.webm", "sub/a.MOV", "v1.2.mp4", "v1.2.jpg", "._a.mp4"]
    (tmp_path / "sub").mkdir()
    for name in names:
        (tmp_path / name).touch()
    (tmp_path / "gone.mp4").symlink_to("nowhere")
    monkeypatch.chdir(tmp_path)
    tally = Tally()
    ids = {video["video_id"]: video["uri"] for video in read_videos(".", tally)}
    expected = ["a.mp4", "a.mkv", "a.mp4.webm", "sub/a", "v1.2"]
    assert ids == {id: str(tmp_path.resolve() / name) for id, name in zip(expected, names, strict=False)}
    assert (tally.read, tally.refused, tally.skipped.total()) == (8, 1, 2)


IDS = st.text(st.characters(codec="utf-8"), min_size=1, max_size=8).map(lambda text: f"<{text}>")


@given(rows=st.lists(st.tuples(IDS, IDS, st.floats(0, 1)), max_size=5), separator=st.sampled_from(",;\t|"))
def test_what_a_csv_writer_writes_is_read_back(read, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("user_id", "video_id", "watched"), *rows])
    events, _ = read(read_events, text.getvalue())
    assert [(event["user_id"], event["video_id"], event["watched"]) for event in events] == rows


PIECES = [
    *"01239,.;:/-+ \"'[]{}|%²e\n\0",
    "2026",
    "Mar",
    "PT",
    "min",
    "nan",
    "1e999",
    "9" * 400,
    "0001-01-01",
    "\\ud800",
]
CELLS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
VALUES = st.recursive(
    CELLS | st.sampled_from([None, True, 0, -1.5, 1e308, 10**400]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(CELLS, inner, max_size=2),
    max_leaves=3,
)
EVENT_FIELDS = [
    "user_id",
    "video_id",
    "type",
    "position_s",
    "watched",
    "timestamp",
    "liked",
    "audio_language",
]
VIDEO_FIELDS = [
    "video_id",
    "title",
    "tags",
    "genres",
    "duration_s",
    "uri",
    "language",
    "published_at",
    "season",
]
VIDEO_FIELDS += ["territories", "attributes", "attributes.a", "embedding", "deleted"]


@settings(max_examples=20)
@given(cell=CELLS, value=VALUES)
def test_any_cell_is_read_refused_or_asked_about(read, cell, value):
    for reader, convert, fields in (
        (read_events, convert_event, EVENT_FIELDS),
        (read_videos, convert_video, VIDEO_FIELDS),
    ):
        for field in fields:
            base = {"video_id": "v"} | (
                {"user_id": "u", "watched": "1"} if reader is read_events else {"season": "1"}
            )
            row = base | {field: cell}
            for content in (f"{','.join(row)}\n{','.join(row.values())}", json.dumps(base | {field: value})):
                try:
                    records, tally = read(reader, content)
                except OperatorError as doubt:
                    assert "Add --" in str(doubt)
                else:
                    assert tally.read and all(convert(record, 0) for record in records)


@given(
    junk=st.binary(max_size=30), start=st.sampled_from([b"", b"{", b"[{", b"\x1f\x8b", b"PAR1", LOG.encode()])
)
def test_any_bytes_are_read_or_refused(read, start, junk):
    try:
        events, tally = read(read_events, start + junk)
    except OperatorError as error:
        assert "file.csv" in str(error)
    else:
        assert tally.read == len(events) + tally.refused + tally.skipped.total()
