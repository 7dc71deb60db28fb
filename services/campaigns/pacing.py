"""Long work on the event loop, in slices between which lookups are answered."""

import asyncio
import time

_SLICE_S = 0.002
_REST_S = 0.001  # a lookup takes several turns of the loop, and a mere yield would give it one


class Pacer:
    """Hold `turn` for each page of work, so that many calls together take no more than one would."""

    def __init__(self) -> None:
        self.turn = asyncio.Lock()
        self._until = time.perf_counter() + _SLICE_S

    @property
    def due(self) -> bool:
        return time.perf_counter() > self._until

    async def rest(self) -> None:
        await asyncio.sleep(_REST_S)
        self._until = time.perf_counter() + _SLICE_S
