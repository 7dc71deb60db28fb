"""What every role must know: the videos, the published models, settings, rules and who was erased."""

from .catalog import AnalysisState, Catalog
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
)
from .facts import NO_FACTS, VideoFacts
from .uploads import PATCHABLE, next_upload, patches

__all__ = [
    "NO_FACTS", "PATCHABLE", "Analysed", "AnalysisState", "Catalog", "Entry", "Erasure", "Metadata", "Model",
    "Patch", "Revision", "Setting", "Tagged", "Version", "VideoFacts", "entry_key", "next_upload", "patches",
]  # fmt: skip
