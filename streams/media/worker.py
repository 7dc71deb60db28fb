"""The decoder's own process: takes jobs from standard input, and ends the moment that closes."""

import errno
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import cv2
import msgspec
from xxhash import xxh3_64_hexdigest

from ...models.vision.errors import MediaError, StorageDown
from ...models.vision.footage import survey
from .files import Files
from .hls import Hls, is_playlist
from .jobs import LENGTH, Job, Outcome, pack
from .roots import Roots

_HEAD_BYTES = 1 << 16
_DISK_TROUBLE = {errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.EHOSTDOWN, errno.ENOSPC}


def carry_out(job: Job) -> Outcome:
    try:
        files = Files(Roots(job.roots))
        opened = files.open(job.uri)
        with opened.file as file:
            if not (head := file.read(_HEAD_BYTES)):
                raise MediaError("it is empty")
            file.seek(0)
            source = Hls(files, opened) if is_playlist(head) else file
            stamp = source.stamp if isinstance(source, Hls) else opened.stamp
            fingerprint = stamp and xxh3_64_hexdigest(stamp.encode() + head)
            if fingerprint and fingerprint == job.known:
                return Outcome(fingerprint)
            return Outcome(fingerprint, survey(source, job.recipe))
    except MediaError as error:
        return Outcome(error=str(error), passing=isinstance(error, StorageDown))
    except OSError as error:
        return Outcome(error=f"it cannot be read: {error.strerror}", passing=error.errno in _DISK_TROUBLE)
    except Exception as error:  # whatever a file does to the libraries, it fails alone
        return Outcome(error=f"it cannot be decoded: {type(error).__name__}: {error}")


def _answer(job: Job, answers: BinaryIO) -> None:
    answers.write(pack(carry_out(job)))
    answers.flush()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    cv2.setNumThreads(1)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not mix with the answers
    # Jobs run on a second thread, so that this one sees the parent die even while a decoder hangs.
    thread = ThreadPoolExecutor(1)
    while header := sys.stdin.buffer.read(LENGTH.size):
        job = msgspec.msgpack.decode(sys.stdin.buffer.read(*LENGTH.unpack(header)), type=Job)
        thread.submit(_answer, job, answers)
    os._exit(0)


if __name__ == "__main__":
    main()
