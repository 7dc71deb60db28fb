"""Holds the map of tags, and has it drawn again when the catalogue has changed."""

import asyncio
import math
import time
from contextlib import closing

from ....models.child_process import ChildFailed, ChildProcess
from ....models.vision.tag_map import TagPlace
from ....streams.errors import Unavailable
from ....streams.roles.backend import Backend
from .tag_places import VideoSample

_SAMPLED_VIDEOS, _TAGS_OF_EACH = 3000, 20
_VIDEOS_A_TURN = 1000  # of the event loop, so that lookups do not wait
_REST_S = 20  # between drawings, each of which takes seconds of CPU


class TagMapCache:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._turn = asyncio.Lock()
        self._places: list[TagPlace] = []
        self._drawn_from: VideoSample = []
        self._rest_until = -math.inf

    async def places(self) -> list[TagPlace]:
        async with self._turn:
            if time.monotonic() >= self._rest_until:
                if (sample := await self._sample()) != self._drawn_from:
                    self._places, self._drawn_from = await _draw(sample), sample
                self._rest_until = time.monotonic() + (_REST_S if self._places else 0)
        return self._places

    async def _sample(self) -> VideoSample:
        """Of the analysed videos: people's tags, and the automatic ones of a video that has none."""
        videos, catalog = self._backend.engine.videos, self._backend.catalog
        analysed: VideoSample = []
        for start in range(0, len(videos), _VIDEOS_A_TURN):
            await asyncio.sleep(0)
            analysed += [
                (analysis.features, video.tags[:_TAGS_OF_EACH] or catalog.visual_tags(video.video_id))
                for video in videos[start : start + _VIDEOS_A_TURN]
                if video
                and video.uri
                and (analysis := catalog.analysis(video.video_id))
                and analysis.features
            ]
        return analysed[:: len(analysed) // _SAMPLED_VIDEOS + 1]


async def _draw(sample: VideoSample) -> list[TagPlace]:
    """In another process, or lookups would wait for t-SNE and for the import of scikit-learn."""
    try:
        with closing(ChildProcess(f"{__package__}.tag_places:tag_places")) as child:
            return await asyncio.to_thread(child.call, sample)
    except ChildFailed as error:
        raise Unavailable(f"The map of tags could not be drawn: {error}.") from None
