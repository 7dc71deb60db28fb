"""The settings' scenarios, and the experiments that split viewers between them."""

import bisect
import itertools
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta
from xxhash import xxh3_64_intdigest

from ..reranking.scenario import DEFAULT, Scenario
from ..schema.fields import with_choices

ScenarioName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
Table = Mapping[str, Any]

T = TypeVar("T")


class BadScenario(ValueError):
    """A table of the settings is wrong. The message says which, and why."""


class Scenarios:
    """The settings' tables `lists` (what every scenario starts from), `scenarios` and `experiments`."""

    def __init__(self, base: Table, scenarios: Mapping[str, Table], experiments: Mapping[str, Table]) -> None:
        shared = _read(base, Scenario, "lists")
        self._scenarios = {DEFAULT: shared}
        for name, table in scenarios.items():
            scenario = _read({**base, "filter": None, **table}, Scenario, f"scenarios.{name}")
            scenario.name = _read(name, ScenarioName, f"the name of scenarios.{name}")
            scenario.clauses = shared.clauses + scenario.clauses
            self._scenarios[name] = scenario

        self._experiments: dict[str, tuple[list[Scenario], list[float]]] = {}
        self.shares: dict[
            str, dict[str, float]
        ] = {}  # of each experiment, in the order given, adding up to 1
        for name, table in experiments.items():
            where = f"experiments.{name}"
            _read(name, ScenarioName, f"the name of {where}")
            shares = _read(table, dict[str, Annotated[float, Meta(ge=0, le=1e9)]], where)
            if name in self._scenarios and name != DEFAULT:
                raise BadScenario(f"{where} has the name of a scenario")
            if unknown := sorted(shares.keys() - self._scenarios.keys()):
                raise BadScenario(f"{where} names `{unknown[0]}`, which is not a scenario")
            if not (total := sum(shares.values())):
                raise BadScenario(f"{where} gives no scenario a share")
            self.shares[name] = {arm: share / total for arm, share in shares.items()}
            arms = sorted(arm for arm in shares if shares[arm])
            ends = list(itertools.accumulate(shares[arm] / total for arm in arms))
            self._experiments[name] = [self._scenarios[arm] for arm in arms], ends[:-1]

    def __contains__(self, name: str) -> bool:
        return name in self._scenarios or name in self._experiments

    def is_experiment(self, name: str) -> bool:
        return name in self._experiments

    def names(self) -> list[str]:
        return sorted({*self._scenarios, *self._experiments})

    def choose(self, name: str, user_id: str | None) -> Scenario:
        """The scenario itself or, for an experiment, this viewer's arm of it: always the same one."""
        if name not in self._experiments:
            return self._scenarios[name]
        arms, ends = self._experiments[name]
        return arms[bisect.bisect(ends, xxh3_64_intdigest(f"{name}/{user_id or ''}".encode()) / 2**64)]


def _read(table: Any, kind: type[T] | Any, where: str) -> T:
    try:
        # Not strict, because environment variables give numbers as text.
        return msgspec.convert(table, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadScenario(f"{where}: {with_choices(error, kind)}") from None
