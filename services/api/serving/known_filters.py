"""The profiles' filters that this replica has seen, so that a child's lists stay safe while Redis is down."""

from ....models.lists import Clauses
from ....models.numerics.bounded import drop_oldest

_MAX_VIEWERS = 200_000  # about 20 MB
_MAX_SHARED = 10_000


class KnownFilters:
    """It holds no id: only a hash that differs from process to process."""

    def __init__(self) -> None:
        self._by_viewer: dict[int, Clauses] = {}
        self._shared: dict[Clauses, Clauses] = {}  # most profiles have one of a few filters

    def of(self, user_id: str | None) -> Clauses:
        return self._by_viewer.get(hash(user_id), ())

    def note(self, user_id: str | None, clauses: Clauses) -> None:
        self._by_viewer.pop(hash(user_id), None)
        if clauses:
            if len(self._shared) >= _MAX_SHARED:
                self._shared.clear()
            self._by_viewer[hash(user_id)] = self._shared.setdefault(clauses, clauses)
            drop_oldest(self._by_viewer, _MAX_VIEWERS)
