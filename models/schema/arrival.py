"""When a record arrived: its time if it states none, and the latest time that it can count as."""

import time

# Clocks that are set by NTP differ by less than this, so a time that is no further ahead is taken as stated.
CLOCK_TOLERANCE_S = 2.0
KAFKA_TICK_S = 0.001  # Kafka's arrival times are whole milliseconds


class Clock:
    """Each time that it gives is at least a microsecond after the last, so that records keep their order."""

    def __init__(self) -> None:
        self._last_us = 0

    def ticks(self, count: int) -> list[float]:
        first = max(time.time_ns() // 1000, self._last_us + 1)
        self._last_us = first + count - 1
        return [tick / 1e6 for tick in range(first, first + count)]

    def now(self) -> float:
        return self.ticks(1)[0]
