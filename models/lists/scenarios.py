"""The scenarios in force, and the experiments that split viewers between them."""

import bisect
import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta
from xxhash import xxh3_64_intdigest

from ..reranking.scenario import DEFAULT, Scenario
from ..schema.fields import with_choices
from ..schema.interactions import FINISHED

_NAME = "[A-Za-z0-9_-]{1,64}"

ScenarioName = Annotated[str, Meta(pattern=f"^{_NAME}$")]
Section = Literal["scenarios", "experiments"]
Shares = dict[str, Annotated[float, Meta(ge=0, le=1e9)]]  # an experiment: each scenario's share of viewers
Table = Mapping[str, Any]

T = TypeVar("T")


class BadScenario(ValueError):
    """A scenario or an experiment is wrong. The message says which, and why."""


class Scenarios:
    """`base` is what every scenario starts from. What is wrong is left out, and named in `faults`.

    `lists` has the kinds of list that a row may name.
    """

    def __init__(
        self, base: Table, scenarios: Mapping[str, Table], experiments: Mapping[str, Table],
        lists: Collection[str] = (),
    ) -> None:  # fmt: skip
        shared = _whole(base, "lists", lists)
        self.faults: dict[str, str] = {}  # by path, such as `scenarios.kids`
        self._scenarios = {DEFAULT: shared}
        self._experiments: dict[str, tuple[list[Scenario], list[float]]] = {}
        # Of each experiment: in the order given, and adding up to 1.
        self.shares: dict[str, dict[str, float]] = {}
        for name, table in scenarios.items():
            with self._checking("scenarios", name) as path:
                scenario = _whole({**base, "filter": None, **table}, path, lists)
                scenario.name, scenario.clauses = name, shared.clauses + scenario.clauses
                self._scenarios[_checked_name(name, path)] = scenario
        for name, table in experiments.items():
            with self._checking("experiments", name) as path:
                self._add_experiment(_checked_name(name, path), _read(table, Shares, path), path)

    def __contains__(self, name: str) -> bool:
        return name in self._scenarios or name in self._experiments

    def is_experiment(self, name: str) -> bool:
        return name in self._experiments

    def names(self) -> list[str]:
        return sorted({*self._scenarios, *self._experiments})

    def reached_by(self, name: str) -> list[Scenario]:
        """The scenarios that a call with this name may get. An unknown name has none."""
        if name in self._experiments:
            return self._experiments[name][0]
        return [self._scenarios[name]] if name in self._scenarios else []

    def choose(self, name: str, user_id: str | None) -> Scenario:
        """The scenario itself or, for an experiment, this viewer's arm of it: always the same one."""
        if name not in self._experiments:
            return self._scenarios[name]
        arms, ends = self._experiments[name]
        return arms[bisect.bisect(ends, xxh3_64_intdigest(f"{name}/{user_id or ''}".encode()) / 2**64)]

    @contextmanager
    def _checking(self, section: Section, name: str) -> Iterator[str]:
        path = f"{section}.{name}"
        try:
            yield path
        except BadScenario as error:
            self.faults[path] = str(error)

    def _add_experiment(self, name: str, shares: dict[str, float], path: str) -> None:
        if name in self._scenarios and name != DEFAULT:
            raise BadScenario(f"{path} has the name of a scenario")
        # An experiment that has lost a scenario goes on with the others, so that its callers get lists.
        known = {arm: share for arm, share in shares.items() if arm in self._scenarios}
        if total := sum(known.values()):
            self.shares[name] = {arm: share / total for arm, share in known.items()}
            arms = sorted(arm for arm in known if known[arm])
            ends = list(itertools.accumulate(shares[arm] / total for arm in arms))
            self._experiments[name] = [self._scenarios[arm] for arm in arms], ends[:-1]
        if unknown := sorted(shares.keys() - self._scenarios.keys()):
            raise BadScenario(f"{path} names `{unknown[0]}`, which is not a scenario")
        if not total:
            raise BadScenario(f"{path} gives no scenario a share")


def as_json(section: Section, name: str, table: Table) -> dict[str, Any]:
    """The table with the keys that it was given, and values of the types that JSON should have."""
    kind = Scenario if section == "scenarios" else Shares
    return _only_given(msgspec.to_builtins(_read(table, kind, f"{section}.{name}")), table)


def _only_given(whole: Any, given: Any) -> Any:
    if isinstance(whole, dict):
        return {key: _only_given(whole[key], value) for key, value in given.items()}
    if isinstance(whole, list | tuple):
        return [_only_given(*pair) for pair in zip(whole, given, strict=True)]
    return int(whole) if isinstance(whole, float) and whole.is_integer() and abs(whole) < 2**53 else whole


def _whole(table: Table, path: str, lists: Collection[str]) -> Scenario:
    """With the checks that hold only once a scenario has been laid over `lists`."""
    scenario = _read(table, Scenario, path)
    until = scenario.continue_until
    if (scenario.continue_from or 0) >= (FINISHED if until is None else until):
        raise BadScenario(f"{path}: `continue_from` must be less than `continue_until`")
    for row in scenario.rows or ():
        if row.list and row.list not in lists:
            raise BadScenario(
                f"{path}: a row's `list` is {row.list!r}, which is not one of {', '.join(lists)}"
            )
    return scenario


def _checked_name(name: str, path: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise BadScenario(f"the name of {path} must be 1 to 64 letters, digits, `_` or `-`")
    return name


def _read(table: Any, kind: type[T] | Any, where: str) -> T:
    try:
        # TOML's dates become text. Not strict, because environment variables give numbers as text.
        return msgspec.convert(msgspec.to_builtins(table, enc_hook=dict), kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadScenario(f"{where}: {with_choices(error, kind)}") from None
