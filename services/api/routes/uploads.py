"""Video files sent to the API."""

import asyncio
import tempfile
from contextlib import closing
from pathlib import PurePosixPath
from typing import IO, Annotated

import msgspec
from msgspec import Meta, Struct

from ....models.child_process import ChildFailed, ChildProcess
from ....models.schema.videos import Upload
from ....streams.errors import Unavailable
from ...video_suffixes import VIDEO_SUFFIXES
from ..http import Refused, RequestContext, Route
from ..serving.state import Api
from ..serving.upload_folder import new_video_id, remove_folder, store_file, upload_folder
from .files import VIDEO_TYPES

MAX_FILE_BYTES = 2 << 30
_FIRST_LOOK_S = 30
_looking = asyncio.Semaphore(2)  # each look is a process with FFmpeg in it


class FileName(Struct):
    name: Annotated[str, Meta(max_length=512, description="The file's name, which gives the title.")] = ""


class UploadReceipt(Struct, omit_defaults=True):
    video_id: str
    warning: Annotated[str | None, Meta(description="Why a browser may not play it.")] = None


@Route("POST", "/v1/files", ["write"], query=FileName, status=202)
async def post_file(api: Api, request: RequestContext[FileName]) -> UploadReceipt:
    """Add a video by sending its file, of up to 2 GiB, as the body."""
    name = PurePosixPath(request.query.name)
    if (folder := upload_folder(api.settings)) is None:
        raise Refused(
            409,
            "This server takes no files. Set NEXTREEL_UPLOAD_FOLDER to an absolute path or an s3 URL that "
            "lies under NEXTREEL_MEDIA_ROOTS, and that the analyzers can read.",
        )
    if (suffix := name.suffix.lower()) not in VIDEO_SUFFIXES:
        raise Refused(
            415, f"{request.query.name!r} is not named as a video file, such as .mp4, .mov or .webm."
        )
    video_id = new_video_id()
    uri = f"{folder}/{video_id}/video{suffix}"
    try:
        with tempfile.NamedTemporaryFile() as spool:
            await _receive(request, spool)
            fault, warning = await _first_look(spool.name)
            if fault:
                raise Refused(415, f"The file is no video: {fault}.")
            await asyncio.to_thread(store_file, spool, uri)
        upload = Upload(video_id, title=name.stem.replace("_", " "), uri=uri, updated_at=api.clock.now())
        # Kafka may have taken a record whose sending failed, so the file stays even then.
        await api.backend.send_records("uploads", [(video_id, msgspec.json.encode(upload))])
    except OSError as error:
        await asyncio.to_thread(remove_folder, f"{folder}/{video_id}")
        raise Unavailable(f"The file cannot be stored: {error.strerror or error}.") from None
    if suffix not in VIDEO_TYPES:
        warning = f"Browsers do not play {suffix[1:].upper()} files."
    return UploadReceipt(video_id, warning)


async def _receive(request: RequestContext, spool: IO[bytes]) -> None:
    if request.http.content_type.startswith("multipart/"):
        raise Refused(415, "Send the file itself as the body, not a form.")
    async for chunk in request.chunks(MAX_FILE_BYTES):
        await asyncio.to_thread(spool.write, chunk)
    if not spool.tell():
        raise Refused(400, "The file is empty.")
    await asyncio.to_thread(spool.flush)


async def _first_look(path: str) -> tuple[str | None, str | None]:
    """In another process, since a file may crash FFmpeg or hang it. The analyzer then has the last word."""
    async with _looking:
        with closing(ChildProcess("nextreel.models.vision.playability:first_look")) as child:
            try:
                return await asyncio.wait_for(asyncio.to_thread(child.call, path), _FIRST_LOOK_S)
            except (ChildFailed, TimeoutError):
                return None, None
