"""Opens what lies under the media roots, on a disk, a web server or S3, as seekable files."""

import errno
import io
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import quote, unquote, urljoin, urlsplit

import httpx

from ...models.vision.errors import FileMissing, MediaError, StorageDown
from .roots import LocalLocation, Roots, S3Location, WebLocation

_BLOCK, _BLOCKS_KEPT = 2 << 20, 16
_TIMEOUT_S = 10
_MAX_REDIRECTS = 10
_MAX_DOWNLOAD = 16 << 30
_REFUSALS = {404: FileMissing, 410: FileMissing, 408: StorageDown, 425: StorageDown, 429: StorageDown}
# Others, such as too many open files, are the machine's fault and not the upload's.
_WRONG_PATH = {errno.EACCES, errno.EPERM, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.ENXIO}


class Opened(NamedTuple):
    file: BinaryIO
    stamp: str  # changes when the file does; empty if its storage cannot tell
    url: str  # what a playlist's relative names start from


def resolve(base: str, reference: str) -> str:
    """The uri that a playlist at the URL `base` means by `reference`."""
    if base.startswith("s3:") and not urlsplit(reference).scheme:  # urljoin knows no s3
        joined = urlsplit(urljoin(f"http{base[2:]}", reference))
        return f"s3://{joined.netloc}{unquote(joined.path)}"
    return urljoin(base, reference)


class Files:
    """Every read goes through `open`, and so through the roots."""

    def __init__(self, roots: Roots) -> None:
        self._roots = roots

    def open(self, uri: str) -> Opened:
        match location := self._roots.admit(uri):
            case LocalLocation():
                return self._open_local(location)
            case WebLocation():
                return self._open_web(uri)
            case S3Location():
                return self._open_s3(location)

    def _open_local(self, location: LocalLocation) -> Opened:
        try:
            descriptor = _open_without_links(location.path)
        except FileNotFoundError:
            if not self._roots.is_mounted(location):
                raise StorageDown("its media root is missing") from None
            raise FileMissing("there is no such file") from None
        except OSError as error:
            if error.errno not in _WRONG_PATH:
                raise
            raise MediaError(f"it cannot be opened: {error.strerror}") from None
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            os.close(descriptor)
            raise MediaError("it is a folder, a pipe or a device, not a file")
        return Opened(
            open(descriptor, "rb"), f"{status.st_size} {status.st_mtime_ns}", location.path.as_uri()
        )

    @cached_property
    def _web(self) -> httpx.Client:
        return httpx.Client(timeout=_TIMEOUT_S, headers={"Accept-Encoding": "identity"})

    def _open_web(self, uri: str) -> Opened:
        with self._get(uri, range(_BLOCK)) as response:
            if response.status_code != 206:
                return _download(response)
            url, stamp, size = str(response.url), _stamp(response), _size(response)
            first = b"" if size is None else _body(response)
        if size is None:
            with self._get(url) as response:
                return _download(response)

        def fetch(start: int, end: int) -> bytes:
            if start == 0:
                return first
            with self._get(url, range(start, end)) as response:
                if response.status_code != 206 or _size(response) != size:
                    raise StorageDown("the file changed while it was read")
                return _body(response)

        return Opened(io.BufferedReader(_Blocks(size, fetch)), stamp and f"{size} {stamp}", url)

    @contextmanager
    def _get(self, uri: str, part: range | None = None) -> Iterator[httpx.Response]:
        headers = {"Range": f"bytes={part.start}-{part.stop - 1}"} if part else {}
        try:
            for _ in range(_MAX_REDIRECTS):
                location = self._roots.admit(uri)
                if not isinstance(location, WebLocation):
                    raise MediaError("it redirects to something that is no web address")
                with self._web.stream("GET", location.url, headers=headers) as got:
                    if got.next_request is not None:
                        uri = str(got.next_request.url)
                        continue
                    if not got.is_success:
                        kind = (
                            StorageDown if got.is_server_error else _REFUSALS.get(got.status_code, MediaError)
                        )
                        raise kind(f"its server answers {got.status_code}")
                    yield got
                    return
        except httpx.TransportError as error:
            raise StorageDown(f"its server does not answer: {error or type(error).__name__}") from None
        except httpx.DecodingError:
            raise MediaError("its server sends it compressed, and it cannot be decompressed") from None
        raise MediaError("it redirects too many times")

    @cached_property
    def _s3(self) -> Any:
        from s3fs import S3FileSystem  # slow to import

        limits = {"connect_timeout": _TIMEOUT_S, "read_timeout": _TIMEOUT_S}
        s3 = S3FileSystem(use_listings_cache=False)
        s3.config_kwargs = limits | {"retries": {"total_max_attempts": 1}} | s3.config_kwargs
        s3.retries = 1  # the analyzer retries, without holding a decoder
        return s3

    def _open_s3(self, location: S3Location) -> Opened:
        path = "/".join(location)
        with _s3_errors():
            info = self._s3.info(path)
        if info["type"] != "file":
            raise MediaError("it is a folder, not a file")

        def fetch(start: int, end: int) -> bytes:
            with _s3_errors():
                return self._s3.cat_file(path, start=start, end=end)

        file = io.BufferedReader(_Blocks(info["size"], fetch))
        return Opened(file, f"{info['size']} {info['ETag']}", f"s3://{quote(path)}")


def _open_without_links(path: Path) -> int:
    """Open a resolved path step by step, so that a link put in since it was checked is not followed."""
    with ExitStack() as folders:
        folder = None
        for name in path.parts[:-1]:
            flags = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
            folders.callback(os.close, folder := os.open(name, flags, dir_fd=folder))
        # A pipe would block a plain open for ever.
        return os.open(path.name or path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)


def _stamp(response: httpx.Response) -> str:
    return response.headers.get("ETag") or response.headers.get("Last-Modified", "")


def _size(response: httpx.Response) -> int | None:
    """The file's size, or None if ranges are of no use, as when they count the bytes of its gzip."""
    size = response.headers.get("Content-Range", "").rpartition("/")[2]
    as_it_is = response.headers.get("Content-Encoding", "identity").lower() == "identity"
    return int(size) if as_it_is and size.isdecimal() else None


def _body(response: httpx.Response) -> bytes:
    """One block, even if the server sends more than was asked."""
    return next(response.iter_bytes(_BLOCK + 1), b"")[:_BLOCK]


def _download(response: httpx.Response) -> Opened:
    """For a file that cannot be read by ranges."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    for chunk in response.iter_bytes():
        file.write(chunk)
        if file.tell() > _MAX_DOWNLOAD:
            raise MediaError(f"it is over {_MAX_DOWNLOAD >> 30} GiB, and its server sends no ranges")
    size, stamp = file.tell(), _stamp(response)
    file.seek(0)
    return Opened(file, stamp and f"{size} {stamp}", str(response.url))


@contextmanager
def _s3_errors() -> Iterator[None]:
    from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError

    try:
        yield
    except (FileNotFoundError, ParamValidationError):
        raise FileMissing("there is no such file") from None
    except (OSError, BotoCoreError, ClientError) as error:  # wrong credentials too, which can be mended
        raise StorageDown(f"S3 does not give it: {error}") from None


class _Blocks(io.RawIOBase):
    """A remote file, fetched a block at a time."""

    def __init__(self, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self._size, self._position = size, 0

        @lru_cache(_BLOCKS_KEPT)
        def block(index: int) -> bytes:
            start, end = index * _BLOCK, min((index + 1) * _BLOCK, size)
            data = b""
            while start + len(data) < end:  # a server may send less than was asked
                if not (more := fetch(start + len(data), end)):
                    raise StorageDown("the file changed while it was read")
                data += more
            return data[: end - start]

        self._block = block

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        index, skip = divmod(self._position, _BLOCK)
        data = self._block(index)[skip : skip + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
