"""Rules as one file, in TOML or JSON, with the tables that the settings file has."""

import json
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli_w

from ..models.lists.rulebook import SECTIONS, RuleTables
from ..models.lists.scenarios import BadScenario, Table, as_json
from ..streams.config.settings import Settings
from ..streams.errors import OperatorError
from ..streams.state.atomic_write import atomic_write

MAX_FILE_BYTES = 16 * 2**20


@contextmanager
def wrong_in(path: Path) -> Iterator[None]:
    try:
        yield
    except BadScenario as error:
        raise OperatorError(f"{path} is wrong: {error}.") from None


def read_rules(path: Path) -> tuple[Table, RuleTables]:
    """Its `lists`, and its scenarios and experiments as JSON has them. Other settings are passed over."""
    with wrong_in(path):
        document = _parsed(_text(path))
        if unknown := [key for key in document if key not in Settings.model_fields]:
            raise BadScenario(f"it has `{unknown[0]}`, where `scenarios` or `experiments` is expected")
        if not document.keys() & {"lists", *SECTIONS}:
            raise BadScenario("it has no `scenarios` and no `experiments`")
        for key in ("lists", *SECTIONS):
            if not isinstance(document.setdefault(key, {}), dict):
                raise BadScenario(f"`{key}` must be a table, and not a list or a single value")
        return document["lists"], {
            section: {name: as_json(section, name, table) for name, table in document[section].items()}
            for section in SECTIONS
        }


def write_rules(path: Path, tables: RuleTables) -> None:
    if path.suffix.lower() == ".toml":
        text = tomli_w.dumps(_without_nulls(tables))
    elif path.suffix.lower() == ".json":
        text = json.dumps(tables, indent=2, ensure_ascii=False) + "\n"
    else:
        raise OperatorError(f"{path} must end in .toml or .json.")
    with atomic_write(path, "utf-8") as file:
        file.write(text)


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise BadScenario(f"it is over the limit of {MAX_FILE_BYTES:,} bytes")
        return content.decode("utf-8-sig")  # Windows editors add a byte-order mark
    except OSError as error:
        raise OperatorError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise OperatorError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _parsed(text: str) -> dict[str, Any]:
    is_json = text.lstrip().startswith("{")  # as no TOML document does
    try:
        return json.loads(text, object_pairs_hook=_each_key_once) if is_json else tomllib.loads(text)
    except ValueError as error:
        raise BadScenario(f"it cannot be read as {'JSON' if is_json else 'TOML'}: {error}") from None
    except RecursionError:
        raise BadScenario("it is nested too deeply") from None


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Otherwise the last of two scenarios with one name would silently win."""
    if twice := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise ValueError(f"the key {twice[0]!r} is given twice")
    return dict(pairs)


def _without_nulls(value: Any) -> Any:
    """TOML has no null, and a key that is left out means the same."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return [*map(_without_nulls, value)] if isinstance(value, list) else value
