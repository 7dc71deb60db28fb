import csv
import io

import pytest

from nextreel.services.exporting import csv_writer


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
    item = {"video_id": text, "title": text, "reason": text, "score": 0.5}
    csv_writer(file)({"user_id": text, "recommendation_id": "default.1", "items": [item]})
    assert list(csv.reader(io.StringIO(file.getvalue())))[1] == [
        cell,
        "1",
        cell,
        cell,
        cell,
        "0.5",
        "default.1",
    ]
