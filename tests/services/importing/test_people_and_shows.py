"""People, titles, languages and shows, as catalogues have them."""

import csv
import io

import pyarrow as pa
import pytest

from nextreel.services.importing import read_videos
from tests.support.tables import column, day, parquet, summary


def table(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def people(read, name, *cells):
    videos, _ = read(read_videos, table(["video_id", name], *enumerate(cells)))
    return [video.get("people") or None for video in videos]


@pytest.mark.parametrize(
    ("name", "cell", "expected"),
    [
        ("cast", "Tom Hanks, Tim Allen", {"cast": ["Tom Hanks", "Tim Allen"]}),
        ("Actors", "Robert Downey, Jr., Zendaya", {"cast": ["Robert Downey, Jr.", "Zendaya"]}),
        ("stars", "['Tom Hanks', \"Chris O'Dowd\"]", {"cast": ["Tom Hanks", "Chris O'Dowd"]}),
        ("cast", "Hanks, Tom; Allen, Tim", {"cast": ["Hanks, Tom", "Allen, Tim"]}),
        ("Director", "Lasseter, John", {"director": ["Lasseter, John"]}),
        ("director", "Not Given", None),
        ("director", "(uncredited)", None),
        (
            "Writer",
            "Joss Whedon (screenplay, story), Pete Docter",
            {"writer": ["Joss Whedon", "Pete Docter"]},
        ),
        ("people.Coach", "Ann Lee|Bo Ek", {"Coach": ["Ann Lee", "Bo Ek"]}),
        ("cast", '[{"character": "Woody", "name": "Tom Hanks", "order": 0}]', {"cast": ["Tom Hanks"]}),
        ("cast", "[]", None),
        ("crew", "[{'job': 'Director', 'name': 'John Lasseter'}]", {"director": ["John Lasseter"]}),
        ("People", '[{"Name": "Tom Hanks", "Role": "Woody", "Type": "Actor"}]', {"cast": ["Tom Hanks"]}),
        ("people", '{"director": "John Lasseter"}', {"director": ["John Lasseter"]}),
    ],
)
def test_people_are_read(read, name, cell, expected):
    assert people(read, name, cell) == [expected]


def test_one_name_of_one_word_does_not_make_a_column_surname_first(read):
    found = people(read, "cast", "Zendaya, Tom Holland", "Tom Hanks, Tim Allen")
    assert found[0] == {"cast": ["Zendaya", "Tom Holland"]}


def test_several_columns_make_one_field(read):
    header = ["id", "Star1", "Star2", "director_name", "title_fr", "titles.ca", "title_id", "Language"]
    (video,), _ = read(
        read_videos, table(header, [1, "A B", "C D", "E F", "Jouets", "Joguines", 7, "en, fr"])
    )
    assert video["people"] == {"cast": ["A B", "C D"], "director": ["E F"]}
    assert video["titles"] == {"fr": "Jouets", "ca": "Joguines"}
    assert (video["language"], video["languages"]) == ("en", ["en", "fr"])


def test_parquets_maps_and_lists_are_read(read):
    file = parquet(
        video_id=["a"],
        people=pa.array([[("cast", ["Tom Hanks"])]], pa.map_(pa.string(), pa.list_(pa.string()))),
        titles=pa.array([[("fr", "Jouets")]], pa.map_(pa.string(), pa.string())),
        languages=[["en", "fr"]],
    )
    (video,), _ = read(read_videos, file, "file.parquet")
    assert (video["people"], video["titles"]) == ({"cast": ["Tom Hanks"]}, {"fr": "Jouets"})
    assert video["languages"] == ["en", "fr"]


def test_languages_are_read(read):
    cells = "en|fr", '"[{""iso_639_1"": ""xh"", ""name"": """"}]"', "English, Deutsch"
    assert column(read, "spoken_languages", *cells) == [["en", "fr"], ["xh"], ["English", "Deutsch"]]


def test_shows_trailers_and_live_events_are_read(read):
    text = """video_id,Asset Type,order,trailer_of,starts_at,type
news,Series,Latest,,,x
odd,series,random,,,x
teaser,trailer,3,007,,x
match,live,,,2099-06-01 20:00,x
"""
    (news, odd, teaser, match), tally = read(read_videos, text)
    assert (news["asset_type"], news["order"], teaser["trailer_of"]) == ("Series", "Latest", "007")
    assert "order" not in odd and "`serial` or `latest`" in summary(tally)
    assert match["starts_at"] == day(2099, 6, 1, 20)
