"""One video: its metadata and analysis, changes to it, and its deletion."""

import asyncio
import contextlib
import time
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import UNSET, Meta, Struct, UnsetType

from ....models.catalog import PATCHABLE, AnalysisState
from ....models.index.shows import live_state
from ....models.lists import UnknownVideo
from ....models.schema.fields import Id
from ....models.schema.filters import LiveState
from ....models.schema.videos import Analysis, Upload
from ....models.vision.errors import may_pass_later
from ....models.vision.feature_names import FEATURE_NAMES
from ....streams.errors import Unavailable
from ....streams.roles.backend import Backend
from ..http import Accepted, Refused, RequestContext, Route
from ..serving.details import Unavailability, preview_urls, unavailability
from ..serving.scope import token_lookup
from ..serving.state import Api

_CATCH_UP_S = 3


class AnalysisReport(Struct, omit_defaults=True):
    state: AnalysisState
    error: str | None
    will_retry: Annotated[bool, Meta(description="The error may pass, and it is then tried again.")] = False
    encoder: str | None = None
    duration_s: float | None = None
    shots: int | None = None
    shots_estimated: bool | None = None
    cuts_s: tuple[float, ...] | None = None
    previews_s: tuple[float, ...] | None = None
    features: dict[str, float] | None = None


class TerritoryWindow(Struct):
    available_from: float | None
    available_until: float | None


class VideoReport(Struct):
    """Times are Unix seconds. `tags` are the platform's, and `visual_tags` are automatic.

    The fields of an upload are the video's own, without what it inherits from its show.
    """

    video_id: str
    title: str | None
    description: str | None
    tags: tuple[str, ...]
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
    people: dict[str, tuple[str, ...]] | None
    titles: dict[str, str] | None
    languages: tuple[str, ...]
    starts_at: float | None
    ends_at: float | None
    hidden: bool
    series_title: str | None
    live: LiveState | None
    unavailable: Annotated[Unavailability | None, Meta(description="Why no list shows it now.")]
    plays: int
    visual_tags: tuple[str, ...]
    analysis: AnalysisReport
    previews: list[str]


# It only describes the body, which `patches` checks.
VideoChanges = msgspec.defstruct(
    "VideoChanges",
    [
        *((f.name, f.type | UnsetType, UNSET) for f in msgspec.structs.fields(Upload) if f.name in PATCHABLE),
        ("hidden", bool | UnsetType, UNSET),
    ],
    forbid_unknown_fields=True,
)


class VideoIds(Struct, forbid_unknown_fields=True):
    video_ids: Annotated[list[Id], Meta(max_length=10_000)]


@Route("GET", "/v1/videos/{video_id}", ["read"], tokens=True)
async def get_video(api: Api, request: RequestContext, video_id: str) -> VideoReport:
    """A video's metadata, how often it was played, and what its analysis found."""
    if request.caller.user_id is not None:  # its filters are tested in memory
        api.backend.engine.store.recall([video_id])
    catalog, lookup = api.backend.catalog, await token_lookup(api, request.caller)
    if (video := catalog.video(video_id)) is None or (lookup and not lookup.permits(video_id)):
        raise UnknownVideo(video_id)
    listed, now = catalog.listed(video_id) or video, time.time()
    analysis = _analysis_report(catalog.analysis_state(video_id), catalog.analysis(video_id))
    fields = msgspec.structs.asdict(video)
    del fields["embedding"], fields["deleted"], fields["show"]
    if video.territories:
        fields["territories"] = {name: TerritoryWindow(*window) for name, window in video.territories.items()}
    if lookup:  # viewers are not told where the file is, as an error may do
        fields["uri"] = analysis.error = None
        if video.trailer_of and not lookup.may_point_to(video.trailer_of):
            fields["trailer_of"] = None
    return VideoReport(
        **fields,
        series_title=listed.show and listed.show.title,
        live=live_state(listed, now),
        unavailable=unavailability(listed, now),
        plays=api.backend.engine.plays(video_id),
        visual_tags=catalog.visual_tags(video_id),
        analysis=analysis,
        previews=preview_urls(api, listed),
    )


@Route("PATCH", "/v1/videos/{video_id}", ["write"], body=VideoChanges)
async def patch_video(api: Api, request: RequestContext, video_id: str) -> Accepted:
    """Change single fields; null clears one. `hidden` is set only here, and outlasts later uploads."""
    fields = request.json(dict[str, Any])
    if not fields:
        raise Refused(400, "The body names no field to change.")
    backend, catalog = api.backend, api.backend.catalog
    # Its upload may still be on the way. Only once that is ruled out is the id a mistake.
    if video_id not in catalog.facts and await _caught_up(backend) and video_id not in catalog.facts:
        raise UnknownVideo(video_id)
    await backend.patch_video(video_id, fields)
    return Accepted()


@Route("DELETE", "/v1/videos/{video_id}", ["write"])
async def delete_video(api: Api, request: RequestContext, video_id: str) -> Accepted:
    """Take a video out of the catalogue."""
    backend = api.backend
    video = backend.catalog.video(video_id)
    # Even if its upload was dated in the future.
    updated_at = max(api.clock.now(), video.updated_at if video else 0)
    record = msgspec.json.encode(Upload(video_id, updated_at=updated_at, deleted=True))
    await backend.send_records("uploads", [(video_id, record)])
    return Accepted()


@Route("POST", "/v1/durations", ["read", "write"], body=VideoIds)
async def durations(api: Api, request: RequestContext) -> dict[str, float | None]:
    """The length in seconds, where it is known, of each of these videos that exists. For importers."""
    facts = api.backend.catalog.facts
    video_ids = map(str, request.json(VideoIds).video_ids)
    return {video_id: facts[video_id].duration_s for video_id in video_ids if video_id in facts}


async def _caught_up(backend: Backend) -> bool:
    with contextlib.suppress(TimeoutError, Unavailable):
        async with asyncio.timeout(_CATCH_UP_S):
            progress = {"mark": "now"}
            while not (progress := await backend.status(progress["mark"]))["reached"]:
                await asyncio.sleep(0.05)
            return True
    return False


def _analysis_report(state: AnalysisState, analysis: Analysis | None) -> AnalysisReport:
    if analysis is None or analysis.error:
        error = analysis.error if analysis and state == "failed" else None
        return AnalysisReport(state, error, bool(error and may_pass_later(error)))
    return AnalysisReport(
        state,
        None,
        False,
        analysis.encoder,
        analysis.duration_s,
        analysis.shots,
        analysis.shots_estimated,
        analysis.cuts_s,
        analysis.previews_s,
        dict(zip(FEATURE_NAMES, np.frombuffer(analysis.features, np.float32).tolist(), strict=False)),
    )
