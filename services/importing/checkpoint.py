"""How far an interrupted import came.

The system may have been emptied since. So a checkpoint also records what the API showed of a few of the sent
rows, and is used only if the API still shows as much.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from xxhash import xxh3_128_hexdigest

from ...models.schema.events import decode_event
from ..client import ApiClient
from .spool import CheckedRow

_BATCHES_BETWEEN = 10
_SPOT_CHECKS = 8
_HISTORY_SHOWN = 50  # a history this long may have lost its older plays


class _SpotCheck(Struct):
    """A row that was sent, and what the system then showed of it."""

    index: int  # not the viewer's id, which is personal data
    plays: int
    in_history: bool


class _SavedProgress(Struct):
    version: Literal[1]
    done: int
    checks: list[_SpotCheck] = msgspec.field(name="witnesses")


class ImportCheckpoint:
    def __init__(self, folder: Path, client: ApiClient, digest: str) -> None:
        system = f"{client.url} {client.status()['kafka_brokers']}"
        self._path = folder / f"{xxh3_128_hexdigest(f'{system} {digest}'.encode())}.json"
        self._client = client
        self._rows: dict[int, CheckedRow] = {}  # the rows to check, by index, from all over the sent part
        self._batches = 0

    def done(self, rows: Callable[[], Iterable[CheckedRow]]) -> int:
        """How many of the rows, from the first, need not be sent again."""
        try:
            saved = msgspec.json.decode(self._path.read_bytes(), type=_SavedProgress)
        except (OSError, msgspec.DecodeError):
            return 0
        checks = {check.index: check for check in saved.checks}
        sent = {index: row for index, row in enumerate(islice(rows(), saved.done)) if index in checks}
        seen = False
        for index, row in sent.items():
            plays, history = self._shown(row)
            missing = row.video_id not in history and len(history) < _HISTORY_SHOWN
            if plays < checks[index].plays or (checks[index].in_history and missing):
                seen = False
                break
            seen = seen or (row.video_id in history and index >= saved.done - _SPOT_CHECKS)
        if not seen:
            self.remove()
            return 0
        self._rows = sent
        return saved.done

    def advance(self, done: int, batch: Sequence[CheckedRow]) -> None:
        """Lookups reflect the first `done` rows, of which `batch` is the last."""
        self._rows[done - len(batch)] = batch[0]
        if len(self._rows) > 2 * _SPOT_CHECKS:
            self._rows = dict(list(self._rows.items())[::2])
        self._batches += 1
        if self._batches % _BATCHES_BETWEEN:
            return
        last = batch[-_SPOT_CHECKS:]
        checks = []
        for index, row in (self._rows | dict(enumerate(last, done - len(last)))).items():
            plays, history = self._shown(row)
            checks.append(_SpotCheck(index, plays, row.video_id in history))
        with suppress(OSError):  # without a checkpoint, a second run only takes longer
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_bytes(msgspec.json.encode(_SavedProgress(1, done, checks)))

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _shown(self, row: CheckedRow) -> tuple[int, list[str]]:
        """The number of plays of the row's video, and its viewer's history."""
        video = self._client.video(row.video_id) if row.video_id else None
        viewer = self._client.viewer(decode_event(row.record, row.time).user_id)
        history = [play["video_id"] for play in viewer["history"]] if viewer else []
        return video["plays"] if video else 0, history
