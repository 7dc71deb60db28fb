"""All entries of one video, and the video that they add up to."""

from msgspec import Struct
from msgspec.structs import replace

from ..schema.videos import Analysis, Video
from .entries import Analysed, Metadata, Patch, Tagged, Version

VideoEntry = Metadata | Patch | Analysed | Tagged


class VideoEntries(Struct, array_like=True, gc=False):
    metadata: Metadata | None = None
    patches: tuple[Patch, ...] = ()
    analysed: Analysed | None = None
    tagged: Tagged | None = None

    def all(self) -> list[VideoEntry]:
        """The metadata comes last, or an analyzer that reads them would take the video for a new job."""
        return [entry for entry in (self.tagged, self.analysed, *self.patches, self.metadata) if entry]

    def patch(self, field: str) -> Patch | None:
        for patch in self.patches:
            if patch.field == field:
                return patch

    def take(self, entry: VideoEntry) -> bool:
        """False if the entry that holds its key is as new."""
        place = entry.__struct_config__.tag
        held = self.patch(entry.field) if isinstance(entry, Patch) else getattr(self, str(place))
        if held and held.version >= entry.version:
            return False
        if isinstance(entry, Patch):
            self.patches = (*(patch for patch in self.patches if patch is not held), entry)
        else:
            setattr(self, str(place), entry)
        return True

    def drop_outdated(self) -> list[VideoEntry]:
        """Drop the patches that an upload has replaced, and all that describes a deleted video."""
        if not (metadata := self.metadata) or not (self.patches or metadata.video.deleted):
            return []
        deleted = metadata.video.deleted
        dropped: list[VideoEntry] = [
            patch
            for patch in self.patches
            if patch.field != "hidden" and (deleted or patch.version <= metadata.version)
        ]
        self.patches = tuple(patch for patch in self.patches if patch not in dropped)
        if deleted:
            dropped += filter(None, (self.analysed, self.tagged))
            self.analysed = self.tagged = None
        return dropped

    def video(self) -> Video | None:
        """The live video with its patches, and its file's duration if the upload gave none."""
        if self.metadata is None or (video := self.metadata.video).deleted:
            return None
        for patch in self.patches:
            video = replace(video, **{patch.field: getattr(patch.value, patch.field)})
        if video.duration_s is None and self.analysed and self.analysed.analysis.uri == video.uri:
            video = replace(video, duration_s=self.analysed.analysis.duration_s or None)
        return video

    def upload_version(self) -> Version | None:
        metadata, patch = self.metadata, self.patch("uri")
        return metadata and (max(metadata.version, patch.version) if patch else metadata.version)

    def analysis(self) -> Analysis | None:
        analysis = self.analysed and self.analysed.analysis
        return analysis if analysis and (video := self.video()) and analysis.uri == video.uri else None

    def visual_tags(self) -> tuple[str, ...]:
        analysis, tagged = self.analysis(), self.tagged
        usable = tagged and analysis and not analysis.error and tagged.uri == analysis.uri
        return tagged.tags if tagged and usable else ()
