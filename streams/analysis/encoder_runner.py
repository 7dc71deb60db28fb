"""The encoder and the tagger, kept warm and off the event loop."""

import asyncio
import copy
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

import numpy as np

from ...models.schema.embeddings import pack_embedding, unpack_embedding
from ...models.schema.videos import Analysis
from ...models.vision.analysis import describe, plan_for
from ...models.vision.encoders import Encoder, SearchEncoder, load_encoder
from ...models.vision.feature_names import FEATURE_NAMES
from ...models.vision.footage import Footage
from ...models.vision.tagging import Tagger
from .. import problems
from ..config.settings import Settings
from .text_vectors import TextVectors

log = logging.getLogger(__name__)

_LONGEST_WAIT_S = 60

T = TypeVar("T")

# Each has a thread of its own, so that no upload waits for a refit, and no search for either.
_encoding, _fitting, _searching = ThreadPoolExecutor(1), ThreadPoolExecutor(1), ThreadPoolExecutor(1)


class EncoderRunner:
    def __init__(self, settings: Settings) -> None:
        self._encoder: Encoder = load_encoder(settings.encoder)
        self._tagger = Tagger(self._encoder)
        self._turn = asyncio.Lock()  # in the thread's own queue, work could no longer be paused
        self.name = self._encoder.name
        self.plan = plan_for(self._encoder, settings.cut_rule)
        blank = np.zeros((self.plan.clip_length, 128, 128, 3), np.uint8)
        self._width = self._encoder.encode([blank]).shape[1]  # this also takes the slow first pass

    @classmethod
    async def load(cls, settings: Settings) -> Self:
        """Tries until it succeeds: videos wait for their analysis, and none fails for want of a model."""
        wait_s = 1
        while True:
            try:
                runner = await _on(_encoding, lambda: cls(settings))
            except Exception as error:  # a download, a damaged cache and torch itself all fail differently
                problems.report(
                    "encoder_unavailable",
                    f"The encoder {settings.encoder} cannot be loaded, so analyses wait. It is tried again "
                    f"every minute. Mend the cause, or change the setting `encoder`. {error!s:.600}",
                )
                await asyncio.sleep(wait_s)
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
            else:
                problems.clear("encoder_unavailable")
                log.info("The encoder %s is loaded.", runner.name)
                return runner

    async def describe(
        self, footage: Footage, uri: str, fingerprint: str, unpaused: asyncio.Event
    ) -> tuple[Analysis, list[bytes], tuple[str, ...]]:
        """The analysis, its previews and its tags. The encoder takes it up only while `unpaused` is set."""

        def work() -> tuple[Analysis, list[bytes], tuple[str, ...]]:
            analysis, jpegs = describe(footage, self._encoder, uri, fingerprint)
            return analysis, jpegs, tuple(self._tagger.tag(*self._tables([analysis]))[0])

        while True:
            await unpaused.wait()
            async with self._turn:
                if unpaused.is_set():
                    return await _on(_encoding, work)

    async def refit(
        self, analyses: Sequence[Analysis], given: Sequence[Sequence[str]], other_tags: Sequence[str]
    ) -> list[list[str]]:
        """Learn from people's tags, and tag all the analyses again."""

        def work() -> list[list[str]]:
            tables, tagger = self._tables(analyses), copy.copy(self._tagger)
            tagger.fit(*tables, given, other_tags)
            self._tagger = tagger
            return tagger.tag(*tables)

        return await _on(_fitting, work)

    async def answer_searches(self, vectors: TextVectors) -> None:
        """Runs until it is cancelled, also with an encoder that reads no words."""
        if not isinstance(encoder := self._encoder, SearchEncoder):
            return await asyncio.Future()

        def work(text: str) -> bytes:
            try:
                return pack_embedding(encoder.encode_search(text))
            except Exception:  # analyses must go on
                log.exception("A search's text could not be encoded, so it goes without the pictures.")
                return b""

        await vectors.answer(lambda text: _on(_searching, lambda: work(text)))

    def _tables(self, analyses: Sequence[Analysis]) -> tuple[np.ndarray, np.ndarray]:
        embeddings = unpack_embedding(b"".join(each.embedding for each in analyses)).astype(np.float32)
        features = np.frombuffer(bytearray().join(each.features for each in analyses), np.float32)
        return embeddings.reshape(-1, self._width), features.reshape(-1, len(FEATURE_NAMES))


def _on(thread: ThreadPoolExecutor, work: Callable[[], T]) -> asyncio.Future[T]:
    return asyncio.get_running_loop().run_in_executor(thread, work)
