"""The reports: engagement by day, row and variant, and an experiment's verdict."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date, timedelta
from operator import add
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from .database import WHOLE_LIST
from .sequential_test import compare, is_uneven
from .summaries import ArmSummary, Total

Dimension = Literal["day", "list", "row", "scenario", "experiment"]
DIMENSIONS: tuple[Dimension, ...] = ("day", "list", "row", "scenario", "experiment")
EPOCH = date(1970, 1, 1)
AsOf = Annotated[
    float | None,
    Meta(description="When the figures were brought up to date. Null until a learner has done so."),
]

_NOTHING = (0,) * 7


class Engagement(Struct, omit_defaults=True):
    """What came of some lists. It has the fields that they were grouped by."""

    lists: Annotated[int, Meta(description="How often the list, or by row the row, was served.")]
    videos: Annotated[int, Meta(description="The videos in them.")]
    clicks: Annotated[int, Meta(description="Those of the videos that were clicked or played.")]
    plays: int
    completions: Annotated[int, Meta(description="The plays that reached 90% of the video.")]
    watch_s: float
    click_through: Annotated[float | None, Meta(description="The share of `lists` with a click or a play.")]
    completion: Annotated[float | None, Meta(description="`completions` over `plays`.")]
    day: date | None = None
    list: str | None = None
    row: str | None = None
    scenario: str | None = None
    experiment: str | None = None


class VariantReport(Struct):
    scenario: str
    share: Annotated[float, Meta(description="The share of viewers that it should get.")]
    viewers: Annotated[int, Meta(description="Those who were served a list, whether they played or not.")]
    lists: int
    plays: int
    watch_s_per_viewer: float
    outliers: Annotated[int, Meta(description="Viewers whose watch time `lift` counts only in part.")]
    lift: Annotated[float | None, Meta(description="In watch time, over the first variant: 0.1 is 10% more.")]
    interval: Annotated[
        tuple[float, float] | None,
        Meta(description="Holds the true lift at every look, with 95% confidence."),
    ]
    significant: Annotated[bool, Meta(description="Whether the interval leaves out 0.")]


class ExperimentReport(Struct):
    experiment: str
    variants: list[VariantReport]
    uneven_split: Annotated[bool, Meta(description="The numbers of viewers contradict the shares.")]
    warnings: list[str]
    since: Annotated[float | None, Meta(description="When the first list was served under these shares.")]
    as_of: AsOf


class Grouping:
    """Adds up the totals that have the `wanted` labels, in groups `by` some dimensions."""

    def __init__(self, by: Collection[Dimension], wanted: Mapping[Dimension, str]) -> None:
        self._by, self._wanted = [each for each in DIMENSIONS if each in by], wanted
        # A home page is one list however many of its rows were clicked, so whole lists have their own totals.
        self._rows = "row" in by or "row" in wanted
        self._groups: dict[tuple[date | str, ...], tuple[int, ...]] = {}
        self._overall = _NOTHING

    def add(self, day: int, totals: Iterable[Total]) -> None:
        dated = EPOCH + timedelta(day)
        for total in totals:
            if any(getattr(total, name) != label for name, label in self._wanted.items()):
                continue
            if "row" in self._wanted or total.row == WHOLE_LIST:
                self._overall = tuple(map(add, self._overall, total.figures))
            if self._rows != (total.row == WHOLE_LIST):
                key = tuple(dated if name == "day" else getattr(total, name) for name in self._by)
                self._groups[key] = tuple(map(add, self._groups.get(key, _NOTHING), total.figures))

    def __len__(self) -> int:
        return len(self._groups)

    def overall(self) -> Engagement:
        return _engagement(self._overall)

    def groups(self) -> list[Engagement]:
        return [
            _engagement(figures, **{name: label or None for name, label in zip(self._by, key, strict=True)})
            for key, figures in sorted(self._groups.items())
        ]


def experiment_report(
    name: str, shares: Mapping[str, float], arms: Mapping[str, ArmSummary], as_of: float | None
) -> ExperimentReport:
    """The first scenario with a share is the baseline."""
    shares = {scenario: share for scenario, share in shares.items() if share}
    summaries = [arms.get(scenario) or ArmSummary() for scenario in shares]
    variants = [
        VariantReport(
            scenario,
            share,
            arm.moments.viewers,
            arm.lists,
            arm.moments.plays,
            arm.watch_ms / 1000 / max(arm.moments.viewers, 1),
            arm.moments.outliers,
            *comparison,
        )
        for (scenario, share), arm, comparison in zip(
            shares.items(), summaries, compare([arm.moments for arm in summaries]), strict=True
        )
    ]
    warnings = [] if as_of else ["No learner has given any figures yet. `nextreel status` says if one runs."]
    if uneven := is_uneven([each.viewers for each in variants], list(shares.values())):
        viewers = sum(each.viewers for each in variants)
        found = ", ".join(
            f"{each.scenario} has {each.viewers / viewers:.1%} and should have {each.share:.1%}"
            for each in variants
        )
        warnings.append(
            f"The split of viewers is uneven: {found}. Some of a variant's viewers may be missing, so do not "
            "trust the result. Check that your servers ask for the experiment in the same way for everyone."
        )
    if (sample := max(arm.sample for arm in summaries)) > 1:
        warnings.append(f"To save memory, the figures are those of a random one in {sample} of the viewers.")
    since = min((arm.began for arm in summaries if arm.began), default=None)
    return ExperimentReport(name, variants, uneven, warnings, since, as_of)


def _engagement(figures: tuple[int, ...], **labels: Any) -> Engagement:
    lists, videos, clicked_lists, clicks, plays, completions, watch_ms = figures
    shares = clicked_lists / lists if lists else None, completions / plays if plays else None
    return Engagement(lists, videos, clicks, plays, completions, watch_ms / 1000, *shares, **labels)
