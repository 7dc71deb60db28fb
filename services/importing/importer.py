"""Sends checked rows to a running system, and waits until lookups reflect them."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from ...models.schema.videos import decode_video
from ...streams.errors import OperatorError
from ..client import ApiClient
from ..read_options import ReadOptions
from .checkpoint import ImportCheckpoint
from .event_rows import event_rows
from .spool import CheckedRow, Spool
from .tally import SHOWN, Tally, listed
from .video_rows import video_rows

# Kafka keeps order only within a partition, and the learner must see plays in about the order they happened.
# So batches are small, and grow only as a share of what has been sent.
BATCH_ROWS, _MOST_BATCH_ROWS, _BATCH_SHARE = 2000, 10_000, 0.01
_MOST_IN_FLIGHT = 12  # batches that lookups may not reflect yet
_BATCH_BYTES = 4 * 1024 * 1024
_VIDEOS_COMPARED = 50
_LEARNER_AWAITED_S = 3


class _SentVideo(NamedTuple):
    uri: str | None
    updated_at: float
    deleted: bool


@dataclass
class Importer:
    client: ApiClient
    options: ReadOptions
    checkpoints: Path
    rate: float | None = None  # rows a second
    progress: Callable[[str, float], object] = lambda step, share: None
    _sent: dict[str, _SentVideo] = field(default_factory=dict)
    _durations: dict[str, float | None] = field(default_factory=dict)

    def videos(self, path: Path, tally: Tally) -> None:
        with self._spooled("Reading videos", path, video_rows(path, tally, self.options), tally) as spool:
            for done, batch in self._send("/v1/videos", spool.in_time_order(), tally):
                for row in batch:
                    video = decode_video(row.record, row.time)
                    self._sent[row.video_id] = _SentVideo(video.uri, row.time, video.deleted)
                self.progress("Sending videos", done / spool.count)
            tally.remarks["replaced by a later row of the same video"] = spool.count - len(self._sent)
        sample = list(self._sent)[:: len(self._sent) // _VIDEOS_COMPARED + 1]
        if outdated := [video_id for video_id in sample if self._is_outdated(video_id)]:
            tally.note(
                f"{len(outdated)} of the {len(sample)} videos compared had been changed or deleted after "
                f"their `updated_at` or the file's time, and stay so: {listed(outdated)}"
            )

    def analyses(self, tally: Tally) -> str | None:
        """Wait for the videos' files. Returns what the operator must put right, if anything."""
        files = {video_id: sent.uri for video_id, sent in self._sent.items() if sent.uri}
        failures: dict[str, str] = {}
        for done, video_id in enumerate(files):
            self.progress("Analysing files", done / len(files))
            if error := self._analysis_error(video_id):
                failures[video_id] = error
        if files:
            self.progress("Analysing files", 1.0)
        tally.remarks["with a file that could not be analysed"] = len(failures)
        for video_id, error in list(failures.items())[:SHOWN]:
            tally.note(f"not analysed, {video_id!r}: {error}")
        if outside := [files[name] for name, error in failures.items() if "NEXTREEL_MEDIA_ROOTS" in error]:
            return (
                f"The server may not read {len(outside):,} of the files. Add {_common_root(outside)} to "
                "NEXTREEL_MEDIA_ROOTS where it runs, restart it, and import again."
            )
        return "None of the files could be analysed." if failures and len(failures) == len(files) else None

    def events(self, path: Path, tally: Tally) -> None:
        rows = event_rows(path, tally, self.options, self._duration)
        with self._spooled("Reading events", path, rows, tally) as spool:
            checkpoint = ImportCheckpoint(self.checkpoints, self.client, spool.digest())
            start = checkpoint.done(spool.in_time_order)
            tally.remarks["sent already by an import that was interrupted"] = start
            for done, batch in self._send("/v1/events", spool.in_time_order(start), tally):
                checkpoint.advance(start + done, batch)
                self.progress("Sending events", (start + done) / spool.count)
            checkpoint.remove()
            self._count_unknown(spool, tally)
        if not self._learner_catches_up():
            tally.note("the ranker goes on learning from these rows, until `nextreel status` shows no lag")

    def _learner_catches_up(self) -> bool:
        """Waits only briefly: after a large import the learner needs minutes, and lookups do not need it."""
        deadline = time.monotonic() + _LEARNER_AWAITED_S
        while self.client.status()["lag_by_stage"]["learner"]:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True

    def _spooled(self, step: str, path: Path, rows: Iterable[CheckedRow], tally: Tally) -> closing[Spool]:
        tally.on_progress = partial(self.progress, step)
        spool = Spool(rows)
        self.progress(step, 1.0)
        if not spool.count:
            spool.close()
            raise NothingToImport(f"{path} has no row that can be imported.")
        return closing(spool)

    def _send(
        self, route: str, rows: Iterable[CheckedRow], tally: Tally
    ) -> Iterator[tuple[int, list[CheckedRow]]]:
        """Sends the rows. Gives each batch once lookups reflect it, with the number of rows up to its end.

        Only intake sets the pace, so that the later stages work on earlier batches meanwhile.
        """
        client, sent, due = self.client, 0, 0.0
        in_flight: list[tuple[int, list[CheckedRow]]] = []
        latest, oldest, covered = "", "", 0  # two marks, and how many batches lie before the older one
        for batch in _batches(rows, min(_MOST_BATCH_ROWS, max(1, int((self.rate or 1e9) / 4)))):
            if self.rate:
                time.sleep(max(0.0, due - time.monotonic()))
                due = time.monotonic() + len(batch) / self.rate
            for index, reason in client.post(route, [row.record for row in batch]):
                tally.refuse(batch[index].place, reason)
            sent += len(batch)
            in_flight.append((sent, batch))
            previous, (_, latest) = latest, client.progress("now")
            if previous:
                client.wait_for(previous, only_intake=True)
            if not covered:
                oldest, covered = latest, len(in_flight)
            if len(in_flight) >= _MOST_IN_FLIGHT:
                client.wait_for(oldest)
            awaited, oldest = client.progress(oldest)
            if awaited is None or len(in_flight) >= _MOST_IN_FLIGHT:
                yield from in_flight[:covered]
                in_flight, covered = in_flight[covered:], 0
        client.wait_for(latest or "now")
        yield from in_flight
        if not tally.kept:
            raise NothingToImport("The server refused every row.")

    def _is_outdated(self, video_id: str) -> bool:
        sent, stored = self._sent[video_id], self.client.video(video_id)
        return stored["updated_at"] > sent.updated_at if stored else not sent.deleted

    def _analysis_error(self, video_id: str) -> str | None:
        backoff, pending = self.client.backoff(), None
        while (video := self.client.video(video_id)) and video["analysis"]["state"] == "pending":
            # The files ahead of this one may take hours, so give up only if the queue stands still.
            was_pending, pending = pending, self.client.status()["analyses_pending"]
            if pending != was_pending:
                backoff = self.client.backoff()
            backoff.wait(partial(self._why_pending, pending))
        return video["analysis"].get("error") if video else None

    def _why_pending(self, pending: int) -> str:
        problems = self.client.call("GET", "/v1/problems", allowed=(403,))
        named = f" The system reports: {' '.join(problems)}" if problems and type(problems) is list else ""
        return f"{pending:,} files await analysis. Check that an analyzer runs.{named}"

    def _duration(self, video_id: str) -> float | None:
        if video_id not in self._durations:
            self._durations[video_id] = self.client.durations([video_id]).get(video_id)
        return self._durations[video_id]

    def _count_unknown(self, spool: Spool, tally: Tally) -> None:
        unknown: dict[str, int] = {}
        counts = spool.rows_per_video()
        while some := dict(islice(counts, BATCH_ROWS)):
            known = self.client.durations(list(some))
            unknown |= {video_id: rows for video_id, rows in some.items() if video_id not in known}
        if unknown:
            tally.note(
                f"of videos unknown to the catalogue: {sum(unknown.values()):,}, which count once these "
                f"arrive: {listed(unknown)}"
            )


class NothingToImport(OperatorError):
    """The file is empty, or all its rows were refused or skipped."""


def _batches(rows: Iterable[CheckedRow], most: int) -> Iterator[list[CheckedRow]]:
    batch: list[CheckedRow] = []
    size, done, limit = 0, 0, min(BATCH_ROWS, most)
    for row in rows:
        batch.append(row)
        size += len(row.record)
        if len(batch) == limit or size >= _BATCH_BYTES:
            yield batch
            done += len(batch)
            batch, size, limit = [], 0, min(BATCH_ROWS + int(done * _BATCH_SHARE), most)
    if batch:
        yield batch


def _common_root(uris: list[str]) -> str:
    """The folder or URL prefix that holds them all, or the first one's where they have none in common."""
    folders = [uri.split("/")[:-1] for uri in uris]
    levels = takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))
    shared = [names[0] for names in levels]
    return "/".join(shared if shared and shared[-1] else folders[0]) or "their folder"
