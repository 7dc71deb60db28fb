"""The catalogue, joined from entries that may arrive in any order: for each key, the highest version wins."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

from msgspec.structs import replace

from ..numerics.bounded import drop_oldest
from ..schema.videos import ACTIVE_VIDEOS, SERIES, Analysis, Video
from .database import VideoDatabase
from .entries import Entry, Erasure, Metadata, Model, Revision, Setting, Version, entry_key, upgraded
from .facts import NO_FACTS, CatalogFacts, FactsCache, VideoFacts, facts_about
from .hashing import IdHasher, is_unkeyed
from .inheritance import inheriting
from .uploads import next_upload
from .video_entries import VideoEntries, VideoEntry

AnalysisState = Literal["none", "pending", "done", "failed"]

MAX_DELETED_EPISODES = 100_000  # the latest, whose viewers keep their place in the show


class Catalog:
    """Its videos are on disk. In memory it keeps the facts of at most `bound` of them."""

    def __init__(self, bound: int = ACTIVE_VIDEOS) -> None:
        self.bound = bound
        self.database = VideoDatabase()
        self.facts = CatalogFacts(FactsCache(self._facts, bound), self._ids, self.__len__)
        self.deleted_episodes: dict[str, Video] = {}  # with only their show and number
        self.models: dict[str, Model] = {}
        self.settings: dict[str, Setting] = {}
        self.revisions: dict[str, dict[str, Revision]] = {}  # by path and slot
        self.hasher = IdHasher()
        self.pending: set[str] = set()  # videos whose file awaits an analyzer
        self.video_listeners: list[Callable[[str], object]] = []
        self.lost_file_listeners: list[Callable[[str], None]] = []  # of a video that has lost its file
        self.model_listeners: list[Callable[[Model], None]] = []
        self.revision_listeners: list[Callable[[], None]] = []
        self._erasures: dict[str, Erasure] = {}
        self._size = 0

    def __len__(self) -> int:
        return self._size

    def apply(self, entry: Entry) -> list[str]:
        """Take an entry in, unless a newer one holds its key.

        Returns the other keys whose entries this has dropped or rewritten, such as a deleted video's patches.
        """
        given, entry = entry, upgraded(entry)
        if isinstance(entry, VideoEntry):
            return self._join(entry)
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

    def upload(self, video: Video, received: float) -> None:
        """Add, replace or delete a video, in a catalogue that no other process shares."""
        if entry := next_upload(self.metadata(video.video_id), video, received):
            self.apply(entry)

    def held(self, key: str) -> Entry | None:
        """The entry that now holds an `entry_key`."""
        kind, _, name = key.partition(":")
        if kind == "patch":
            field, _, video_id = name.partition(":")
            return self.database.read(video_id).patch(field)
        if kind in ("metadata", "analysed", "tagged"):
            return getattr(self.database.read(name), kind)
        table, name = self._place(key)
        return table.get(name)

    def entries(self) -> Iterator[Entry]:
        """What an empty catalogue needs to become this one. The catalogue may change meanwhile."""
        tables = self.settings, self._erasures, self.models, *self.revisions.values()
        yield from [entry for table in tables for entry in table.values()]
        for _, entries in self.database.scan():
            yield from entries.all()

    def erasure(self, digest: bytes) -> Erasure | None:
        """The latest erasure of the viewer with this `id_digest`."""
        if not self._erasures:
            return None
        names = (self.hasher.erasure_digest(digest, key).hex() for key in range(len(self.hasher.keys)))
        found = filter(None, map(self._erasures.get, names))
        return max(found, key=lambda erasure: erasure.version, default=None)

    def metadata(self, video_id: str) -> Metadata | None:
        """The newest upload or deletion."""
        return self.database.read(video_id).metadata

    def video(self, video_id: str) -> Video | None:
        """The live video with its patches, and its file's duration if the upload gave none."""
        return self.database.read(video_id).video()

    def listed(self, video_id: str) -> Video | None:
        """The video as lists see it, with what it inherits from its show. None for a series record."""
        video = self.video(video_id)
        if video is None or video.asset_type == SERIES:
            return None
        show = video.series_id and self.video(video.series_id)
        return inheriting(video, show) if show and show.asset_type == SERIES else video

    def upload_version(self, video_id: str) -> Version | None:
        """Changes whenever the video's file may have."""
        return self.database.read(video_id).upload_version()

    def analysis(self, video_id: str) -> Analysis | None:
        """The last analysis of the video's present uri. It serves on while a newer one is pending."""
        return self.database.read(video_id).analysis()

    def analysis_state(self, video_id: str) -> AnalysisState:
        if video_id in self.pending:
            return "pending"
        analysis = self.analysis(video_id)
        return "none" if analysis is None else "failed" if analysis.error else "done"

    def visual_tags(self, video_id: str) -> tuple[str, ...]:
        return self.database.read(video_id).visual_tags()

    def _ids(self) -> Iterator[str]:
        return (video_id for video_id, entries in self.database.scan() if entries.video())

    def _facts(self, video_id: str) -> VideoFacts:
        video = self.listed(video_id) or self.video(video_id)
        return facts_about(video, self.visual_tags(video_id)) if video else NO_FACTS

    def _place(self, key: str) -> tuple[dict[str, Any], str]:
        kind, _, name = key.partition(":")
        if kind == "revision":
            slot, _, path = name.partition(":")
            return self.revisions.get(path, {}), slot
        return {"model": self.models, "setting": self.settings, "erasure": self._erasures}.get(kind, {}), name

    def _rekey(self, erasures: list[Erasure]) -> list[str]:
        """Replace unkeyed erasure records by keyed ones, once there is a key."""
        changed = []
        for unkeyed in erasures:
            if self.hasher.keyed and is_unkeyed(unkeyed.digest):
                del self._erasures[unkeyed.digest.hex()]
                self.apply(keyed := replace(unkeyed, digest=self.hasher.erasure_digest(unkeyed.digest)))
                changed += entry_key(keyed), entry_key(unkeyed)
        return changed

    def _join(self, entry: VideoEntry) -> list[str]:
        video_id = entry.video_id
        entries = self.database.read(video_id)
        before = entries.video()
        if isinstance(entry, Metadata):
            entry.video.video_id = video_id
        if not entries.take(entry):
            return []
        dropped, video = entries.drop_outdated(), entries.video()
        self.database.write(video_id, entries, video)
        if entries.metadata is None:
            return []  # not here yet, which listeners must not take for a deletion
        self._size += (video is not None) - (before is not None)
        self._note_deletion(entries.metadata.video)
        self._note_file(video_id, entries, before, video)
        self._announce(video_id)
        if _as_show(before) != _as_show(video):
            for member in self.database.members(video_id):
                self._announce(member)
        return [entry_key(each) for each in dropped]

    def _note_deletion(self, video: Video) -> None:
        deleted = self.deleted_episodes
        deleted.pop(video.video_id, None)
        if video.deleted and video.series_id is not None:
            deleted[video.video_id] = video
            drop_oldest(deleted, MAX_DELETED_EPISODES)

    def _note_file(
        self, video_id: str, entries: VideoEntries, before: Video | None, video: Video | None
    ) -> None:
        self.pending.discard(video_id)
        if video and video.uri:
            if entries.analysed is None or entries.analysed.upload != entries.upload_version():
                self.pending.add(video_id)
        elif before and before.uri:
            for listener in self.lost_file_listeners:
                listener(video_id)

    def _announce(self, video_id: str) -> None:
        self.facts.cached.pop(video_id, None)
        for listener in self.video_listeners:
            listener(video_id)


def _as_show(video: Video | None) -> Video | None:
    return video if video and video.asset_type == SERIES else None
