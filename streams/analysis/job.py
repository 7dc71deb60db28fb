"""One video's analysis, from its file to the catalogue."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Literal

import msgspec
from msgspec.structs import replace

from ...models.catalog import Analysed, Catalog, Entry, Tagged, Version
from ...models.schema.embeddings import unpack_embedding
from ...models.schema.videos import Analysis, Video
from ...models.vision.errors import ROOTS_SETTING, STORAGE_DOWN, StorageDown, may_pass_later
from ..channels.catalog import CatalogFeed, version_now
from ..channels.dead_letters import DeadLetter, send_dead_letters
from ..config.settings import Settings
from ..errors import Unavailable
from ..media.decoder import MediaDecoder
from ..media.jobs import Decoded, DecodeJob
from ..media.roots import Roots
from ..runtime.lifecycle import until_available
from ..state.previews import PreviewStore
from .encoder_runner import EncoderRunner

log = logging.getLogger(__name__)

Result = Literal["done", "unchanged", "failed", "withdrawn"]


def is_worth_redoing(analysis: Analysis, encoder: str) -> bool:
    """Whether the same upload may do better now: with this encoder, these roots, or storage that is back."""
    if analysis.error:
        return may_pass_later(analysis.error)
    return analysis.encoder != encoder or not analysis.previews_s


class VideoAnalyzer:
    """Without an encoder, it can only refuse what lies outside the roots."""

    def __init__(
        self, settings: Settings, feed: CatalogFeed, previews: PreviewStore, runner: EncoderRunner | None
    ) -> None:
        self._settings, self._feed, self._previews, self._runner = settings, feed, previews, runner
        self._catalog: Catalog = feed.catalog

    async def analyse(self, video: Video, decoder: MediaDecoder, patient: bool) -> Result:
        """Raises `StorageDown`, which leaves the video pending while `patient`. Anything else is a bug."""
        video_id, uri, runner = video.video_id, video.uri, self._runner
        upload, earlier = self._catalog.upload_version(video_id), self._catalog.analysis(video_id)
        assert uri and upload
        if runner is None:
            refusal = Roots(self._settings.media_roots).refusal(uri)
            return await self._fail(video, upload, Decoded(error=refusal)) if refusal else "withdrawn"
        known = earlier.fingerprint if earlier and await self._is_whole(video_id, earlier, runner) else ""
        decoded = await decoder.run(DecodeJob(uri, self._settings.media_roots, runner.plan, known))
        if not self._still_wanted(video):
            return "withdrawn"
        if decoded.transient:
            if not patient:
                await self._fail(video, upload, decoded)
            raise StorageDown(decoded.error)
        if decoded.error:
            return await self._fail(video, upload, decoded)
        if decoded.footage is None:
            assert earlier
            await self._publish(video_id, upload, earlier)
            return "unchanged"

        analysis, jpegs, tags = await runner.describe(
            decoded.footage, uri, decoded.fingerprint, decoder.unpaused
        )
        outage = None
        try:
            await self._previews.put(video_id, jpegs)
        except Unavailable as error:
            outage = StorageDown(f"its previews cannot be saved at `storage_url`: {error}")
            analysis = replace(analysis, previews_s=())
        if not self._still_wanted(video):
            return "withdrawn"
        await self._publish(video_id, upload, analysis, [Tagged(video_id, version_now(), uri, tags)])
        if outage:
            raise outage
        return "done"

    def _still_wanted(self, video: Video) -> bool:
        present = self._catalog.video(video.video_id)
        return present is not None and present.uri == video.uri

    async def _is_whole(self, video_id: str, analysis: Analysis, runner: EncoderRunner) -> bool:
        if analysis.error or is_worth_redoing(analysis, runner.name):
            return False
        try:
            return await self._previews.get(video_id, 0) is not None
        except Unavailable:
            return True

    async def _fail(self, video: Video, upload: Version, decoded: Decoded) -> Result:
        video_id, earlier = video.video_id, self._catalog.analysis(video.video_id)
        reason = f"{STORAGE_DOWN}: {decoded.error}" if decoded.transient else decoded.error
        reason = f"{reason:.1000}"
        log.warning("The file of the video %r cannot be analysed: %s.", video_id, reason)
        pending = video_id in self._catalog.pending
        if earlier and not earlier.error and (decoded.transient or ROOTS_SETTING in reason or not pending):
            await self._publish(video_id, upload, earlier)  # nothing says that the file has changed
        elif pending or (earlier and earlier.error != reason and not decoded.transient):
            topics = self._feed.topics
            letter = DeadLetter(
                f"The file at `uri` cannot be analysed: {reason}.",
                topics.uploads,
                timestamp=upload[1],
                key=video_id,
                record=_as_upload(video),
            )
            await until_available(partial(send_dead_letters, self._feed.producer, topics, [letter]))
            encoder = self._runner.name if self._runner else ""
            await self._publish(video_id, upload, Analysis(video.uri or "", encoder, error=reason))
        return "failed"

    async def _publish(
        self, video_id: str, upload: Version, analysis: Analysis, first: Sequence[Entry] = ()
    ) -> None:
        if video_id in self._catalog.pending or analysis != self._catalog.analysis(video_id):
            entries = [*first, Analysed(video_id, version_now(), upload, analysis)]
            await until_available(partial(self._feed.publish, entries))


def _as_upload(video: Video) -> str:
    """A record that can be sent again once the file is mended."""
    fields = msgspec.to_builtins(replace(video, hidden=False, first_uploaded_at=None))
    if video.embedding:
        fields["embedding"] = unpack_embedding(video.embedding).tolist()
    if video.territories:
        fields["territories"] = {
            name: {"available_from": start, "available_until": end}
            for name, (start, end) in video.territories.items()
        }
    return msgspec.json.encode(fields).decode()
