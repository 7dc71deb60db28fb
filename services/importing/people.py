"""The columns of a catalogue that name people: the cast, the directors, the crew."""

import re
from collections.abc import Sequence
from typing import Any

from ...models.schema.videos import MAX_PEOPLE
from . import cells
from .columns import Names

_CAST = ("actors", "actor", "stars", "starring", "castmembers", "maincast", "actornames")
_OTHER_ROLES = ("writer", "creator", "producer", "composer", "host", "presenter", "narrator")
_NUMBERED = range(1, 6)  # as in `Star1` and `actor_2_name`

# A field `people.ROLE#N` is one of several columns for that role.
PEOPLE_NAMES: Names = {
    "people": (),
    "people.crew": ("crew",),
    "people.cast": ("cast", *_CAST),
    **{f"people.cast#{n}": (f"star{n}", f"actor{n}", f"actor{n}name", f"cast{n}") for n in _NUMBERED},
    "people.director": ("director", "directors", "directorname", "directornames", "directedby"),
    **{f"people.{role}": (role, f"{role}s", f"{role}name", f"{role}names") for role in _OTHER_ROLES},
}

_SUFFIX = re.compile(r"(?:jr|sr|ii|iii|iv)\.?", re.IGNORECASE)
_REMARK = re.compile(r"\s*\([^()]*\)")  # as in "Joss Whedon (screenplay, story)"
_ROLE_KEYS = ("job", "type", "role")  # Jellyfin's `Role` is the character, so its `Type` comes first
_ROLES = {"actor": "cast", "gueststar": "cast", "screenplay": "writer"}


class PeopleColumn:
    """Reads a cell as names by role. `role` is for those whose cell states none."""

    def __init__(self, role: str, sample: Sequence[Any]) -> None:
        self._role = role
        texts = [_REMARK.sub("", text) for text in sample if type(text) is str and text[:1] not in "[{"]
        marked = any("|" in text or ";" in text for text in texts)
        self._separators = "|;" if marked or _surname_first(texts) else "|;,"

    def __call__(self, value: Any) -> dict[str, list[Any]]:
        if type(value) is str and value.startswith(("[{", '{"', "{'")) and ":" in value:
            value = cells.structure(value)
        people: dict[str, list[Any]] = {}
        if type(value) is dict:
            parts = [(str(role), names) for role, names in value.items()]
        elif type(value) is list:  # Parquet gives a map as pairs
            parts = [each if type(each) is tuple else (self._role_of(each), [each]) for each in value]
        else:
            parts = [(self._role, value)]
        for role, names in parts:
            people.setdefault(role or "cast", []).extend(self._names(names) if names else ())
        return {role: names[:MAX_PEOPLE] for role, names in people.items() if names}

    def _role_of(self, person: Any) -> str:
        if type(person) is not dict or self._role not in ("", "crew"):
            return self._role
        stated = {str(key).lower(): each for key, each in person.items() if type(each) is str and each}
        role = next((stated[key].lower() for key in _ROLE_KEYS if key in stated), self._role)
        return _ROLES.get(role, role)

    def _names(self, value: Any) -> list[str]:
        if type(value) is str and not (value := _REMARK.sub("", value).strip()):
            return []
        names: list[str] = []
        for name in map(str, cells.items(value, self._separators)):
            if names and _SUFFIX.fullmatch(name):
                names[-1] += f", {name}"
            elif not cells.is_placeholder(name):
                names.append(name)
        return names


def _surname_first(texts: Sequence[str]) -> bool:
    """Whether a column's commas are those of "Hanks, Tom": never two in a cell, and mostly after one word."""
    parted = [text.split(",") for text in texts if "," in text]
    single = sum(len(parts[0].split()) == 1 for parts in parted)
    return all(len(parts) == 2 for parts in parted) and 2 * single > len(parted)
