"""A scenario: a filter, the rules that the rule re-ranker applies, and the rows of a home page."""

import bisect
import math
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from ..index.filters import Clauses, Filter, clauses_of
from ..schema.fields import Id, Time, parse_time
from ..schema.languages import language_code

DEFAULT = "default"
WORLD = "*"  # in place of a territory
MAX_ROWS = 40
MAX_RULES = 1000  # of one sort in a scenario, and videos in a collection

RecommenderName = Literal["learned", "content", "collaborative", "cohort"]
Share = Annotated[float, Meta(ge=0, le=1)]
Title = Annotated[str, Meta(max_length=200, pattern=r"\S")]
Period = Literal["day", "week", "month"]
RowKind = Literal[
    "continue", "saved", "for_you", "because_you_watched", "trending", "new", "discover", "tag",
    "collection", "top", "list",
]  # fmt: skip

# The keys that only some kinds of row take.
_ROW_KEYS = {
    "video_ids": ("collection",),
    "list": ("list",),
    "period": ("top",),
    "territory": ("top",),
    "count": ("because_you_watched", "tag"),
}


class _Rule(Struct, forbid_unknown_fields=True, kw_only=True, dict=True):
    filter: Filter | None = None

    def __post_init__(self) -> None:
        self.clauses: Clauses = clauses_of(self.filter)

    def _needs_filter_or(self, other: str) -> None:
        if bool(self.clauses) == (getattr(self, other) is not None):
            raise ValueError(f"Expected either `{other}` or `filter`")


class _Dated(_Rule, kw_only=True):
    """It holds from `from` until just before `until`."""

    from_: Time | None = field(default=None, name="from")
    until: Time | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.begins = -math.inf if self.from_ is None else parse_time(self.from_, "from")[0]
        self.ends = math.inf if self.until is None else parse_time(self.until, "until")[0]
        if self.begins >= self.ends:
            raise ValueError("`from` must be before `until`")


D = TypeVar("D", bound=_Dated)


class Boost(_Dated):
    """Multiplies the scores of the videos that pass the filter."""

    factor: Annotated[float, Meta(gt=0, le=1e6)]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.clauses:
            raise ValueError("Expected a `filter`")


class Pin(_Dated):
    """Puts a video, or the best one that passes the filter, at a position counted from 1."""

    position: Annotated[int, Meta(ge=1)] = 1
    video_id: Id | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._needs_filter_or("video_id")


class Cap(_Rule):
    """At most `max` videos on a page for each tag, series or owner, or of those that pass the filter."""

    max: Annotated[int, Meta(ge=1)]
    per: Literal["tag", "series", "owner"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._needs_filter_or("per")


class PageRow(_Dated):
    """A row of a home page. `titles` has its title by language, and `title` serves all other viewers."""

    kind: RowKind
    title: Title | None = None
    titles: Annotated[dict[Title, Title], Meta(max_length=200)] | None = None
    name: Annotated[Title | None, Meta(description="What reports call the row.")] = None
    k: Annotated[int, Meta(ge=1, le=100, description="The most videos that the row has.")] | None = None
    video_ids: Annotated[tuple[Id, ...], Meta(min_length=1, max_length=MAX_RULES)] | None = None
    list: Annotated[Title | None, Meta(description="A kind of list, such as one that a package adds.")] = None
    period: Period | None = None
    territory: Annotated[Title | None, Meta(description="The viewer's by default; `*` for all.")] = None
    count: Annotated[int, Meta(ge=1, le=5, description="How many rows of this kind.")] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, kinds in _ROW_KEYS.items():
            if getattr(self, key) is not None and self.kind not in kinds:
                raise ValueError(f"Only a {' or '.join(kinds)} row takes `{key}`")
        if self.kind == "collection" and not (self.video_ids and self.title):
            raise ValueError("A collection needs a `title` and `video_ids`")
        if self.kind == "list" and not (self.list and self.title):
            raise ValueError("A list row needs a `title` and a `list`")
        self.title_by_language = {language_code(name): title for name, title in (self.titles or {}).items()}
        if None in self.title_by_language or len(self.title_by_language) < len(self.titles or ()):
            raise ValueError("`titles` must name each language once, and `fr-CA` and `French` are both `fr`")


class Scenario(_Rule):
    """Filters and rules, which callers name with `scenario`."""

    boosts: Annotated[tuple[Boost, ...], Meta(max_length=MAX_RULES)] = ()
    pins: Annotated[tuple[Pin, ...], Meta(max_length=MAX_RULES)] = ()
    caps: Annotated[tuple[Cap, ...], Meta(max_length=MAX_RULES)] = ()
    rows: Annotated[tuple[PageRow, ...], Meta(min_length=1, max_length=MAX_ROWS)] | None = None
    rewatch: bool = False
    recommender: RecommenderName = "learned"
    serendipity: Share = 0.0
    diversity: Share = 0.0
    continue_from: Share | None = None  # with None, a rule of seconds and shares decides
    continue_until: Share | None = None
    impression_factor: Annotated[float, Meta(gt=0, le=1)] = 0.5
    impression_days: Annotated[float, Meta(ge=0, le=1e9)] = 7.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.name = DEFAULT
        self.series_once = all(cap.per != "series" for cap in self.caps)
        dated = *self.boosts, *self.pins, *(self.rows or ())
        self._dates = sorted(
            {time for rule in dated for time in (rule.begins, rule.ends) if math.isfinite(time)}
        )
        self._in_force: tuple[int, Scenario] | None = None  # the latest answer of `at`, by its span of time

    def at(self, now: float) -> "tuple[Scenario, float]":
        """The scenario with only the rules that hold at this time, and when that next changes."""
        if not (dates := self._dates):
            return self, math.inf
        span = bisect.bisect(dates, now)
        if self._in_force is None or self._in_force[0] != span:
            then = replace(self, boosts=_holding(self.boosts, now), pins=_holding(self.pins, now))
            then.name, then.clauses, then.rows = (
                self.name,
                self.clauses,
                self.rows and _holding(self.rows, now),
            )
            self._in_force = span, then
        return self._in_force[1], dates[span] if span < len(dates) else math.inf


def _holding(rules: tuple[D, ...], now: float) -> tuple[D, ...]:
    return tuple(rule for rule in rules if rule.begins <= now < rule.ends)
