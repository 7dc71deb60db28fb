"""A file that must not be lost: each save is verified, and the good copy before it is kept."""

import threading
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Generic, TypeVar

from .. import problems
from ..errors import OperatorError
from .storage import Storage, StorageUnavailable

Header = TypeVar("Header")
T = TypeVar("T")

_watched: set[str] = set()  # the paths of damaged files that this process has reported


class Damaged(OperatorError):
    """A file's content is not what was written."""


@contextmanager
def parsing() -> Iterator[None]:
    """Turns whatever a parser raises at broken bytes into `Damaged`."""
    try:
        yield
    except (OperatorError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib, NumPy and msgspec raise a dozen kinds between them
        raise Damaged(f"{error!s:.200}" or type(error).__name__) from error


def verify_checksums(archive: zipfile.ZipFile) -> None:
    with parsing():
        if member := archive.testzip():
            raise Damaged(f"{member} fails its checksum")


class Copies(Generic[Header]):
    """`counts.npz` and `counts.previous.npz`, for example. Blocking: call it from a thread.

    `verify` reads a whole file and returns its header, or raises `Damaged`.
    """

    def __init__(self, storage: Storage, name: str, verify: Callable[[IO[bytes]], Header]) -> None:
        self.storage, self._verify = storage, verify
        self.names = name, _tagged(name, "previous")
        self._verified: dict[str, tuple[str | None, Header | None]] = {}  # by name: version and header

    def read(self, parse: Callable[[IO[bytes]], T | None]) -> T | None:
        """Parses the newest copy. If `parse` raises `Damaged` or gives None, it gets the previous one."""
        for name in self.names:
            with self.opened(name) as file:
                if file and (parsed := parse(file)) is not None:
                    return parsed
        return None

    @contextmanager
    def opened(self, name: str) -> Iterator[IO[bytes] | None]:
        """None for a missing copy. `Damaged` ends the block, and is reported as a problem, not raised."""
        version, file = self.storage.version(name), self.storage.open(name)
        if file is None:
            yield None
            return
        with file:
            try:
                yield file
            except Damaged as error:
                self._report_damage(name, version, error)

    def headers(self) -> list[Header | None]:
        """Of both copies, newest first; None for one that is missing or damaged. Reads what has changed."""
        for name in self.names:
            version = self.storage.version(name)
            if name not in self._verified or self._verified[name][0] != version:
                header = None
                with self.opened(name) as file:
                    header = file and self._verify(file)
                self._verified[name] = version, header
        return [self._verified[name][1] for name in self.names]

    def draft(self, writer: str = "new") -> str:
        """The name to write the next copy under. Two writers must not share one."""
        return _tagged(self.names[0], writer)

    def save(self, write: Callable[[IO[bytes]], None], writer: str = "new") -> None:
        try:
            with self.storage.create(self.draft(writer)) as file:
                write(file)
            self.promote(writer)
        finally:
            with suppress(StorageUnavailable):
                self.storage.delete(self.draft(writer))

    def promote(self, writer: str = "new") -> None:
        """Make the draft the newest copy, if it reads back whole."""
        storage, draft, (newest, previous) = self.storage, self.draft(writer), self.names
        try:
            if (file := storage.open(draft)) is None:
                raise Damaged("it has vanished")
            with file:
                header = self._verify(file)
        except Damaged as error:
            raise StorageUnavailable(f"{storage.path(draft)} does not read back ({error}).") from None
        if (replaced := self.headers()[0]) is not None:  # a damaged copy must not displace a good one
            storage.rename(newest, previous)
            self._verified[previous] = storage.version(previous), replaced
        storage.rename(draft, newest)
        self._verified[newest] = storage.version(newest), header

    def _report_damage(self, name: str, version: str | None, error: Damaged) -> None:
        path = self.storage.path(name)
        problems.report(
            "file_damaged",
            f"The file {path} is damaged ({error}), so another copy is used if there is one. "
            "The learner replaces it: check that one is running. `nextreel restore` also mends a snapshot.",
            about=path,
        )

        def clear_once_replaced() -> None:
            while True:
                time.sleep(1)
                with suppress(StorageUnavailable):
                    if self.storage.version(name) != version:
                        _watched.discard(path)
                        return problems.clear("file_damaged", about=path)

        if path not in _watched:
            _watched.add(path)
            threading.Thread(target=clear_once_replaced, daemon=True).start()


def _tagged(name: str, tag: str) -> str:
    return name.replace(".", f".{tag}.", 1)
