"""The scenarios and experiments of the settings, and over them the versions that editors have published."""

from collections.abc import Mapping
from typing import Any, cast, get_args

import msgspec
from msgspec import Struct

from ..catalog import Catalog, Revision
from .home_rows import other_lists
from .scenarios import BadScenario, Scenarios, Section, Table, as_json

SECTIONS: tuple[Section, ...] = get_args(Section)
MAX_NAMES = 1000  # in each section
MAX_TABLE_BYTES = 256 * 1024

Edits = Mapping[tuple[Section, str], Table | None]  # None takes the editors' version away
RuleTables = dict[Section, dict[str, Table]]


class RuleVersion(Struct):
    """A scenario or an experiment at one time. Version 0 is the settings'. A deletion has no `rules`."""

    name: str
    version: int
    time: float | None
    note: str | None
    rules: dict[str, Any] | None


class Rulebook:
    """Raises `BadScenario` if the settings' own tables are wrong."""

    def __init__(
        self, base: Table, scenarios: Mapping[str, Table], experiments: Mapping[str, Table],
        catalog: Catalog | None = None,
    ) -> None:  # fmt: skip
        self._base, self._catalog = base, Catalog() if catalog is None else catalog
        if faults := Scenarios(base, scenarios, experiments, other_lists()).faults:
            raise BadScenario("; ".join(faults.values()))
        self._settings = {
            section: {name: as_json(section, name, table) for name, table in tables.items()}
            for section, tables in zip(SECTIONS, (scenarios, experiments), strict=True)
        }
        self._scenarios: Scenarios | None = None
        self._catalog.revision_listeners.append(self._outdate)

    @property
    def scenarios(self) -> Scenarios:
        """Read when first needed, since a process that starts up hears of many revisions."""
        if self._scenarios is None:
            self._scenarios = self._after({})
        return self._scenarios

    def current(self, section: Section, name: str) -> RuleVersion | None:
        latest = self._latest(section, name)
        return _version(name, latest) if latest and latest.table else self._in_settings(section, name)

    def all_current(self, section: Section) -> list[RuleVersion]:
        paths = (path.partition(".") for path in self._catalog.revisions)
        names = {*self._settings[section], *(name for first, _, name in paths if first == section)}
        return [found for name in sorted(names) if (found := self.current(section, name))]

    def tables(self, section: Section) -> dict[str, Table]:
        return {each.name: each.rules or {} for each in self.all_current(section)}

    def versions(self, section: Section, name: str) -> list[RuleVersion]:
        """Newest first, as far as they are kept."""
        found = [_version(name, each) for each in self._revisions(section, name)]
        return [*found, *filter(None, [self._in_settings(section, name)])]

    def draft(self, edits: Edits) -> Scenarios:
        """The rules as they would be. Raises `BadScenario` for a fault that the edits have, or cause."""
        after, edited = self._after(edits), {f"{section}.{name}" for section, name in edits}
        known = self.scenarios.faults
        if faults := [fault for path, fault in after.faults.items() if path in edited or path not in known]:
            raise BadScenario("; ".join(faults))
        return after

    def revise(self, edits: Edits, now: float, note: str | None = None) -> list[Revision]:
        """The checked revisions to publish. An edit that changes nothing needs none."""
        self.draft(edits)
        revisions = []
        for (section, name), table in edits.items():
            path, latest = f"{section}.{name}", self._latest(section, name)
            encoded = None if table is None else msgspec.json.encode(as_json(section, name, table))
            if encoded and len(encoded) > MAX_TABLE_BYTES:
                raise BadScenario(f"{path} has {len(encoded):,} bytes, and the limit is {MAX_TABLE_BYTES:,}")
            if encoded != (latest and latest.table):
                revisions.append(Revision(path, latest.number + 1 if latest else 1, now, note, encoded))
        return sorted(revisions, key=_turn)

    def edits_towards(self, wanted: RuleTables, *, prune: bool) -> Edits:
        """The edits that put these tables in force. With `prune`, the editors' other ones go."""
        edits: dict[tuple[Section, str], Table | None] = {}
        for section in SECTIONS:
            held, tables = self.tables(section), wanted.get(section, {})
            edits |= {(section, name): None for name in held if prune and name not in tables}
            for name, table in tables.items():
                # As JSON, since the order of an experiment's scenarios matters.
                if msgspec.json.encode(as_json(section, name, table)) != msgspec.json.encode(held.get(name)):
                    edits[section, name] = table
        return edits

    def _after(self, edits: Edits) -> Scenarios:
        tables = {section: self.tables(section) for section in SECTIONS}
        for (section, name), table in edits.items():
            if table is None and name not in self._settings[section]:
                tables[section].pop(name, None)
            elif name not in tables[section] and len(tables[section]) >= MAX_NAMES:
                raise BadScenario(f"There are {MAX_NAMES:,} {section}, which is the limit: delete some")
            else:
                tables[section][name] = self._settings[section][name] if table is None else table
        return Scenarios(self._base, tables["scenarios"], tables["experiments"], other_lists())

    def _outdate(self) -> None:
        self._scenarios = None

    def _in_settings(self, section: Section, name: str) -> RuleVersion | None:
        table = self._settings[section].get(name)
        return None if table is None else RuleVersion(name, 0, None, None, table)

    def _revisions(self, section: Section, name: str) -> list[Revision]:
        kept = self._catalog.revisions.get(f"{section}.{name}", {}).values()
        return sorted(kept, key=lambda each: -each.number)

    def _latest(self, section: Section, name: str) -> Revision | None:
        return next(iter(self._revisions(section, name)), None)


def _turn(revision: Revision) -> int:
    """Replicas take revisions one by one, and an experiment must never name a scenario that they lack."""
    if revision.path.startswith("experiments."):
        return 1
    return 0 if revision.table else 2


def _version(name: str, revision: Revision) -> RuleVersion:
    rules = cast(dict[str, Any] | None, revision.table and msgspec.json.decode(revision.table))
    return RuleVersion(name, revision.number, revision.time, revision.note, rules)
