"""The taste of a viewer who has filled My list, and played nothing yet."""

from collections.abc import Mapping

from msgspec.structs import replace

from ..index.filter_index import CatalogIndex
from ..index.long_history import SAVED
from ..schema.interactions import MOSTLY_WATCHED, UserSequence, pack_facts

_LATEST = 10  # enough to show a taste. Each also weakens the viewer's interests, as a play does.


def with_saves_as_plays(
    index: CatalogIndex, sequence: UserSequence, saved_at: Mapping[str, float]
) -> UserSequence:
    """Most sources read only plays, so each saved video becomes a mildly liked one."""
    times: dict[str, float] = {}
    for id_ in reversed(sequence.saved[:_LATEST]):
        rows = [index.store.rows[id_]] if id_ in index.store.rows else index.show(id_).rows[:1]
        times |= {index.videos[row].video_id: saved_at[id_] for row in rows}
    facts = b"".join(pack_facts(time, MOSTLY_WATCHED, SAVED) for time in times.values())
    return replace(sequence, videos=[*times], facts=facts, length=len(times))
