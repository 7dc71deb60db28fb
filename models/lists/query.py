"""What a caller asks of a list, and what comes back."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ..reranking.scenario import RecommenderName, Share
from ..schema.fields import MAX_ID_LENGTH, Time, with_choices
from ..schema.filters import MAX_VALUES, Filter, LiveState
from ..schema.videos import Name
from .feed import Feed
from .scenarios import ScenarioName

MAX_K = 1000

T = TypeVar("T")
TextId = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)]
Words = Annotated[list[Annotated[Name, Meta(pattern=r"\S")]], Meta(max_length=MAX_VALUES)]
Territory = Annotated[str, Meta(min_length=1, max_length=256)]


class BadQuery(ValueError):
    """A question that cannot be answered as asked. The message names the parameter and the cause."""


def _about(description: str) -> Meta:
    return Meta(description=description)


class Query(Struct, forbid_unknown_fields=True):
    user_id: Annotated[TextId | None, _about("The viewer whom the list is for.")] = None
    k: Annotated[int, Meta(ge=1, le=MAX_K, description="How many videos a page has.")] = 10
    cursor: Annotated[str | None, _about("The previous page's `cursor`.")] = None
    tag: Annotated[Words, _about("Only videos with any of these tags, given or automatic.")] = []
    language: Annotated[Words, _about("Only videos in any of these languages.")] = []
    asset_type: Annotated[Words, _about("Only these: `video`, `clip`, `trailer`, `live` or `series`.")] = []
    after: Annotated[TextId | None, _about("The video that is ending, whose next episode comes first.")] = (
        None
    )
    exclude: Annotated[Collection[str], _about("Ids of videos to leave out.")] = ()
    filter: Annotated[Filter | None, _about("Only videos that pass this filter.")] = None
    territory: Annotated[Territory | None, _about("Where the viewer is, for licences by territory.")] = None
    scenario: Annotated[ScenarioName | None, _about("The name of a scenario or an experiment.")] = None
    now: Annotated[Time | None, _about("Answer as at this time. For admins.")] = None
    recommender: Annotated[RecommenderName | None, _about("Which recommender ranks the list.")] = None
    serendipity: Annotated[Share | None, _about("From 0 to 1: how far from the viewer's usual.")] = None
    diversity: Annotated[Share | None, _about("From 0 to 1: how unlike each other the videos are.")] = None


def make_query(*, exclude: Iterable[str | int] | None = None, **options: Any) -> Query:
    """A checked query from Python's keywords. Those that take several values also take one."""
    if isinstance(options.get("after"), int | np.integer):
        options["after"] = str(options["after"])
    for name in ("tag", "language", "asset_type"):
        if isinstance(options.get(name), str):
            options[name] = [options[name]]
    query = checked_options(options, Query)
    if exclude is not None:
        query.exclude = [str(exclude)] if isinstance(exclude, str | int) else list(map(str, exclude))
    return query


def checked_options(options: dict[str, Any], kind: type[T]) -> T:
    given = {name: _plain(value) for name, value in options.items() if value is not None}
    try:
        return msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        raise BadQuery(with_choices(error, kind)) from None


def _plain(value: Any) -> Any:
    """Notebooks hold numpy's numbers and pandas' times."""
    if isinstance(value, np.generic):
        return value.item()
    return value.isoformat() if isinstance(value, datetime) else value


class VideoDetails(Struct, gc=False):
    """What a card needs. Titles are in the viewer's language, where there is one in it."""

    title: str | None
    tags: tuple[str, ...]
    duration_s: float | None
    language: str | None
    series_id: str | None
    series_title: str | None
    season: int | float | None
    episode: int | float | None
    asset_type: str | None
    owner_id: str | None
    starts_at: float | None
    visual_tags: tuple[str, ...]
    previews: list[str]


class Item(Struct, gc=False, omit_defaults=True):
    """A video in a list. `reason` is ready to show; `kind`, `because_of` and `tags` say the same as data."""

    video_id: str
    score: float
    reason: str
    kind: str
    because_of: str | None = None  # a video's id
    tags: tuple[str, ...] = ()
    language: str | None = None
    position_s: float | None = None  # where to resume
    series_id: str | None = None
    series_title: str | None = None  # to show in place of the episode's
    missing_episodes: int = 0  # between the viewer's last episode and this one
    trailer_of: str | None = None
    live: LiveState | None = None
    saved_as: str | None = None  # in My list, the show's id if that is what was saved
    video: VideoDetails | None = None  # when `details` are asked for


class _Paged(list[T]):
    id: str | None = None  # from `Recommender`: the `recommendation_id` for the plays that come of it
    chances: Mapping[str, float] = {}  # likewise: as in `served`

    def __init__(self, members: list[T], feed: Feed | None) -> None:
        super().__init__(members)
        self.feed = feed

    @property
    def cursor(self) -> str | None:
        """Asks for the next page. None at the end."""
        return self.feed and self.feed.encode()


class Page(_Paged[Item]):
    """A page of a list, best first."""


class HomeRow(Struct, omit_defaults=True):
    """One row of a home page."""

    kind: str
    title: str
    items: list[Item]
    because_of: str | None = None
    tag: str | None = None
    territory: str | None = None  # whose viewers a `top` row counts
    name: str | None = None  # the same for every viewer and language, where an editor named or titled the row


class Home(_Paged[HomeRow]):
    """The rows of a home page. Any list takes its cursor, to go on without what the page showed."""
