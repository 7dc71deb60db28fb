"""The folder of the files that were sent to the API. A file goes with its video, and a bad file takes it."""

import asyncio
import contextlib
import logging
import re
import secrets
import shutil
from typing import IO

import msgspec
from fsspec.core import url_to_fs

from ....models.schema.videos import Upload
from ....models.vision.errors import MediaError, is_the_contents_fault
from ....streams.config.settings import Settings
from ....streams.errors import Unavailable
from ....streams.media.roots import LocalLocation, Roots, WebLocation
from .state import Api

log = logging.getLogger(__name__)

_OWN_ID = re.compile(r"upload-[0-9a-f]{16}")
_RETRY_S = 10


def new_video_id() -> str:
    return f"upload-{secrets.token_hex(8)}"


def upload_folder(settings: Settings) -> str | None:
    """None unless it is set, and is a folder or an S3 prefix under the media roots."""
    with contextlib.suppress(MediaError):
        place = Roots(settings.media_roots).admit(settings.upload_folder or "")
        if isinstance(place, LocalLocation):
            return str(place.path)
        if not isinstance(place, WebLocation):
            return f"s3://{'/'.join(place)}".rstrip("/")
    return None


def store_file(spool: IO[bytes], uri: str) -> None:
    spool.seek(0)
    try:
        files, path = url_to_fs(uri, **({} if uri.startswith("s3:") else {"auto_mkdir": True}))
        with files.open(path, "wb") as file:
            shutil.copyfileobj(spool, file)
    except Exception as error:  # each fsspec back end has errors of its own
        raise OSError(str(error)) from error


def remove_folder(folder: str) -> bool:
    """Whether it is gone."""
    try:
        files, path = url_to_fs(folder)
        files.invalidate_cache(path)  # another replica may have written it
        files.rm(path, recursive=True)
    except FileNotFoundError:
        pass
    except Exception as error:
        log.warning("%s could not be removed: %s", folder, error)
        return False
    return True


class UploadSweeper:
    """Every replica runs one, since doing the same twice does no harm."""

    def __init__(self, api: Api) -> None:
        self._api, self._folder = api, upload_folder(api.settings)
        self._changed: asyncio.Queue[str] = asyncio.Queue()
        if self._folder:
            api.backend.catalog.video_listeners.append(self._note)

    async def run(self) -> None:
        """Start it once the catalogue is read whole, or it would act on a state that has passed."""
        while True:
            video_id = await self._changed.get()
            if not await self._sweep(video_id):
                asyncio.get_running_loop().call_later(_RETRY_S, self._note, video_id)

    def _note(self, video_id: str) -> None:
        if _OWN_ID.fullmatch(video_id):
            self._changed.put_nowait(video_id)

    async def _sweep(self, video_id: str) -> bool:
        """False if it has to be tried again."""
        backend, place = self._api.backend, f"{self._folder}/{video_id}"
        stored, analysis = backend.catalog.metadata(video_id), backend.catalog.analysis(video_id)
        if stored and stored.video.deleted:
            return await asyncio.to_thread(remove_folder, place)
        failed = analysis and backend.catalog.analysis_state(video_id) == "failed"
        if analysis and failed and analysis.uri.startswith(place) and is_the_contents_fault(analysis.error):
            deletion = Upload(video_id, updated_at=self._api.clock.now(), deleted=True)
            try:
                await backend.send_records("uploads", [(video_id, msgspec.json.encode(deletion))])
            except Unavailable:
                return False
        return True
