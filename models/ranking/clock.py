"""The stream's own idea of the present, which neither old history nor a wrong date can move."""

import math
import time

import numpy as np

from ..arrays import Arrays

_WITNESSES = 3
_MARK_EVERY = 4096
_DAY = 86400.0


class StreamClock:
    """The latest time that three different viewers have reached."""

    def __init__(self) -> None:
        self.start = self.now = -math.inf
        self.horizon = -math.inf  # what is older than this is history, not traffic
        self._mark = -math.inf
        self.pace = 0.0  # seconds between plays, at the busier of the last two marks
        self._last_pace = 0.0
        self._ahead: dict[int, float] = {}
        self._steps = 0

    def witness(self, viewer: int, moment: float) -> None:
        if moment <= self.now or moment > time.time() + 2 * _DAY:
            return
        ahead = self._ahead
        ahead[viewer] = max(moment, ahead.get(viewer, moment))
        if len(ahead) == _WITNESSES:
            self.now = ahead.pop(min(ahead, key=ahead.__getitem__))
        if self.now == -math.inf:
            return
        if self._steps % _MARK_EVERY == 0:
            # The horizon trails by thousands of plays, so that a sparse log may be out of order by weeks.
            self.horizon = (self._mark if self._steps else self.now) - _DAY
            pace = (self.now - self._mark) / _MARK_EVERY if self._steps else 0.0
            self.pace, self._last_pace, self._mark = min(pace, self._last_pace), pace, self.now
            if self._steps:
                ahead.clear()  # wrong dates must not gather until they outvote the right ones
            else:
                self.start = self.now
        self._steps += 1

    def dump(self) -> Arrays:
        return {
            "times": np.array(
                [
                    self.start,
                    self.now,
                    self.horizon,
                    self._mark,
                    self.pace,
                    self._last_pace,
                    self._steps,
                    *self._ahead.values(),
                ]
            ),
            "viewers": np.array(list(self._ahead), np.int64),
        }

    def restore(self, arrays: Arrays) -> None:
        self.start, self.now, self.horizon, self._mark, self.pace, self._last_pace, steps, *ahead = arrays[
            "times"
        ].tolist()
        self._steps = int(steps)
        self._ahead = dict(zip(arrays["viewers"].tolist(), ahead, strict=True))
