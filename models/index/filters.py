"""The flat clauses that filters come down to."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from msgspec import UNSET

from ..schema.fields import tag_spelling
from ..schema.filters import Filter, ValueTest
from ..schema.languages import language_code


class Clause(NamedTuple):
    field: str
    test: Literal["any", "all", "none", "min", "max"]
    values: tuple[str | float, ...] = ()
    bound: float = 0.0


Clauses = tuple[Clause, ...]


def attribute_value(value: str | bool | float) -> str | float:
    """One form for each value: `12`, `12.0` and a CSV file's `"12"` are equal, as are `US` and `us`."""
    text = tag_spelling(str(value))
    try:
        number = float(text)
    except ValueError:
        return text
    # Past 2**53 neighbouring integers, which are ids, would be the same float.
    return number if math.isfinite(number) and abs(number) < 2**53 else text


_SPELLINGS: dict[str, Callable[[Any], str | float]] = {
    "tags": tag_spelling,
    "topics": tag_spelling,
    "asset_type": tag_spelling,
    "language": lambda value: language_code(str(value)) or "",
    "series_id": str,
    "owner_id": str,
}


def clauses_of(written: Filter | None) -> Clauses:
    if written is None:
        return ()
    parts = {name: getattr(written, name) for name in written.__struct_fields__}
    parts |= {f"attributes.{name}": test for name, test in (parts.pop("attributes") or {}).items()}
    return tuple(
        clause for field, test in parts.items() if test is not UNSET for clause in _clauses(field, test)
    )


def any_of(field: str, values: list) -> Clause:
    return Clause(field, "any", _spelled(field, values))


def _clauses(field: str, test: Any) -> Iterator[Clause]:
    if not isinstance(test, ValueTest):
        yield any_of(field, test if isinstance(test, list) else [test])
        return
    for name in ("any", "all", "none"):
        if (values := getattr(test, name, UNSET)) is not UNSET:
            yield Clause(field, name, _spelled(field, values))
    for name in ("min", "max"):
        if isinstance(bound := getattr(test, name, UNSET), float | int):
            yield Clause(field, name, bound=bound)


def _spelled(field: str, values: list) -> tuple[str | float, ...]:
    return tuple(map(_SPELLINGS.get(field, attribute_value), values))
