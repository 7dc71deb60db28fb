"""What one replica of the API holds. Every route gets it as its first argument."""

from ....models.schema.arrival import Clock
from ....streams.config.settings import Settings
from ....streams.roles.backend import Backend
from ...campaigns.pacing import Pacer
from ...configured_lists import configured_lists
from ..http.access import Access
from ..http.admission import Admission
from .cache import ResponseCache
from .cursors import CursorStore
from .known_filters import KnownFilters
from .search import SearchKeeper
from .tag_map import TagMapCache


class Api:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.access = Access(settings)
        self.admission = Admission()
        self.backend = backend = Backend(settings)
        self.lists = configured_lists(settings, backend)
        self.cache = ResponseCache(settings, backend, self.lists)
        self.cursors = CursorStore(backend)
        self.known_filters = KnownFilters()
        self.search = SearchKeeper(backend, self.lists.matcher)
        self.tag_map = TagMapCache(backend)
        self.pacer = Pacer()
        self.clock = Clock()

    def require_ready(self) -> None:
        self.backend.require_ready()
