"""Which of our fields each of a file's columns holds."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from ...models.schema.events import Playback
from ...models.schema.videos import Upload
from ...streams.errors import OperatorError
from . import cells
from .lengths import with_units

Names = Mapping[str, Sequence[str]]  # each field's other names, the most trusted first

VIDEO_ID_NAMES = ("itemid", "movieid", "contentid", "assetid", "mediaid", "video")
DURATION_NAMES = (
    *with_units("duration"),
    "duration",
    *with_units("videoduration", "runtime", "length", "videolength"),
)

_FIELDS = (*Playback.__struct_fields__, *Upload.__struct_fields__, "bookmark", "impression", "genres")
_FIELDS += ("video_ids", "rank", "score")  # of another system's lists
_KEYED = ("attributes", "people", "titles")  # a column may hold one key of these, as `titles.fr` does
_RECBOLE_TYPE = re.compile(r":(?:token|float)(?:_seq)?$")


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """`User ID`, `userId`, `USER_ID` and RecBole's `user_id:token` are one name."""
    return re.sub(r"[\W_]", "", _RECBOLE_TYPE.sub("", cells.keyword(name))).casefold()


class Columns:
    """Matches columns by our names, by common ones, and by those that `renamed` gives."""

    def __init__(self, names: Names, unless: Names, renamed: Mapping[str, str]) -> None:
        self._unless = unless
        self._ranked = {
            spelling(name): (field, rank)
            for field, others in names.items()
            for rank, name in reversed(list(enumerate((field, *others))))
        }
        self._prefixes = tuple(f"{field}." for field in _KEYED if field in names)
        for theirs, ours in renamed.items():
            if ours in names or ours.startswith(self._prefixes):
                self._ranked[spelling(theirs)] = ours, -1
            elif not ours:
                self._ranked.pop(spelling(theirs), None)
            elif ours.partition(".")[0] not in _FIELDS:
                raise OperatorError(f"--column names {ours!r}, which is no field. See docs/import.md.")

    def match(self, column: str) -> tuple[str, int] | None:
        """The field, and the name's rank: -1 if the user gave it, 0 for our own, and more for common ones."""
        if found := self._ranked.get(spelling(column)):
            return found
        if column.lower().startswith(self._prefixes):
            field, _, key = column.partition(".")
            return f"{field.lower()}.{key}", 0
        return None

    def fields(self, columns: Sequence[str]) -> dict[str, str]:
        """Where several columns could hold a field, the best-named one does."""
        matches = {column: found for column in columns if (found := self.match(column))}
        present = {field for field, _ in matches.values()}
        matches = {
            column: (field, rank)
            for column, (field, rank) in matches.items()
            if rank < 0 or present.isdisjoint(self._unless.get(spelling(column), ()))
        }
        best = {field: rank for field, rank in sorted(matches.values(), reverse=True)}
        return {column: field for column, (field, rank) in matches.items() if rank == best[field]}
