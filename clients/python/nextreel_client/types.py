"""Written by clients/generate.py from the OpenAPI document. Do not edit."""
# ruff: noqa

from __future__ import annotations
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict


class Rejection(TypedDict):
    index: int
    reason: str


class Choice(TypedDict):
    """The video has any, all or none of these values."""

    any: NotRequired[list[str | bool | int | float]]
    all: NotRequired[list[str | bool | int | float]]
    none: NotRequired[list[str | bool | int | float]]


class Range(TypedDict):
    """Both ends are included."""

    min: NotRequired[float]
    max: NotRequired[float]


class AttributeTest(TypedDict):
    """A choice of values, a range of numbers, or both."""

    any: NotRequired[list[str | bool | int | float]]
    all: NotRequired[list[str | bool | int | float]]
    none: NotRequired[list[str | bool | int | float]]
    min: NotRequired[float]
    max: NotRequired[float]


class VideoDetails(TypedDict):
    """What a card needs. Titles are in the viewer's language, where there is one in it."""

    title: str | None
    tags: list[str]
    duration_s: float | None
    language: str | None
    series_id: str | None
    series_title: str | None
    season: int | float | None
    episode: int | float | None
    asset_type: str | None
    owner_id: str | None
    starts_at: float | None
    visual_tags: list[str]
    previews: list[str]


class RuleVersion(TypedDict):
    """A scenario or an experiment at one time. Version 0 is the settings'. A deletion has no `rules`."""

    name: str
    version: int
    time: float | None
    note: str | None
    rules: dict[str, Any] | None


class Published(TypedDict):
    """`version` is the one now in force: 0 if that is the settings', or if there is none."""

    version: int
    warnings: list[str]


class TagCount(TypedDict):
    tag: str
    videos: int


class Playback(TypedDict):
    """
    One report from a player. It needs a `user_id` or an `anonymous_id`, and a `type` or `watched`.

    All but `settings`, `sign_in` and `sign_out` need a `video_id`.
    """

    video_id: NotRequired[str | int | None]
    user_id: NotRequired[str | int | None]
    anonymous_id: NotRequired[str | int | None]
    type: NotRequired[
        Literal[
            "click",
            "dislike",
            "end",
            "impression",
            "like",
            "not_interested",
            "pause",
            "progress",
            "save",
            "seek",
            "settings",
            "sign_in",
            "sign_out",
            "start",
            "unrate",
            "unsave",
        ]
        | None
    ]
    position_s: NotRequired[float | None]
    watched: NotRequired[float | None]
    timestamp: NotRequired[str | float | None]
    session_id: NotRequired[str | int | None]
    duration_s: NotRequired[float | None]
    liked: NotRequired[bool | float | None]
    disliked: NotRequired[bool | float | None]
    audio_language: NotRequired[str | None]
    subtitle_language: NotRequired[str | None]
    recommendation_id: NotRequired[str | int | None]
    undated: NotRequired[bool]
    scope: NotRequired[str | None]
    live: NotRequired[bool | float | None]


class Receipt(TypedDict):
    accepted: int
    rejected: list[Rejection]


class Window(TypedDict):
    """When a video may be shown in one territory."""

    available_from: NotRequired[str | float | None]
    available_until: NotRequired[str | float | None]


class TerritoryWindow(TypedDict):
    available_from: float | None
    available_until: float | None


class AnalysisReport(TypedDict):
    state: Literal["done", "failed", "none", "pending"]
    error: str | None
    will_retry: NotRequired[bool]
    encoder: NotRequired[str | None]
    duration_s: NotRequired[float | None]
    shots: NotRequired[int | None]
    shots_estimated: NotRequired[bool | None]
    cuts_s: NotRequired[list[float] | None]
    previews_s: NotRequired[list[float] | None]
    features: NotRequired[dict[str, float] | None]


class VideoChanges(TypedDict):
    title: NotRequired[str | int | None]
    description: NotRequired[str | None]
    tags: NotRequired[list[str | int] | None]
    duration_s: NotRequired[float | None]
    uri: NotRequired[str | None]
    language: NotRequired[str | None]
    published_at: NotRequired[str | float | None]
    series_id: NotRequired[str | int | None]
    season: NotRequired[float | str | None]
    episode: NotRequired[float | str | None]
    owner_id: NotRequired[str | int | None]
    available_from: NotRequired[str | float | None]
    available_until: NotRequired[str | float | None]
    territories: NotRequired[dict[str, Window] | None]
    attributes: NotRequired[
        dict[str, str | bool | int | float | list[str | bool | int | float] | None] | None
    ]
    embedding: NotRequired[list[float] | None]
    asset_type: NotRequired[str | int | None]
    order: NotRequired[str | int | None]
    trailer_of: NotRequired[str | int | None]
    people: NotRequired[dict[str, str | list[str | None] | None] | str | list[str | None] | None]
    titles: NotRequired[dict[str, str | int | None] | None]
    languages: NotRequired[list[str | None] | str | None]
    starts_at: NotRequired[str | float | None]
    ends_at: NotRequired[str | float | None]
    hidden: NotRequired[bool]


class Accepted(TypedDict):
    """The change is in Kafka, and lookups will soon reflect it."""

    accepted: NotRequired[int]


class VideoIds(TypedDict):
    video_ids: list[str | int]


class Watched(TypedDict):
    video_id: str
    watched: float
    rating: float
    position_s: float
    timestamp: float
    liked: bool
    disliked: bool
    watched_s: NotRequired[float | None]


class Declined(TypedDict):
    video_id: str
    scope: Literal["owner", "series", "video"]
    timestamp: float


class HistoryEntry(TypedDict):
    """Beyond the latest 100 videos, times are kept only of resume points and of places in shows."""

    video_id: str
    watched: float | None
    rating: float
    finished: bool
    liked: bool
    disliked: bool
    position_s: NotRequired[float]
    watched_s: NotRequired[float | None]
    timestamp: NotRequired[float | None]
    title: NotRequired[str | None]
    series_title: NotRequired[str | None]


class Older(TypedDict):
    """What stays of a play before the latest ones. Its id is known while the video is in the catalogue."""

    video_id: str | None
    finished: bool
    disliked: bool
    liked: NotRequired[bool]
    watched: NotRequired[float | None]


class Device(TypedDict):
    anonymous_id: str | int


class Alive(TypedDict):
    status: NotRequired[Literal["ok"]]


class RankerState(TypedDict):
    learned: bool
    since: float | None
    frozen: bool


class IssuedToken(TypedDict):
    token: str
    expires_at: int


class ImportOutcome(TypedDict):
    """Each is named by its path, such as `scenarios.kids`."""

    changed: list[str]
    deleted: list[str]
    warnings: list[str]


class Engagement(TypedDict):
    """What came of some lists. It has the fields that they were grouped by."""

    lists: int
    videos: int
    clicks: int
    plays: int
    completions: int
    watch_s: float
    click_through: float | None
    completion: float | None
    day: NotRequired[str | None]
    list: NotRequired[str | None]
    row: NotRequired[str | None]
    scenario: NotRequired[str | None]
    experiment: NotRequired[str | None]


class VariantReport(TypedDict):
    scenario: str
    share: float
    viewers: int
    lists: int
    plays: int
    watch_s_per_viewer: float
    outliers: int
    lift: float | None
    interval: tuple[float, float] | None
    significant: bool


class AudienceMember(TypedDict):
    user_id: str
    score: float


class ExportRequest(TypedDict):
    user_ids: NotRequired[list[str] | None]
    cursor: NotRequired[str | None]
    k: NotRequired[int]
    scenario: NotRequired[str | None]
    territory: NotRequired[str | None]


class ExportedVideo(TypedDict):
    video_id: str
    title: str | None
    reason: str
    score: float


ListScenariosAnswer: TypeAlias = list[RuleVersion]


class PutScenarioQuery(TypedDict):
    note: NotRequired[str]


class DeleteScenarioQuery(TypedDict):
    note: NotRequired[str]


ScenarioVersionsAnswer: TypeAlias = list[RuleVersion]


class RollBackScenarioQuery(TypedDict):
    note: NotRequired[str]
    to: NotRequired[int]


ListExperimentsAnswer: TypeAlias = list[RuleVersion]


GetExperimentAnswer: TypeAlias = dict[str, float]


PutExperimentBody: TypeAlias = dict[str, float]


class PutExperimentQuery(TypedDict):
    note: NotRequired[str]


class DeleteExperimentQuery(TypedDict):
    note: NotRequired[str]


ExperimentVersionsAnswer: TypeAlias = list[RuleVersion]


class RollBackExperimentQuery(TypedDict):
    note: NotRequired[str]
    to: NotRequired[int]


class CommonTagsQuery(TypedDict):
    user_id: NotRequired[str]
    k: NotRequired[int]
    territory: NotRequired[str]
    scenario: NotRequired[str]


PostEventsBody: TypeAlias = list[Playback] | Playback


DurationsAnswer: TypeAlias = dict[str, float | None]


class StatusQuery(TypedDict):
    mark: NotRequired[str]
    passive: NotRequired[bool]


ProblemsAnswer: TypeAlias = list[str]


DismissLossesAnswer: TypeAlias = list[str]


ListSchemasAnswer: TypeAlias = dict[str, str]


class GetSchemaAnswer(TypedDict):
    pass


class ImportRulesQuery(TypedDict):
    note: NotRequired[str]
    prune: NotRequired[bool]
    dry_run: NotRequired[bool]


class EngagementQuery(TypedDict):
    by: NotRequired[str]
    since: NotRequired[str]
    until: NotRequired[str]
    list: NotRequired[str]
    row: NotRequired[str]
    scenario: NotRequired[str]
    experiment: NotRequired[str]


class AudienceQuery(TypedDict):
    k: NotRequired[int]
    scenario: NotRequired[str]
    territory: NotRequired[str]
    now: NotRequired[str | float]


class Refusal(TypedDict):
    status_code: int
    detail: str
    rejected: NotRequired[list[Rejection] | None]


class Filter(TypedDict):
    """A video must pass every part. A bare value or list stands for `any`."""

    tags: NotRequired[str | bool | int | float | list[str | bool | int | float] | Choice]
    topics: NotRequired[str | bool | int | float | list[str | bool | int | float] | Choice]
    language: NotRequired[str | bool | int | float | list[str | bool | int | float] | Choice]
    series_id: NotRequired[str | bool | int | float | list[str | bool | int | float] | Choice]
    owner_id: NotRequired[str | bool | int | float | list[str | bool | int | float] | Choice]
    asset_type: NotRequired[str | bool | int | float | list[str | bool | int | float] | Choice]
    live: NotRequired[Literal["live", "replay", "upcoming"] | list[Literal["live", "replay", "upcoming"]]]
    duration_s: NotRequired[Range]
    age_days: NotRequired[Range]
    attributes: NotRequired[
        dict[str, str | bool | int | float | list[str | bool | int | float] | AttributeTest]
    ]


class Item(TypedDict):
    """A video in a list. `reason` is ready to show; `kind`, `because_of` and `tags` say the same as data."""

    video_id: str
    score: float
    reason: str
    kind: str
    because_of: NotRequired[str | None]
    tags: NotRequired[list[str]]
    language: NotRequired[str | None]
    position_s: NotRequired[float | None]
    series_id: NotRequired[str | None]
    series_title: NotRequired[str | None]
    missing_episodes: NotRequired[int]
    trailer_of: NotRequired[str | None]
    live: NotRequired[Literal["live", "replay", "upcoming"] | None]
    saved_as: NotRequired[str | None]
    video: NotRequired[VideoDetails | None]


Boost = TypedDict(
    "Boost",
    {
        "factor": float,
        "filter": NotRequired[Filter | None],
        "from": NotRequired[str | float | None],
        "until": NotRequired[str | float | None],
    },
)


Pin = TypedDict(
    "Pin",
    {
        "position": NotRequired[int],
        "video_id": NotRequired[str | int | None],
        "filter": NotRequired[Filter | None],
        "from": NotRequired[str | float | None],
        "until": NotRequired[str | float | None],
    },
)


class Cap(TypedDict):
    """At most `max` videos on a page for each tag, series or owner, or of those that pass the filter."""

    max: int
    per: NotRequired[Literal["owner", "series", "tag"] | None]
    filter: NotRequired[Filter | None]


PageRow = TypedDict(
    "PageRow",
    {
        "kind": Literal[
            "because_you_watched",
            "collection",
            "continue",
            "discover",
            "for_you",
            "list",
            "new",
            "saved",
            "tag",
            "top",
            "trending",
        ],
        "title": NotRequired[str | None],
        "titles": NotRequired[dict[str, str] | None],
        "name": NotRequired[str | None],
        "k": NotRequired[int | None],
        "video_ids": NotRequired[list[str | int] | None],
        "list": NotRequired[str | None],
        "period": NotRequired[Literal["day", "month", "week"] | None],
        "territory": NotRequired[str | None],
        "count": NotRequired[int | None],
        "filter": NotRequired[Filter | None],
        "from": NotRequired[str | float | None],
        "until": NotRequired[str | float | None],
    },
)


class HomeRow(TypedDict):
    """One row of a home page."""

    kind: str
    title: str
    items: list[Item]
    because_of: NotRequired[str | None]
    tag: NotRequired[str | None]
    territory: NotRequired[str | None]
    name: NotRequired[str | None]


class TagCounts(TypedDict):
    items: list[TagCount]


class RankRequest(TypedDict):
    video_ids: list[str | int]
    user_id: NotRequired[str | int | None]
    k: NotRequired[int]
    filter: NotRequired[Filter | None]
    territory: NotRequired[str | None]
    scenario: NotRequired[str | None]
    now: NotRequired[str | float | None]
    details: NotRequired[bool]


class ListWithSignals(TypedDict):
    items: list[Item]
    signals: dict[str, list[float | None]]


class Upload(TypedDict):
    """A video's whole metadata, or its deletion."""

    video_id: str | int
    title: NotRequired[str | int | None]
    description: NotRequired[str | None]
    tags: NotRequired[list[str | int] | None]
    duration_s: NotRequired[float | None]
    uri: NotRequired[str | None]
    language: NotRequired[str | None]
    published_at: NotRequired[str | float | None]
    updated_at: NotRequired[str | float | None]
    series_id: NotRequired[str | int | None]
    season: NotRequired[float | str | None]
    episode: NotRequired[float | str | None]
    owner_id: NotRequired[str | int | None]
    available_from: NotRequired[str | float | None]
    available_until: NotRequired[str | float | None]
    territories: NotRequired[dict[str, Window] | None]
    attributes: NotRequired[
        dict[str, str | bool | int | float | list[str | bool | int | float] | None] | None
    ]
    embedding: NotRequired[list[float] | None]
    deleted: NotRequired[bool | float | None]
    asset_type: NotRequired[str | int | None]
    order: NotRequired[str | int | None]
    trailer_of: NotRequired[str | int | None]
    people: NotRequired[dict[str, str | list[str | None] | None] | str | list[str | None] | None]
    titles: NotRequired[dict[str, str | int | None] | None]
    languages: NotRequired[list[str | None] | str | None]
    starts_at: NotRequired[str | float | None]
    ends_at: NotRequired[str | float | None]


class VideoReport(TypedDict):
    """
    Times are Unix seconds. `tags` are the platform's, and `visual_tags` are automatic.

    The fields of an upload are the video's own, without what it inherits from its show.
    """

    video_id: str
    title: str | None
    description: str | None
    tags: list[str]
    duration_s: float | None
    uri: str | None
    language: str | None
    published_at: float | None
    updated_at: float
    first_uploaded_at: float
    series_id: str | None
    season: int | float | None
    episode: int | float | None
    owner_id: str | None
    available_from: float | None
    available_until: float | None
    territories: dict[str, TerritoryWindow] | None
    attributes: dict[str, Any] | None
    asset_type: str | None
    order: str | None
    trailer_of: str | None
    people: dict[str, list[str]] | None
    titles: dict[str, str] | None
    languages: list[str]
    starts_at: float | None
    ends_at: float | None
    hidden: bool
    series_title: str | None
    live: Literal["live", "replay", "upcoming"] | None
    unavailable: Literal["expired", "hidden", "not_yet"] | None
    plays: int
    visual_tags: list[str]
    analysis: AnalysisReport
    previews: list[str]


class ViewerProfile(TypedDict):
    user_id: str
    history: list[Watched]
    tags: dict[str, float]
    language: str | None
    interests: list[str]
    territory: str | None
    filter: Filter | None
    saved: list[str]
    not_interested: list[Declined]


class SettingsChange(TypedDict):
    """A field that is left out stays as it is, and null clears it."""

    interests: NotRequired[list[str | int] | None]
    language: NotRequired[str | None]
    territory: NotRequired[str | None]
    filter: NotRequired[str | Filter | None]


class HistoryPage(TypedDict):
    items: list[HistoryEntry]
    cursor: str | None
    total: int


class ViewerExport(TypedDict):
    user_id: str
    history: list[Watched]
    tags: dict[str, float]
    language: str | None
    interests: list[str]
    territory: str | None
    filter: Filter | None
    saved: list[str]
    not_interested: list[Declined]
    merged_ids: list[str]
    older: list[Older]
    impressions: dict[str, list[float]]
    plays: list[dict[str, Any]]
    choices: dict[str, list[tuple[str, float]]]


class StatusReport(TypedDict):
    """`lag` is 0 only when lookups reflect every record sent before the call, analyses included."""

    mark: str
    reached: NotRequired[bool]
    awaits: NotRequired[str | None]
    lag: NotRequired[int]
    lag_by_stage: NotRequired[dict[str, int]]
    analyses_pending: NotRequired[int]
    videos: NotRequired[int]
    rejected: NotRequired[int]
    in_progress: NotRequired[list[str]]
    kafka_brokers: NotRequired[str]
    ranker: NotRequired[RankerState]
    learner: NotRequired[dict[str, float] | None]


class Grant(TypedDict):
    """What a token allows: to act as this viewer, under this filter, scenario and territory."""

    user_id: str | int
    filter: NotRequired[Filter | None]
    scenario: NotRequired[str | None]
    territory: NotRequired[str | None]
    ttl_s: NotRequired[int]


class Preview(TypedDict):
    """A list other than the home page is one row."""

    scenario: str
    personal: bool
    rows: list[HomeRow]
    warnings: list[str]


class EngagementReport(TypedDict):
    since: str
    until: str
    total: Engagement
    groups: list[Engagement]
    as_of: float | None


class ExperimentReport(TypedDict):
    experiment: str
    variants: list[VariantReport]
    uneven_split: bool
    warnings: list[str]
    since: float | None
    as_of: float | None


class VideoAudience(TypedDict):
    items: list[AudienceMember]


class ExportedList(TypedDict):
    user_id: str
    recommendation_id: str
    items: list[ExportedVideo]


class RecommendationsQuery(TypedDict):
    k: NotRequired[int]
    cursor: NotRequired[str]
    tag: NotRequired[list[str]]
    language: NotRequired[list[str]]
    asset_type: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    filter: NotRequired[Filter]
    territory: NotRequired[str]
    scenario: NotRequired[str]
    now: NotRequired[str | float]
    recommender: NotRequired[Literal["cohort", "collaborative", "content", "learned"]]
    serendipity: NotRequired[float]
    diversity: NotRequired[float]
    details: NotRequired[bool]


class NextQuery(TypedDict):
    k: NotRequired[int]
    cursor: NotRequired[str]
    tag: NotRequired[list[str]]
    language: NotRequired[list[str]]
    asset_type: NotRequired[list[str]]
    after: NotRequired[str]
    exclude: NotRequired[list[str]]
    filter: NotRequired[Filter]
    territory: NotRequired[str]
    scenario: NotRequired[str]
    now: NotRequired[str | float]
    recommender: NotRequired[Literal["cohort", "collaborative", "content", "learned"]]
    serendipity: NotRequired[float]
    diversity: NotRequired[float]
    details: NotRequired[bool]


class DiscoverQuery(TypedDict):
    k: NotRequired[int]
    cursor: NotRequired[str]
    tag: NotRequired[list[str]]
    language: NotRequired[list[str]]
    asset_type: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    filter: NotRequired[Filter]
    territory: NotRequired[str]
    scenario: NotRequired[str]
    now: NotRequired[str | float]
    details: NotRequired[bool]


class ContinueWatchingQuery(TypedDict):
    k: NotRequired[int]
    cursor: NotRequired[str]
    tag: NotRequired[list[str]]
    language: NotRequired[list[str]]
    asset_type: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    filter: NotRequired[Filter]
    territory: NotRequired[str]
    scenario: NotRequired[str]
    now: NotRequired[str | float]
    details: NotRequired[bool]


class SavedQuery(TypedDict):
    k: NotRequired[int]
    cursor: NotRequired[str]
    tag: NotRequired[list[str]]
    language: NotRequired[list[str]]
    asset_type: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    filter: NotRequired[Filter]
    territory: NotRequired[str]
    scenario: NotRequired[str]
    now: NotRequired[str | float]
    details: NotRequired[bool]


class HomePageQuery(TypedDict):
    k: NotRequired[int]
    cursor: NotRequired[str]
    tag: NotRequired[list[str]]
    language: NotRequired[list[str]]
    asset_type: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    filter: NotRequired[Filter]
    territory: NotRequired[str]
    scenario: NotRequired[str]
    now: NotRequired[str | float]
    recommender: NotRequired[Literal["cohort", "collaborative", "content", "learned"]]
    serendipity: NotRequired[float]
    diversity: NotRequired[float]
    details: NotRequired[bool]


class SimilarQuery(TypedDict):
    user_id: NotRequired[str]
    k: NotRequired[int]
    cursor: NotRequired[str]
    tag: NotRequired[list[str]]
    language: NotRequired[list[str]]
    asset_type: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    filter: NotRequired[Filter]
    territory: NotRequired[str]
    scenario: NotRequired[str]
    now: NotRequired[str | float]
    details: NotRequired[bool]


class TrendingQuery(TypedDict):
    user_id: NotRequired[str]
    k: NotRequired[int]
    cursor: NotRequired[str]
    tag: NotRequired[list[str]]
    language: NotRequired[list[str]]
    asset_type: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    filter: NotRequired[Filter]
    territory: NotRequired[str]
    scenario: NotRequired[str]
    now: NotRequired[str | float]
    details: NotRequired[bool]


class NewestQuery(TypedDict):
    user_id: NotRequired[str]
    k: NotRequired[int]
    cursor: NotRequired[str]
    tag: NotRequired[list[str]]
    language: NotRequired[list[str]]
    asset_type: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    filter: NotRequired[Filter]
    territory: NotRequired[str]
    scenario: NotRequired[str]
    now: NotRequired[str | float]
    details: NotRequired[bool]


class SignalsQuery(TypedDict):
    k: NotRequired[int]
    tag: NotRequired[list[str]]
    language: NotRequired[list[str]]
    asset_type: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    filter: NotRequired[Filter]
    territory: NotRequired[str]
    scenario: NotRequired[str]
    now: NotRequired[str | float]
    recommender: NotRequired[Literal["cohort", "collaborative", "content", "learned"]]
    serendipity: NotRequired[float]
    diversity: NotRequired[float]


class SearchQuery(TypedDict):
    user_id: NotRequired[str]
    k: NotRequired[int]
    cursor: NotRequired[str]
    tag: NotRequired[list[str]]
    language: NotRequired[list[str]]
    asset_type: NotRequired[list[str]]
    exclude: NotRequired[list[str]]
    filter: NotRequired[Filter]
    territory: NotRequired[str]
    scenario: NotRequired[str]
    now: NotRequired[str | float]
    details: NotRequired[bool]
    q: NotRequired[str]


PostVideosBody: TypeAlias = list[Upload] | Upload


class GetUserQuery(TypedDict):
    filter: NotRequired[Filter]
    scenario: NotRequired[str]
    territory: NotRequired[str]


class GetHistoryQuery(TypedDict):
    filter: NotRequired[Filter]
    scenario: NotRequired[str]
    territory: NotRequired[str]
    k: NotRequired[int]
    cursor: NotRequired[str]
    video_id: NotRequired[str]


class ExportUserQuery(TypedDict):
    filter: NotRequired[Filter]
    scenario: NotRequired[str]
    territory: NotRequired[str]


class VideoList(TypedDict):
    id: str
    scenario: str
    personal: bool
    degraded: bool
    cursor: str | None
    items: list[Item]


class Scenario(TypedDict):
    """Filters and rules, which callers name with `scenario`."""

    boosts: NotRequired[list[Boost]]
    pins: NotRequired[list[Pin]]
    caps: NotRequired[list[Cap]]
    rows: NotRequired[list[PageRow] | None]
    rewatch: NotRequired[bool]
    recommender: NotRequired[Literal["cohort", "collaborative", "content", "learned"]]
    serendipity: NotRequired[float]
    diversity: NotRequired[float]
    continue_from: NotRequired[float | None]
    continue_until: NotRequired[float | None]
    impression_factor: NotRequired[float]
    impression_days: NotRequired[float]
    filter: NotRequired[Filter | None]


class HomePage(TypedDict):
    id: str
    scenario: str
    personal: bool
    degraded: bool
    cursor: str | None
    rows: list[HomeRow]


class RuleSet(TypedDict):
    """The scenarios and experiments of a rules file, by name."""

    scenarios: NotRequired[dict[str, Scenario]]
    experiments: NotRequired[dict[str, dict[str, float]]]


class Draft(TypedDict):
    """`rules` stands in for the scenario. Without it, the published one is shown."""

    scenario: NotRequired[str]
    user_id: NotRequired[str | int | None]
    now: NotRequired[str | float | None]
    territory: NotRequired[str | None]
    language: NotRequired[str | None]
    list: NotRequired[Literal["discover", "home", "new", "next", "recommendations", "trending"]]
    k: NotRequired[int]
    rules: NotRequired[Scenario | None]


class ExportPage(TypedDict):
    lists: list[ExportedList]
    cursor: str | None
    unknown: int
    erased: int
