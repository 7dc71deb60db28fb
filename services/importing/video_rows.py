"""Rows of a catalogue as upload records."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from ...models.schema.fields import BadRecord
from ...models.schema.videos import SERIES, convert_video
from ...streams.errors import OperatorError
from ..read_options import ReadOptions
from . import cells
from .columns import DURATION_NAMES, VIDEO_ID_NAMES, Names, spelling
from .folders import folder_rows, holds_videos
from .people import PEOPLE_NAMES, PeopleColumn
from .rows import Fields, Reader, RowReader, table_rows
from .spool import CheckedRow
from .tally import Tally

_TIMES = ("published_at", "updated_at", "available_from", "available_until", "starts_at", "ends_at")
# Known in names such as `title_fr`. Not `id` and `no`, since `title_id` and `title_no` are numbers.
_TITLE_LANGUAGES = "ar cs da de el en es fi fr he hi hu it ja ko nb nl pl pt ro ru sv th tr uk vi zh"
_MORE_TAGS = {
    *("genres", "genre", "genre_l2", "genre_l3", "genres_l1", "genres_l2", "genres_l3"),
    *("keywords", "categories", "category", "listed_in", "class"),
}
_YEAR_IN_TITLE = re.compile(r"\(((?:1[89]|20)[0-9]{2})\)\s*$")
_NEW_YEARS = {str(year): datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in range(1800, 2100)}
_ORDINAL_WORD = re.compile(r"^(?:s|season|series|e|ep|episode)\.? ?(?=\d)", re.IGNORECASE)


class CatalogueReader(RowReader):
    NAMES: ClassVar[Names] = {
        "video_id": (*VIDEO_ID_NAMES, "id"),
        "title": ("videotitle", "name", "movietitle"),
        "description": ("synopsis", "productdescription", "overview"),
        "tags": (),
        **dict.fromkeys(_MORE_TAGS, ()),
        "duration_s": DURATION_NAMES,
        "uri": (),
        "language": ("lang", "originallanguage"),
        "published_at": (
            *("published", "releasedate", "creationtimestamp", "createdat", "premieredate"),
            *("originallyavailableat", "releaseyear"),
        ),
        "updated_at": (),
        "series_id": (),
        "season": ("seasonnumber",),
        "episode": ("episodenumber",),
        "owner_id": ("contentowner",),
        "available_from": (),
        "available_until": (),
        "territories": (),
        "attributes": (),
        "embedding": (),
        "deleted": (),
        "asset_type": (),
        "order": ("seriesorder", "showorder"),
        "trailer_of": ("trailerfor",),
        **PEOPLE_NAMES,
        "titles": (),
        **{f"titles.{code}": (f"title{code}",) for code in _TITLE_LANGUAGES.split()},
        "languages": ("spokenlanguages", "audiolanguages"),
        "starts_at": ("scheduledstarttime",),
        "ends_at": ("scheduledendtime",),
    }
    UNLESS: ClassVar[Names] = dict.fromkeys(_MORE_TAGS, ("tags",))
    # Without these a video could be shown where or when it must not be.
    ESSENTIAL = ("video_id", "available_from", "available_until", "territories", "deleted")
    DATASET_FILE = r"movies\..*|.*\.item"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.require("video_id")
        if "userid" in self.spellings and set(self.fields.values()) <= {"video_id", "duration_s"}:
            # Each row would replace its video's metadata with nothing.
            raise OperatorError(
                f"{self.part.path} has viewers and no metadata, so it is a log. Give it as --events."
            )
        # A log that names its videos by title needs `--column Title=video_id`, which applies here too.
        self._title_is_id = spelling(self.column_of("video_id")) == "title"

    def reader(self, field: str, column: str) -> Reader:
        if field.startswith("attributes."):
            is_text = self.table.separator or column in self.part.partition
            return partial(cells.attribute, numbers=self.numbers) if is_text else _plain
        if field.startswith("people"):
            return PeopleColumn(field.partition(".")[2].partition("#")[0], self.sample(column))
        if field.startswith("titles."):
            return cells.text
        if field.endswith("_id") or field == "trailer_of":
            return self.ids(field, column)
        if field in _TIMES:
            return self.times(field, column)
        if field == "tags" or field in _MORE_TAGS:
            # Where a column has bars, a comma is part of a tag. RecBole separates by spaces.
            separators = "|" if any("|" in str(value) for value in self.sample(column)) else "|,;"
            return partial(self._tags, r"\s" if column.endswith(":token_seq") else separators)
        if field == "duration_s":
            return self.lengths(column)
        return {
            "title": cells.text,
            "description": cells.text,
            "uri": self._uri,
            "language": cells.keyword,
            "languages": _languages,
            "titles": _by_key,
            "asset_type": cells.keyword,
            "order": cells.keyword,
            "season": self._ordinal,
            "episode": self._ordinal,
            "embedding": cells.vector,
            "deleted": cells.flag,
        }.get(field, cells.structure)

    def checked(self, record: Fields) -> tuple[float, list[Fields]]:
        _gather(record)
        if re.search("[|,;]", record.get("language", "")):  # as in "English, French"
            languages = _languages(record.pop("language"))
            record |= {
                "language": next(iter(languages), None),
                "languages": record.get("languages", languages),
            }
        if self._title_is_id:
            record.setdefault("title", record.get("video_id"))
        if "movieid" in self.spellings and (year := _YEAR_IN_TITLE.search(str(record.get("title")))):
            record.setdefault("published_at", _NEW_YEARS[year[1]])
        convert_video(record, self.part.modified_at)
        return record.setdefault("updated_at", self.part.modified_at), [record]

    def check_field(self, field: str, value: Any) -> object:
        return convert_video(_gather({"video_id": "any", "asset_type": SERIES, field: value}), 0)

    def can_spare(self, field: str, error: BadRecord) -> bool:
        return isinstance(error, cells.Placeholder)

    def _tags(self, separators: str, value: Any) -> list[Any]:
        tags = cells.items(value, separators)
        kept = [tag for tag in tags if not cells.is_placeholder(tag)]
        if len(kept) < len(tags):
            self.tally.remark("with a tag such as `none` or `unknown`, which was dropped")
        return kept

    def _ordinal(self, value: Any) -> float:
        return self.numbers.number(_ORDINAL_WORD.sub("", value) if type(value) is str else value)

    def _uri(self, value: Any) -> Any:
        """A path may be relative to the table."""
        if (
            type(value) is str
            and "://" not in value
            and os.path.isfile(beside := self.part.path.parent / value)
        ):
            return os.path.abspath(beside)
        return value


def _gather(record: Fields) -> Fields:
    """Move the further columns of tags into `tags`, and those such as `titles.fr` into their field."""
    for field in list(record):
        if field in _MORE_TAGS:
            record["tags"] = [*record.get("tags", ()), *record.pop(field)]
        elif field.startswith("people."):
            people = record.setdefault("people", {})
            for role, names in record.pop(field).items():
                people[role] = [*people.get(role, ()), *names]
        elif "." in field:
            (whole, _, key), value = field.partition("."), record.pop(field)
            if type(keyed := record.setdefault(whole, {})) is dict:
                keyed[key] = value
    return record


def _by_key(value: Any) -> Any:
    value = cells.structure(value)
    is_map = type(value) is list and all(
        type(pair) is tuple and len(pair) == 2 for pair in value
    )  # Parquet's
    return dict(value) if is_map else value


def _languages(value: Any) -> list[Any]:
    """TMDB gives objects with a code, and a name that may be empty."""
    if type(value) is str and value.startswith("[{"):
        value = cells.structure(value)
    if type(value) is list:
        value = [each.get("iso_639_1", each) if type(each) is dict else each for each in value]
    return [name for name in cells.items(value, "|,;/") if not cells.is_placeholder(name)]


def _plain(value: Any) -> Any:
    """Parquet has dates and decimals, which JSON lacks."""
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if isinstance(value, date) else value


def video_rows(path: Path, tally: Tally, options: ReadOptions) -> Iterator[CheckedRow]:
    if path.is_dir() and holds_videos(path):
        return folder_rows(path, tally)
    return table_rows(CatalogueReader, path, tally, options)
