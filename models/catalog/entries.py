"""The entries of the catalogue, as the `catalog` topic stores them. Add fields at the end only."""

from msgspec import Struct
from msgspec.structs import replace

from ..schema.arrival import CLOCK_TOLERANCE_S
from ..schema.videos import Analysis, Video

# The record's own time, then when and where it was received. Compared as a whole.
Version = tuple[float, float, int]

KEPT_REVISIONS = 50  # of one scenario or experiment


class Metadata(Struct, tag="metadata", array_like=True, gc=False):
    """An upload or a deletion."""

    video_id: str
    version: Version
    video: Video
    future_dated: tuple[int, ...] = ()  # checksums of the video's latest records that were dated ahead


class Patch(Struct, tag="patch", array_like=True, gc=False):
    """One changed field. It holds until a later upload or a deletion; `hidden` outlasts those too."""

    video_id: str
    version: Version
    field: str
    value: Video  # only `field` counts


class Analysed(Struct, tag="analysed", array_like=True, gc=False):
    video_id: str
    version: Version
    upload: Version  # `Catalog.upload_version` when the analyzer took the job
    analysis: Analysis


class Tagged(Struct, tag="tagged", array_like=True, gc=False):
    """Automatic tags, apart from the analysis so that a better predictor need not send that again."""

    video_id: str
    version: Version
    uri: str
    tags: tuple[str, ...]


class Model(Struct, tag="model", array_like=True, gc=False):
    """A trained model, published for every replica."""

    name: str
    version: Version
    blob: bytes


class Setting(Struct, tag="setting", array_like=True, gc=False):
    """A value that all roles must agree on, such as the number of shards."""

    name: str
    version: Version
    value: bytes


class Erasure(Struct, tag="erasure", array_like=True, gc=False):
    """Outlives Redis and every backup of it, so that an erased viewer stays erased."""

    digest: bytes  # a keyed hash of the viewer's id
    until: float
    # The first and last stated times of the erased events that were dated ahead, to know their repeats by.
    future_dated: tuple[tuple[float, float], ...] = ()
    revision: int = 0  # rises when such an event comes after the erasure has overtaken it

    @property
    def version(self) -> Version:
        return self.until, 0, self.revision


class Revision(Struct, tag="revision", array_like=True, gc=False):
    """One version of a scenario or an experiment, as an editor published it."""

    path: str  # such as `scenarios.kids`
    number: int
    time: float
    note: str | None
    table: bytes | None  # JSON, or None for a deletion
    offset: int | None = None  # where the topic first had it, which readers fill in

    @property
    def version(self) -> Version:
        """Of two editors who publish the same number at once, the one whom Kafka heard first wins."""
        return self.number, -(self.offset or 0), 0

    @property
    def slot(self) -> str:
        """A later revision takes the slot over, so that compaction removes the old ones."""
        return str(self.number % KEPT_REVISIONS)


Entry = Metadata | Patch | Analysed | Tagged | Model | Setting | Erasure | Revision


def entry_key(entry: Entry) -> str:
    """Entries with one key replace each other."""
    match entry:
        case Patch():
            name = f"{entry.field}:{entry.video_id}"
        case Revision():
            name = f"{entry.slot}:{entry.path}"
        case Model() | Setting():
            name = entry.name
        case Erasure():
            name = entry.digest.hex()
        case _:
            name = entry.video_id
    return f"{entry.__struct_config__.tag}:{name}"


def upgraded(entry: Entry) -> Entry:
    """An entry of format 1 as it is written now. Any other comes back as it is."""
    if isinstance(entry, Model) and entry.name in ("shards", "frozen"):
        return Setting(entry.name, entry.version, entry.blob)
    if isinstance(entry, Metadata | Patch):
        stated, received, offset = entry.version
        if stated > received + CLOCK_TOLERANCE_S:
            entry = replace(entry, version=(received, received, offset))
        if isinstance(entry, Metadata) and entry.video.first_uploaded_at is None:
            entry.video.updated_at = min(entry.video.updated_at, received + CLOCK_TOLERANCE_S)
            entry.video.first_uploaded_at = entry.video.updated_at
    return entry
