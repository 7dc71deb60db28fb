"""Which videos a lookup needs in memory, when the catalogue is larger than the active set."""

from collections.abc import Iterator

from ..index.store import ItemStore
from ..reranking.scenario import Scenario
from ..viewers.viewer import Viewer
from .narrowing import comma_separated
from .query import Query


def recall_for_list(store: ItemStore, viewer: Viewer, scenario: Scenario, query: Query) -> None:
    """The viewer's own videos, and those that an editor or the caller has named."""
    if store.partial:
        named = [query.after, *(pin.video_id for pin in scenario.pins)]
        # Or a cursor could not keep them out. An id may itself hold a comma, so both readings are recalled.
        named += dict.fromkeys((*query.exclude, *comma_separated(query.exclude, ())))
        named += (video_id for row in scenario.rows or () for video_id in row.video_ids or ())
        store.recall([*_named_by(viewer), *(str(each) for each in named if each is not None)])


def recall_history(store: ItemStore, viewer: Viewer) -> None:
    """Also the videos of the viewer's long memory, which has only their short keys."""
    if store.partial:
        store.recall(_named_by(viewer), viewer.older.keys().tolist())


def _named_by(viewer: Viewer) -> Iterator[str]:
    yield from (play.video_id for play in viewer.plays)
    yield from viewer.bookmarks
    yield from viewer.choices.saves
    yield from (each.video_id for each in viewer.choices.not_interested())
