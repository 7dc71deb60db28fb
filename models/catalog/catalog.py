"""The catalogue, joined from entries that may arrive in any order: for each key, the highest version wins."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple
from zlib import crc32

from msgspec.structs import replace

from ..schema.fields import tag_spelling
from ..schema.videos import SERIES, Analysis, Video
from .entries import (
    Analysed,
    Entry,
    Erasure,
    Metadata,
    Model,
    Patch,
    Revision,
    Setting,
    Tagged,
    Version,
    entry_key,
    upgraded,
)
from .hashing import IdHasher, is_unkeyed
from .inheritance import inheriting
from .uploads import next_upload

AnalysisState = Literal["none", "pending", "done", "failed"]


class VideoFacts(NamedTuple):
    """What the viewer reducer needs of a video."""

    duration_s: float | None
    tags: tuple[str, ...]  # its own, its show's and the automatic ones
    stamp: int  # a checksum of those two, and of `asset_type`
    video_id: str = ""  # for plays to share, in place of a copy each
    asset_type: str | None = None
    series_id: str | None = None  # of a series record, its own id
    owner_id: str | None = None
    special: bool = False  # an episode of season 0


NO_FACTS = VideoFacts(None, (), 0)


class Catalog:
    def __init__(self) -> None:
        self.facts: dict[str, VideoFacts] = {}  # of the videos and series records that are not deleted
        self.deleted_episodes: dict[str, Video] = {}  # with only their show and number
        self.models: dict[str, Model] = {}
        self.settings: dict[str, Setting] = {}
        self.revisions: dict[str, dict[str, Revision]] = {}  # by path and slot
        self.hasher = IdHasher()
        self.pending: set[str] = set()  # videos whose file awaits an analyzer
        self.video_listeners: list[Callable[[str], None]] = []
        self.model_listeners: list[Callable[[Model], None]] = []
        self.revision_listeners: list[Callable[[], None]] = []
        self._metadata: dict[str, Metadata] = {}
        self._patches: dict[str, dict[str, Patch]] = {}
        self._analysed: dict[str, Analysed] = {}
        self._tagged: dict[str, Tagged] = {}
        self._erasures: dict[str, Erasure] = {}
        self._shows: dict[str, Video] = {}  # the series records
        self._members: dict[str, dict[str, None]] = {}  # the videos of each `series_id`, in order of arrival

    def __len__(self) -> int:
        return len(self.facts)

    def apply(self, entry: Entry) -> list[str]:
        """Take an entry in, unless a newer one holds its key.

        Returns the other keys whose entries this has dropped or rewritten, such as a deleted video's patches.
        """
        given, entry = entry, upgraded(entry)
        key = entry_key(entry)
        changed = [] if type(entry) is type(given) else [key]
        table, name = self._place(key)
        if (held := table.get(name)) is not None and held.version >= entry.version:
            return changed
        match entry:
            case Erasure():
                table[name] = entry
                return self._rekey([entry])
            case Setting():
                table[name] = entry
                self.hasher = IdHasher(self.settings.values())
                return changed + self._rekey(list(self._erasures.values()))
            case Model():
                table[name] = entry
                for listener in self.model_listeners:
                    listener(entry)
                return []
            case Revision():
                self.revisions.setdefault(entry.path, {})[name] = entry
                for listener in self.revision_listeners:
                    listener()
                return []
            case Patch():
                self._patches.setdefault(entry.video_id, {})[name] = entry
            case _:
                table[entry.video_id] = entry
        if isinstance(entry, Metadata):
            entry.video.share_texts()
            entry.video.video_id = entry.video_id
        return self._join(entry.video_id)

    def upload(self, video: Video, received: float) -> None:
        """Add, replace or delete a video, in a catalogue that no other process shares."""
        if entry := next_upload(self.metadata(video.video_id), video, received):
            self.apply(entry)

    def held(self, key: str) -> Entry | None:
        """The entry that now holds an `entry_key`."""
        table, name = self._place(key)
        return table.get(name)

    def entries(self) -> Iterator[Entry]:
        """What an empty catalogue needs to become this one."""
        # The metadata comes last, or an analyzer would take each video for a new job.
        for table in (self.settings, self._erasures, self.models, self._tagged, self._analysed):
            yield from table.values()
        for table in (*self.revisions.values(), *self._patches.values()):
            yield from table.values()
        yield from self._metadata.values()

    def erasure(self, digest: bytes) -> Erasure | None:
        """The latest erasure of the viewer with this `id_digest`."""
        if not self._erasures:
            return None
        names = (self.hasher.erasure_digest(digest, key).hex() for key in range(len(self.hasher.keys)))
        found = filter(None, map(self._erasures.get, names))
        return max(found, key=lambda erasure: erasure.version, default=None)

    def metadata(self, video_id: str) -> Metadata | None:
        """The newest upload or deletion."""
        return self._metadata.get(video_id)

    def video(self, video_id: str) -> Video | None:
        """The live video with its patches, and its file's duration if the upload gave none."""
        metadata = self._metadata.get(video_id)
        if metadata is None or metadata.video.deleted:
            return None
        video = metadata.video
        for patch in self._patches.get(video_id, {}).values():
            video = replace(video, **{patch.field: getattr(patch.value, patch.field)})
        analysed = self._analysed.get(video_id)
        if video.duration_s is None and analysed and analysed.analysis.uri == video.uri:
            video = replace(video, duration_s=analysed.analysis.duration_s or None)
        return video

    def listed(self, video_id: str) -> Video | None:
        """The video as lists see it, with what it inherits from its show. None for a series record."""
        video = self.video(video_id)
        if video is None or video.asset_type == SERIES:
            return None
        show = self._shows.get(video.series_id or "")
        return inheriting(video, show) if show else video

    def upload_version(self, video_id: str) -> Version | None:
        """Changes whenever the video's file may have."""
        metadata, patch = self._metadata.get(video_id), self._patches.get(video_id, {}).get("uri")
        return metadata and (max(metadata.version, patch.version) if patch else metadata.version)

    def analysis(self, video_id: str) -> Analysis | None:
        """The last analysis of the video's present uri. It serves on while a newer one is pending."""
        video, analysed = self.video(video_id), self._analysed.get(video_id)
        return analysed.analysis if video and analysed and analysed.analysis.uri == video.uri else None

    def analysis_state(self, video_id: str) -> AnalysisState:
        if video_id in self.pending:
            return "pending"
        analysis = self.analysis(video_id)
        return "none" if analysis is None else "failed" if analysis.error else "done"

    def visual_tags(self, video_id: str) -> tuple[str, ...]:
        analysis, tagged = self.analysis(video_id), self._tagged.get(video_id)
        return (
            tagged.tags if tagged and analysis and not analysis.error and tagged.uri == analysis.uri else ()
        )

    def _place(self, key: str) -> tuple[dict[str, Any], str]:
        kind, _, name = key.partition(":")
        if kind in ("patch", "revision"):
            part, _, whole = name.partition(":")
            return (self._patches if kind == "patch" else self.revisions).get(whole, {}), part
        tables = {
            "metadata": self._metadata,
            "analysed": self._analysed,
            "tagged": self._tagged,
            "model": self.models,
            "setting": self.settings,
            "erasure": self._erasures,
        }
        return tables.get(kind, {}), name

    def _rekey(self, erasures: list[Erasure]) -> list[str]:
        """Replace unkeyed erasure records by keyed ones, once there is a key."""
        changed = []
        for unkeyed in erasures:
            if self.hasher.keyed and is_unkeyed(unkeyed.digest):
                del self._erasures[unkeyed.digest.hex()]
                self.apply(keyed := replace(unkeyed, digest=self.hasher.erasure_digest(unkeyed.digest)))
                changed += entry_key(keyed), entry_key(unkeyed)
        return changed

    def _drop_outdated(self, metadata: Metadata) -> list[str]:
        """Drop the patches that an upload has replaced, and all that describes a deleted video."""
        video_id, deleted = metadata.video_id, metadata.video.deleted
        fields = self._patches.get(video_id, {})
        dropped: list[Entry] = [
            fields.pop(field)
            for field, patch in list(fields.items())
            if field != "hidden" and (deleted or patch.version <= metadata.version)
        ]
        if deleted:
            dropped += [table.pop(video_id) for table in (self._analysed, self._tagged) if video_id in table]
        return [entry_key(entry) for entry in dropped]

    def _join(self, video_id: str) -> list[str]:
        if (metadata := self._metadata.get(video_id)) is None:
            return []  # not here yet, which listeners must not take for a deletion
        dropped = self._drop_outdated(metadata)
        self.deleted_episodes.pop(video_id, None)
        if metadata.video.deleted and metadata.video.series_id is not None:
            self.deleted_episodes[video_id] = metadata.video
        self._describe(video_id)
        video = self.video(video_id)
        show = video if video and video.asset_type == SERIES else None
        if show != self._shows.get(video_id):
            self._shows.pop(video_id, None)
            if show:
                self._shows[video_id] = show
            for member in list(self._members.get(video_id, ())):
                self._describe(member)
        return dropped

    def _describe(self, video_id: str) -> None:
        self.pending.discard(video_id)
        video = self.listed(video_id) or self.video(video_id)
        series_id = video and (video_id if video.asset_type == SERIES else video.series_id)
        before = self.facts.get(video_id, NO_FACTS).series_id
        if before and before != series_id:
            del self._members[before][video_id]
            if not self._members[before]:
                del self._members[before]
        if series_id:
            self._members.setdefault(series_id, {})[video_id] = None
        if video is None:
            self.facts.pop(video_id, None)
        else:
            tags = video.tags
            if automatic := self.visual_tags(video_id):
                given = {tag_spelling(tag) for tag in tags}
                tags += tuple(tag for tag in automatic if tag_spelling(tag) not in given)
            stamp = crc32(f"{(video.duration_s, tags)!r}{video.asset_type or ''}".encode())
            self.facts[video_id] = VideoFacts(
                video.duration_s,
                tags,
                stamp,
                video_id,
                video.asset_type,
                series_id,
                video.owner_id,
                video.season == 0,
            )
            analysed = self._analysed.get(video_id)
            if video.uri and (analysed is None or analysed.upload != self.upload_version(video_id)):
                self.pending.add(video_id)
        for listener in self.video_listeners:
            listener(video_id)
