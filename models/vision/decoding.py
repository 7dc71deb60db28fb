"""Frames and their times, out of any container that a player opens."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from typing import BinaryIO, NamedTuple, NoReturn, Protocol, runtime_checkable

import av
from av.container import InputContainer
from av.error import FFmpegError
from av.stream import Disposition

from .errors import MediaError

MAX_PIXELS = 8192 * 8192

# Only containers that hold their own pictures. Playlists and scripts would name other files to open.
_CONTAINERS = (
    "mov,matroska,avi,flv,live_flv,asf,mpegts,mpeg,mpegvideo,ogg,mxf,dv,rm,nut,ivf,yuv4mpegpipe,wtv,"
    "h264,hevc,vvc,m4v,obu,av1,gif,apng,mp3,wav,flac,aac"
)
# These state their length, so a file that ends before it is cut short.
_STATE_LENGTH = {"mov", "matroska", "avi", "flv", "asf", "mxf"}
# In these the clock may jump, as where two recordings are joined.
_CLOCK_JUMPS = {"mpegts", "mpeg"}
# These have no clock, and their length is guessed from the bit rate.
_BARE = {"h264", "hevc", "vvc", "m4v", "obu", "av1", "mpegvideo"}
_NOT_THE_PICTURE = Disposition.attached_pic | Disposition.dependent | Disposition.timed_thumbnails

# Frames of this many pixels are decoded with shortcuts, which do not show once they are scaled down.
_SKIP_FRAMES_FROM = 1280 * 720
_SKIP_DEBLOCKING_FROM = 1_500_000
_SKIP_FRAMES_ABOVE_RATE = 20  # a slower video has no frames to spare
_DEFAULT_RATE, _HIGHEST_RATE = 25, 240  # some containers state their clock's rate, such as 90,000
_LONGEST_PRE_ROLL_S = 10  # decoded from a key frame only to reach the wanted time
_AVI_DELAY_S = 0.5  # an AVI's first frames come out this late at most, and belong at 0
_CLOCK_BACK_S, _CLOCK_FORWARD_S = 1, 10  # a greater step between two frames is a jump of the clock
_SOUND_OVERHANG_S = 1  # a sound track often outlasts the picture by less than this
_SHORTFALL_S, _SHORTFALL_SHARE = 0.5, 0.005  # a whole file may end this much before its stated length


@runtime_checkable
class Playlist(Protocol):
    """A video that is stored in segments."""

    duration_s: float
    live: bool  # then `duration_s` is only that of the segments listed now

    def runs(self, from_s: float) -> Iterator[tuple[float, BinaryIO]]:
        """Each unbroken run of segments and its starting time, from the segment that holds `from_s`."""
        ...


Source = BinaryIO | Playlist


class Frame(NamedTuple):
    time: float
    picture: av.VideoFrame


class FrameReader:
    """The picture track of a file or a playlist. With `every_frame` false, large videos drop some."""

    def __init__(self, source: Source, every_frame: bool = False) -> None:
        self._source = source
        self._every_frame = every_frame
        self._ran_out = False
        if isinstance(source, Playlist):
            self._track = _Track(next(source.runs(0))[1], every_frame)
            self.duration_s = source.duration_s
        else:
            self._track = _Track(source, every_frame)
            self.duration_s = self._track.stated_s
            if not self.duration_s:
                self.duration_s = self._track.count_seconds()
                source.seek(0)
                self._track = _Track(source, every_frame)
        self.rate = self._track.rate
        self.pixels = self._track.pixels
        self.bit_rate = self._track.bit_rate
        self.container_name = self._track.container_name
        self.codec = self._track.stream.codec_context.codec.canonical_name
        sounds = (stream.codec_context for stream in self._track.stream.container.streams.audio)
        self.sound_codecs = [sound.codec.canonical_name for sound in sounds if sound is not None]
        self.pixel_aspect = float(self._track.stream.sample_aspect_ratio or 1)
        self.seekable = isinstance(source, Playlist) or self.container_name not in _BARE

    def frames(self) -> Iterator[Frame]:
        """The whole video. Afterwards `duration_s` is the length that was seen."""
        if isinstance(self._source, Playlist):
            yield from self._playlist_frames(self._source, 0)
            return
        yield from self._track.frames()
        self._track.check_ending()
        if self.duration_s - self._track.picture_end_s < _SOUND_OVERHANG_S:
            self.duration_s = self._track.picture_end_s

    def window(self, start_s: float, length_s: float) -> Iterator[Frame]:
        """A stretch from `start_s`, or from earlier if the key frame before it is far away."""
        if self._ran_out:
            return
        if isinstance(self._source, Playlist):
            frames = self._playlist_frames(self._source, start_s)
        else:
            frames = self._track.frames(self._track.packets_from(start_s))
        frame = None
        for index, frame in enumerate(frames):
            if index == 0:
                start_s = min(max(start_s, frame.time), frame.time + _LONGEST_PRE_ROLL_S)
            if frame.time >= start_s + length_s:
                return
            if frame.time >= start_s:
                yield frame
        self._ran_out = True
        if frame and frame.time < start_s:  # the last picture stays up while the sound goes on
            yield frame

    def close(self) -> None:
        self._track.close()

    def check_ending(self) -> None:
        """Refuse a file that is cut short, without reading all of it."""
        if not isinstance(self._source, Playlist):
            self._track.seek(self.duration_s - 1)
            self._track.count_seconds()
            self._track.check_ending()

    def _playlist_frames(self, playlist: Playlist, from_s: float) -> Iterator[Frame]:
        for start_s, file in playlist.runs(from_s):
            with closing(_Track(file, self._every_frame)) as track:
                for time, picture in track.frames():
                    yield Frame(start_s + time, picture)


class _Track:
    def __init__(self, file: BinaryIO, every_frame: bool) -> None:
        self._container = container = _open(file)
        self.container_name = container.format.name.split(",")[0]
        self.stream = stream = _picture_stream(container)
        measured_rate = None if self.container_name in _BARE else stream.average_rate
        self.rate = min(float(measured_rate or stream.guessed_rate or _DEFAULT_RATE), _HIGHEST_RATE)
        codec = stream.codec_context
        self.pixels = _pixels(stream)
        if self.pixels > MAX_PIXELS:
            raise MediaError(f"its frames are too large: {codec.width} by {codec.height} pixels")
        self.stated_s = 0.0 if self.container_name in _BARE else (container.duration or 0) / av.time_base
        if self.container_name == "avi":  # FFmpeg shortens an AVI's duration to fit what is there
            self.stated_s = max(self.stated_s, stream.frames * self._tick_s())
        self.bit_rate = container.bit_rate or 0
        self._origin_s = (container.start_time or 0) / av.time_base
        self.picture_end_s = 0.0
        self._any_end_s = 0.0
        self._torn = False  # the last packet read was incomplete

        codec.thread_type = "AUTO"
        # 0 is one for each core. Small frames need only enough to be decoded while others are measured.
        codec.thread_count = 0 if self.pixels >= _SKIP_FRAMES_FROM else 2
        codec.options["max_pixels"] = str(MAX_PIXELS)
        if self.pixels >= _SKIP_DEBLOCKING_FROM:  # block edges vanish when the frame is scaled down
            codec.options["skip_loop_filter"] = "all"
        if self.pixels >= _SKIP_FRAMES_FROM and self.rate > _SKIP_FRAMES_ABOVE_RATE and not every_frame:
            codec.skip_frame = "NONREF"

    def frames(self, packets: Iterator[av.Packet] | None = None) -> Iterator[Frame]:
        """Frames at rising times. Like a player, it carries on past damage."""
        step, shift, previous = 1 / self.rate, -self._origin_s, None
        tick_s, is_avi = self._tick_s(), self.container_name == "avi"
        good = bad = 0
        for packet in self._packets() if packets is None else packets:
            try:
                pictures = self.stream.decode(packet)
                good += 1
            except FFmpegError:
                bad += 1
                continue
            for picture in pictures:
                expected = 0.0 if previous is None else previous + step
                stamp = picture.dts if is_avi else picture.pts  # AVI knows only the order of decoding
                time = expected if stamp is None else stamp * tick_s + shift
                if previous is None:
                    jumped = is_avi and time < _AVI_DELAY_S
                else:
                    steady = -_CLOCK_BACK_S < time - previous < _CLOCK_FORWARD_S
                    jumped = self.container_name in _CLOCK_JUMPS and not steady
                if jumped:
                    shift, time = shift + expected - time, expected
                previous = max(time, 0.0 if previous is None else previous + 0.001)
                yield Frame(previous, picture)
        if bad > good:
            raise MediaError("it is damaged: most of its frames cannot be decoded")
        if previous is not None and self.container_name not in _STATE_LENGTH:
            self.picture_end_s = previous + step

    def packets_from(self, time_s: float) -> Iterator[av.Packet]:
        """From the last key frame before `time_s`."""
        if self.container_name not in _CLOCK_JUMPS:
            self.seek(time_s)
            return self._packets()
        # These have no index, so a seek lands on any frame.
        self.seek(max(time_s - 2 * _LONGEST_PRE_ROLL_S, 0))
        packets, since_key_frame = self._packets(), []
        for packet in packets:
            since_key_frame = [packet] if packet.is_keyframe else [*since_key_frame, packet]
            if packet.pts is not None and packet.pts * self._tick_s() >= self._origin_s + time_s:
                break
        return chain(since_key_frame, packets)

    def seek(self, time_s: float) -> None:
        try:
            self._container.seek(int((self._origin_s + time_s) / self._tick_s()), stream=self.stream)
        except FFmpegError:
            raise MediaError(f"it is cut short or damaged: there is nothing at {time_s:.0f} s") from None

    def count_seconds(self) -> float:
        """Read to the end without decoding, and tell how far the picture goes."""
        packets = sum(1 for _ in self._packets())
        return packets / self.rate if self.container_name in _BARE else self.picture_end_s

    def check_ending(self) -> None:
        if self.container_name not in _STATE_LENGTH:
            return
        if self._torn or self.stated_s - self._any_end_s > _SHORTFALL_S + _SHORTFALL_SHARE * self.stated_s:
            raise MediaError(f"it is cut short: it ends at {self._any_end_s:.1f} s of {self.stated_s:.1f} s")

    def close(self) -> None:
        self._container.close()

    def _tick_s(self) -> float:
        return float(self.stream.time_base or 1)

    def _packets(self) -> Iterator[av.Packet]:
        ticks_s = [float(stream.time_base or 1) for stream in self._container.streams]
        with _reading():
            for packet in self._container.demux():
                index = packet.stream_index
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None:
                    end_s = (stamp + (packet.duration or 0)) * ticks_s[index]
                    self._any_end_s = max(self._any_end_s, end_s)
                    self._torn = packet.is_corrupt
                    if index == self.stream.index:
                        self.picture_end_s = max(self.picture_end_s, end_s - self._origin_s)
                if index == self.stream.index:
                    yield packet


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except FFmpegError as error:
        raise MediaError(f"it is cut short or damaged: {error.strerror}") from None


def _open(file: BinaryIO) -> InputContainer:
    try:
        return av.open(
            file,
            "r",
            container_options={"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"},
            io_open=_refuse_other_files,
        )
    except FFmpegError:
        raise MediaError("it is not a video or a picture, or is cut short before its index") from None


def _refuse_other_files(*_: object) -> NoReturn:
    raise MediaError("it refers to another file")


def _picture_stream(container: InputContainer) -> av.VideoStream:
    streams = [stream for stream in container.streams.video if not stream.disposition & _NOT_THE_PICTURE]
    if not streams:
        raise MediaError("it has no picture" + (", only sound" if container.streams.audio else ""))
    streams = [stream for stream in streams if stream.codec_context is not None]
    if not streams:
        raise MediaError("its picture is encrypted, or in a codec that cannot be decoded")
    return max(streams, key=lambda s: (bool(s.disposition & Disposition.default), _pixels(s)))


def _pixels(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height
