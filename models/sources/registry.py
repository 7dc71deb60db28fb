"""The list of sources. Counting, candidates, features, reasons, snapshots and warm-up all loop over it."""

from functools import cache
from importlib.metadata import entry_points

from .activity import ViewerActivity
from .base import Source
from .charts import Charts
from .cohorts import Cohorts
from .content import JointSimilarity, TagSimilarity, WordSimilarity
from .covisitation import CoVisitation
from .embedding_similarity import EmbeddingSimilarity
from .factors import Factors
from .item_embeddings import ItemEmbeddings
from .languages import LanguageLikes
from .long_tail import LongTail
from .metadata import MetadataMatch
from .new_videos import NewVideos
from .popularity import Popularity
from .predicted_taste import PredictedTaste
from .session_knn import SessionKnn
from .show_starts import ShowStarts
from .topics import ViewerTopics

# A source may use those before it.
BUILT_IN: tuple[type[Source], ...] = (
    ViewerActivity,
    Popularity,
    CoVisitation,
    SessionKnn,
    ItemEmbeddings,
    Factors,
    TagSimilarity,
    WordSimilarity,
    EmbeddingSimilarity,
    MetadataMatch,
    PredictedTaste,
    JointSimilarity,
    NewVideos,
    ViewerTopics,
    LongTail,
    Cohorts,
    LanguageLikes,
    ShowStarts,
    Charts,
)


@cache
def registered_sources() -> tuple[type[Source], ...]:
    """Ours, then those that installed packages name in the entry point group `nextreel.sources`."""
    added = sorted(entry_points(group="nextreel.sources"), key=lambda entry: entry.name)
    return *BUILT_IN, *(entry.load() for entry in added)
