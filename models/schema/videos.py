"""Upload records as producers send them, the checked videos that they become, and their analyses."""

from collections.abc import Iterable
from functools import lru_cache
from sys import intern
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from .embeddings import pack_embedding
from .fields import (
    BadRecord,
    Flag,
    Id,
    Language,
    OptionalId,
    Seconds,
    Time,
    convert_python,
    decode_record,
    optional_id,
    parse_time,
    tag_spelling,
)
from .languages import language_code

ACTIVE_VIDEOS = 1_000_000  # how many a process holds in memory, unless a setting says otherwise
MAX_TAGS = 500
MAX_EMBEDDING_WIDTH = 8192
MAX_PEOPLE = 1000  # in one role
MAX_LANGUAGES = 500

# The values of `asset_type` that change how a video is treated. Any other is an ordinary video.
CLIP, TRAILER, LIVE, SERIES = "clip", "trailer", "live", "series"
ASSET_TYPES = CLIP, TRAILER, LIVE, SERIES
ORDINARY = "video"  # what a filter calls the rest
# The values of a show's `order`.
SERIAL, LATEST = "serial", "latest"

Name = Annotated[str, Meta(max_length=256)]
Title = Annotated[str, Meta(max_length=2000)] | int | None
People = Name | Annotated[list[Name | None], Meta(max_length=MAX_PEOPLE)] | None
Finite = Annotated[float, Meta(ge=-1e30, le=1e30)]
Scalar = (
    Annotated[str, Meta(max_length=4096)] | bool | Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | Finite
)
Attribute = Scalar | Annotated[list[Scalar], Meta(max_length=1000)] | None
Ordinal = Annotated[float, Meta(ge=0, le=1e9)] | Annotated[str, Meta(pattern=r"^\s*\d{0,9}\s*$")] | None


class Window(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """When a video may be shown in one territory."""

    available_from: Time | None = None
    available_until: Time | None = None


class Upload(Struct, omit_defaults=True):
    """A video's whole metadata, or its deletion."""

    video_id: Id
    title: Title = None
    description: Annotated[str, Meta(max_length=100_000)] | None = None
    tags: Annotated[list[Name | int], Meta(max_length=MAX_TAGS)] | None = None
    duration_s: Seconds | None = None
    uri: Annotated[str, Meta(max_length=8192)] | None = None
    language: Language = None
    published_at: Time | None = None
    updated_at: Time | None = None
    series_id: OptionalId = None
    season: Ordinal = None
    episode: Ordinal = None
    owner_id: OptionalId = None
    available_from: Time | None = None
    available_until: Time | None = None
    territories: Annotated[dict[Name, Window], Meta(max_length=500)] | None = None
    attributes: Annotated[dict[Name, Attribute], Meta(max_length=200)] | None = None
    embedding: Annotated[list[Finite], Meta(max_length=MAX_EMBEDDING_WIDTH)] | None = None
    deleted: Flag = None
    asset_type: Name | int | None = None
    order: Name | int | None = None
    trailer_of: OptionalId = None
    people: Annotated[dict[Name, People], Meta(max_length=200)] | People = None  # names alone are the cast
    titles: Annotated[dict[Name, Title], Meta(max_length=MAX_LANGUAGES)] | None = None
    languages: Annotated[list[Language], Meta(max_length=MAX_LANGUAGES)] | Language = None
    starts_at: Time | None = None
    ends_at: Time | None = None


class Video(Struct, gc=False, omit_defaults=True):
    """Checked metadata. Times are Unix seconds, and languages are normalised codes."""

    video_id: str
    title: str | None = None
    description: str | None = None
    tags: tuple[str, ...] = ()
    duration_s: float | None = None
    uri: str | None = None
    language: str | None = None
    published_at: float | None = None
    updated_at: float = 0.0
    series_id: str | None = None
    season: int | float | None = None
    episode: int | float | None = None
    owner_id: str | None = None
    available_from: float | None = None
    available_until: float | None = None
    territories: dict[str, tuple[float | None, float | None]] | None = None
    attributes: dict[str, Any] | None = None
    embedding: bytes | None = None  # packed
    deleted: bool = False
    hidden: bool = False
    first_uploaded_at: float | None = None  # later uploads keep it, unless the video was deleted in between
    asset_type: str | None = None  # in lower case
    order: str | None = None
    trailer_of: str | None = None
    people: dict[str, tuple[str, ...]] | None = None  # by role, in lower case
    titles: dict[str, str] | None = None  # by language
    languages: tuple[str, ...] = ()  # that it can be watched in, beside `language`
    starts_at: float | None = None  # of a live event
    ends_at: float | None = None
    show: "Video | None" = None  # its series record. Only `Catalog.listed` sets it, and it is never stored.

    def __post_init__(self) -> None:
        # Episode 2 is an integer, and a recap may be episode 2.5.
        if self.season is not None and self.season % 1 == 0:
            self.season = int(self.season)
        if self.episode is not None and self.episode % 1 == 0:
            self.episode = int(self.episode)

    def title_in(self, language: str | None) -> str | None:
        return self.titles.get(language, self.title) if self.titles and language else self.title

    def share_texts(self) -> None:
        """Keep one copy of each text, and each set of attributes, that many videos have."""
        self.tags = tuple(map(intern, self.tags))
        self.language = self.language and intern(self.language)
        self.owner_id = self.owner_id and intern(self.owner_id)
        self.series_id = self.series_id and intern(self.series_id)
        self.asset_type = self.asset_type and intern(self.asset_type)
        if self.people:
            self.people = {intern(role): tuple(map(intern, names)) for role, names in self.people.items()}
        if self.attributes:
            self.attributes = _shared_attributes(msgspec.msgpack.encode(self.attributes))
        if self.first_uploaded_at == self.updated_at:
            self.first_uploaded_at = self.updated_at


@lru_cache(maxsize=1024)
def _shared_attributes(packed: bytes) -> dict[str, Any]:
    attributes = msgspec.msgpack.decode(packed).items()
    return {intern(name): intern(value) if type(value) is str else value for name, value in attributes}


class Analysis(Struct, gc=False, omit_defaults=True):
    """What an analyzer saw in a video's file, or why it could not."""

    uri: str
    encoder: str
    fingerprint: str = ""  # changes when the file behind the uri does
    error: str | None = None
    duration_s: float | None = None
    shots: int = 0
    shots_estimated: bool = False  # a long film is sampled
    cuts_s: tuple[float, ...] = ()
    previews_s: tuple[float, ...] = ()
    features: bytes = b""  # 41 float32
    embedding: bytes = b""  # packed


_decoder = msgspec.json.Decoder(Upload)


def decode_video(raw: bytes | msgspec.Raw | None, received: float) -> Video:
    """Check one JSON record. `received` is its `updated_at`, unless it states one."""
    return _checked(decode_record(_decoder, raw), received)


def convert_video(fields: Any, received: float) -> Video:
    return convert_python(fields, Upload, _checked, received)


def _checked(upload: Upload, received: float) -> Video:
    video_id = str(upload.video_id)
    updated_at = _time(upload.updated_at, "updated_at")
    updated_at = received if updated_at is None else updated_at
    if upload.deleted:
        return Video(video_id, updated_at=updated_at, deleted=True)
    tags: dict[str, str] = {}
    for tag in upload.tags or ():
        if spelling := tag_spelling(tag):
            tags.setdefault(spelling, str(tag).strip())
    if upload.embedding and not any(upload.embedding):
        raise BadRecord("`embedding` is all zeros: leave it out for a video that has none")
    asset_type = None if upload.asset_type is None else tag_spelling(upload.asset_type) or None
    starts_at, ends_at = _time(upload.starts_at, "starts_at"), _time(upload.ends_at, "ends_at")
    if starts_at is not None and ends_at is not None and ends_at < starts_at:
        raise BadRecord("`ends_at` is before `starts_at`")
    return Video(
        video_id=video_id,
        title=optional_id(upload.title),
        description=upload.description or None,
        tags=tuple(tags.values()),
        duration_s=upload.duration_s or None,
        uri=upload.uri or None,
        language=language_code(upload.language),
        published_at=_time(upload.published_at, "published_at"),
        updated_at=updated_at,
        series_id=optional_id(upload.series_id),
        season=_ordinal(upload.season),
        episode=_ordinal(upload.episode),
        owner_id=optional_id(upload.owner_id),
        available_from=_time(upload.available_from, "available_from"),
        available_until=_time(upload.available_until, "available_until"),
        territories={name.upper(): _window(each) for name, each in (upload.territories or {}).items()}
        or None,
        attributes={name: value for name, value in (upload.attributes or {}).items() if value is not None}
        or None,
        embedding=pack_embedding(upload.embedding) if upload.embedding else None,
        asset_type=asset_type,
        # On any other record, `order` is a field of the producer's own.
        order=show_order(upload.order) if asset_type == SERIES else None,
        trailer_of=optional_id(upload.trailer_of),
        people=_people(upload.people) if upload.people else None,
        titles=_titles(upload.titles) if upload.titles else None,
        languages=_languages(upload.languages) if upload.languages else (),
        starts_at=starts_at,
        ends_at=ends_at,
    )


def show_order(value: object) -> str | None:
    order = "" if value is None else str(value).strip().lower()
    if order not in ("", SERIAL, LATEST):
        raise BadRecord(f"`order` is {value!r}. Use `{SERIAL}` or `{LATEST}`, or leave it out")
    return order or None


def _people(given: dict[str, People] | People) -> dict[str, tuple[str, ...]] | None:
    people: dict[str, tuple[str, ...]] = {}
    for role, names in given.items() if isinstance(given, dict) else [("cast", given)]:
        role = tag_spelling(role)
        spaced = (" ".join(name.split()) for name in _listed(names) if name)
        if kept := tuple(dict.fromkeys((*people.get(role, ()), *filter(None, spaced)))):
            people[role] = kept
    return people or None


def _titles(given: dict[str, Title]) -> dict[str, str] | None:
    titles: dict[str, str] = {}
    for language in sorted(given, key=len):  # so `pt` wins over `pt-BR`
        if (code := language_code(language)) and (title := optional_id(given[language])):
            titles.setdefault(code, title)
    return titles or None


def _languages(given: list[str | None] | str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(language_code, _listed(given)))))


def _listed(given: list[str | None] | str | None) -> Iterable[str | None]:
    return given if isinstance(given, list) else [given]


def _time(value: str | float | None, field: str) -> float | None:
    return None if value is None or value == "" else parse_time(value, field)[0]


def _window(window: Window) -> tuple[float | None, float | None]:
    return _time(window.available_from, "available_from"), _time(window.available_until, "available_until")


def _ordinal(value: str | float | None) -> float | None:
    return None if value is None or not str(value).strip() else float(value)
