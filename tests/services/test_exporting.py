import csv
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nextreel.services.campaigns.lists import ExportedList, ExportedVideo
from nextreel.services.campaigns.viewer_file import read_viewers
from nextreel.services.campaigns.writers import csv_writer
from nextreel.services.importing.tally import Tally
from nextreel.streams.errors import OperatorError


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("+33", "'+33"),
        ("-2+3", "'-2+3"),
        ("\t=1", "'\t=1"),
        ("-23", "-23"),
        ('Say "hello",\nthen 2=2', 'Say "hello",\nthen 2=2'),
    ],
)
def test_no_cell_is_a_formula(text, cell):
    file = io.StringIO()
    csv_writer(file)(ExportedList(text, "default.1", [ExportedVideo(text, text, text, 0.5)]))
    assert list(csv.reader(io.StringIO(file.getvalue())))[1] == [
        cell,
        "1",
        cell,
        cell,
        cell,
        "0.5",
        "default.1",
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ids.txt", "007\nann\n\n007\n12"),
        ("ids.txt", "\ufeff007\r\nann \r\n12\r\n"),
        ("ids.csv", "user_id\n007\nann\n12\n"),
        ("ids.csv", 'Spring campaign\n\nid;User ID;mail\n1;007;a\n2;"ann";b\n3;12;c\n'),
        ("ids.json", '[\n "007",\n "ann",\n 12\n]'),
        ("ids.json", '{"items": [{"user_id": "007", "score": 1}, {"user_id": "ann"}, {"user_id": 12}]}'),
        ("ids.jsonl", '{"user_id": "007"}\n{"user_id": "ann"}\n{"user_id": 12.0}\n'),
    ],
)
def test_a_list_of_viewers_is_read_as_people_save_it(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_viewers(tmp_path / name, "utf-8-sig", Tally()) == ["007", "ann", "12"]


def test_a_list_of_viewers_may_be_parquet(tmp_path):
    pq.write_table(pa.table({"age": [3, 4], "userId": [12, 7]}), tmp_path / "ids.parquet")
    assert read_viewers(tmp_path / "ids.parquet", "utf-8-sig", Tally()) == ["12", "7"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "names no viewers"),
        ("user_id\n", "names no viewers"),
        ("mail,age\na,3\n", "no column `user_id`"),
        ("Email\na@example.com\n", "no column `user_id`"),
        ("user_id,age\nann,3\n,4\n", "line 3"),
        ("user_id\n1.23457E+17\n", "a spreadsheet has rounded"),
        (f"ann\n{'x' * 513}\n", "line 2"),
        ('[\n"ann"\n]', "no column `user_id`"),
    ],
)
def test_a_list_of_viewers_that_cannot_be_trusted_is_refused(tmp_path, content, cause):
    (tmp_path / "ids.csv").write_text(content)
    with pytest.raises(OperatorError, match=cause):
        read_viewers(tmp_path / "ids.csv", "utf-8-sig", Tally())
