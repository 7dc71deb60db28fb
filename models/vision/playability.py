"""A first look at a file: whether it is a video at all, and whether browsers will play it."""

from contextlib import closing
from itertools import islice

from .decoding import FrameReader
from .errors import MediaError
from .pixels import read_still

_CONTAINERS = {"mov", "matroska", "ogg"}  # FFmpeg's names, which include MP4 and WebM
_CODECS = {"h264", "vp8", "vp9", "av1"}
_SOUND_CODECS = {"aac", "mp3", "opus", "vorbis", "flac", "pcm_s16le"}
_H264_PIXELS = {"yuv420p", "yuvj420p"}  # 8 bits and 4:2:0; not every browser decodes the others


def first_look(path: str) -> tuple[str | None, str | None]:
    """Why the file is no video, and why a browser may not play it. Each is None if it does not apply."""
    try:
        with open(path, "rb") as file:
            if read_still(file) is None:
                file.seek(0)
                with closing(FrameReader(file, every_frame=True)) as reader:
                    frames = list(islice(reader.frames(), 2))
                    if not frames:
                        return "none of its frames can be decoded: it is damaged or encrypted", None
                    if len(frames) > 1 or reader.sound_codecs:
                        return None, _obstacle(reader, frames[0].picture.format.name)
    except MediaError as error:
        return str(error), None
    return "it is a still picture", None


def _obstacle(reader: FrameReader, pixels: str) -> str | None:
    if reader.container_name not in _CONTAINERS:
        return f"Browsers do not play {reader.container_name.upper()} files."
    if reader.codec not in _CODECS:
        return f"Many browsers do not play its codec, {reader.codec.upper()}."
    if reader.codec == "h264" and pixels not in _H264_PIXELS:
        return f"Many browsers do not play H.264 with its pixel format, {pixels}."
    if reader.sound_codecs and _SOUND_CODECS.isdisjoint(reader.sound_codecs):
        return f"Many browsers do not play its sound, {reader.sound_codecs[0].upper()}."
    return None
