"""Uploads and deletions in the background."""

import contextlib
import random
import threading
import time
from collections.abc import Iterator

from .rig import Rig
from .simulation import Keyed, keyed

UPLOADS_A_SECOND = 10  # and as many deletions


@contextlib.contextmanager
def changing_catalogue(rig: Rig) -> Iterator[None]:
    """Each upload comes with the deletion of a video drawn by lot. Afterwards both are taken back."""
    platform, stop, changed = rig.platform, threading.Event(), []
    first = time.time_ns() // 10**6  # a number that no earlier run has used

    def change() -> None:
        lots = random.sample(range(platform.videos), platform.videos // 4)
        for upload, gone in zip(platform.uploads(range(first, first + len(lots))), lots, strict=True):
            if stop.wait(1 / UPLOADS_A_SECOND):
                return
            rig.send("uploads", [upload, _deletion(gone)])
            changed.append(gone)

    thread = threading.Thread(target=change)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        for at, gone in enumerate(changed):
            rig.send("uploads", [_deletion(first + at), *platform.uploads(range(gone, gone + 1))])
        rig.producer.flush()


def _deletion(number: int) -> Keyed:
    return keyed(f"video-{number}", {"video_id": f"video-{number}", "deleted": True})
