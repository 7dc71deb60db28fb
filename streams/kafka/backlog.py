"""Counts the events that wait in a topic whose records each pack many."""

from collections.abc import Callable

from aiokafka import TopicPartition

from .cluster import Cluster, Offsets

_MAX_COUNTED_RECORDS = 5000  # in a partition; it bounds the memory, and the work of each call


class BacklogCounter:
    """Each call reads one more fetch of the backlog. What it has not read yet is estimated from the rest."""

    def __init__(self, cluster: Cluster, events_in: Callable[[bytes | None], int]) -> None:
        self._cluster, self._events_in = cluster, events_in
        self._counts: dict[TopicPartition, dict[int, int]] = {}  # the events at each offset

    async def at_least(self, done: Offsets, fetches: int) -> int:
        """With no estimate: the events that this and earlier calls have read, after so many more fetches."""
        ends, counted = await self._cluster.ends(list(done)), -1
        for _ in range(fetches):
            await self.count(done, ends)
            before, counted = counted, sum(sum(each.values()) for each in self._counts.values())
            if counted == before:
                break
        return counted

    async def count(self, done: Offsets, ends: Offsets) -> int:
        waiting = await self._cluster.unread(done, ends)
        self._counts = counts = {
            tp: {offset: count for offset, count in self._counts.get(tp, {}).items() if offset in offsets}
            for tp, offsets in waiting.items()
        }
        uncounted = {
            tp: next(offset for offset in offsets if offset not in counts[tp])
            for tp, offsets in waiting.items()
            if len(counts[tp]) < min(len(offsets), _MAX_COUNTED_RECORDS)
        }
        for tp, records in (await self._cluster.peek(uncounted) if uncounted else {}).items():
            for record in records[:_MAX_COUNTED_RECORDS]:
                if record.offset in waiting[tp]:
                    counts[tp][record.offset] = max(1, self._events_in(record.value))
        known = [count for each in counts.values() for count in each.values()]
        return round(sum(map(len, waiting.values())) * (sum(known) / len(known) if known else 1))
