"""Sends playback events in batches from a thread, and tries again until the API has them."""

import json
import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Self

from .connection import ApiError
from .operations import Client
from .types import Playback

log = logging.getLogger(__name__)

_BATCH_BYTES = 250_000  # within what a token may post
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.1, 30
_ABOUT_THE_EVENTS = (400, 403, 413)  # any other refusal may pass, or end when someone mends the setup


def _log_refused(event: Playback, reason: str) -> None:
    log.warning("nextreel refused an event: %s", reason)


class EventBatcher:
    """Any thread may `add`. Leave its `with` block, or `close` it, before the process ends.

    `on_refused` is told of each event that the API will never take, and why.
    """

    def __init__(
        self, client: Client, *, batch_size: int = 200, interval_s: float = 1, max_waiting: int = 100_000,
        on_refused: Callable[[Playback, str], object] = _log_refused,
    ) -> None:  # fmt: skip
        self._client, self._on_refused = client, on_refused
        self._batch_size, self._interval_s, self._max_waiting = batch_size, interval_s, max_waiting
        self._waiting: deque[str] = deque()  # as JSON, so that the caller may change or reuse an event
        self._changed = threading.Condition()
        self._added = self._done = self._flush_to = 0  # events so far
        self._last_time, self._trouble, self._closed = 0.0, "", False
        threading.Thread(target=self._run, name="nextreel-events", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(self, event: Playback, timeout_s: float = 60) -> None:
        """Returns at once, unless `max_waiting` events wait. Raises `TimeoutError` if no room comes."""
        with self._changed:
            if self._closed:
                raise RuntimeError("The batcher is closed.")
            self._wait_until(lambda: self._added - self._done < self._max_waiting, timeout_s)
            if event.get("timestamp") is None:
                # With its own time, an event that arrives twice counts once, and keeps its place in order.
                self._last_time = max(time.time(), self._last_time + 1e-6)
                event = {**event, "timestamp": self._last_time}
            self._waiting.append(json.dumps(event, allow_nan=False))
            self._added += 1
            if len(self._waiting) == self._batch_size:
                self._changed.notify_all()

    def flush(self, timeout_s: float = 60) -> None:
        """Waits until the API has answered for every event so far, or raises `TimeoutError`."""
        with self._changed:
            wanted = self._flush_to = self._added
            self._changed.notify_all()
            self._wait_until(lambda: self._done >= wanted, timeout_s)

    def close(self, timeout_s: float = 60) -> None:
        try:
            self.flush(timeout_s)
        finally:
            with self._changed:
                self._closed = True
                self._changed.notify_all()

    def _wait_until(self, condition: Callable[[], bool], timeout_s: float) -> None:
        if not self._changed.wait_for(condition, timeout_s):
            raise TimeoutError(f"{self._added - self._done:,} events are not sent yet. {self._trouble}")

    def _is_due(self) -> bool:
        return self._closed or self._done < self._flush_to or len(self._waiting) >= self._batch_size

    def _run(self) -> None:
        while not self._closed:
            batch, size = [], 0
            with self._changed:
                self._changed.wait_for(self._is_due, self._interval_s)
                while self._waiting and len(batch) < self._batch_size:
                    size += len(self._waiting[0]) + 1
                    if batch and size > _BATCH_BYTES:
                        break
                    batch.append(self._waiting.popleft())
            if batch and self._deliver([json.loads(each) for each in batch]):
                with self._changed:
                    self._done += len(batch)
                    self._changed.notify_all()

    def _deliver(self, events: list[Playback]) -> bool:
        """False if the batcher was closed first."""
        wait_s = _FIRST_WAIT_S
        while not self._closed:
            try:
                rejected = self._client.post_events(events)["rejected"]
            except Exception as error:  # the function that gives the key may fail too
                refusal = error if isinstance(error, ApiError) else None
                if not refusal or refusal.status not in _ABOUT_THE_EVENTS:
                    self._trouble = f"The last try failed: {error!r}"
                    log.warning("Events wait for nextreel. %s", self._trouble)
                    time.sleep((refusal.retry_after_s if refusal else 0) + wait_s * random.uniform(0.5, 1))
                    wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
                    continue
                if not refusal.rejected and (half := len(events) // 2):  # one event may be the cause
                    return self._deliver(events[:half]) and self._deliver(events[half:])
                rejected = refusal.rejected or [{"index": 0, "reason": refusal.detail}]
            self._trouble = ""
            for each in rejected:
                try:
                    self._on_refused(events[each["index"]], each["reason"])
                except Exception:
                    log.exception("`on_refused` failed.")
            return True
        return False
