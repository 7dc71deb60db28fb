"""One vector space of the catalogue, and its nearest neighbours."""

import math
from dataclasses import replace

import numpy as np

from ...numerics.arrays import NO_ROWS, grown, top
from ...numerics.fixed_point import cosines_with, to_floats, with_close_pairs
from ...numerics.kernels import kernel
from ...schema.embeddings import width_of
from .given import GivenVectors
from .layout import Layout, Rebuild
from .projection import WIDTH, Projection, units

EXACT_UP_TO = 4096  # videos; a larger catalogue is searched through IVF, and refitted in a thread
_SCORED_DIRECTLY = 1024  # eligible rows; for so few, IVF saves nothing
_LEAST_SPARE = 50  # codes only shortlist: more are fetched than wanted, and then scored exactly
_REFIT_AFTER = 0.2  # the share of the catalogue that has changed


class VectorIndex:
    """Vectors of one width, by row. Changes take effect at the next read. One thread calls it."""

    def __init__(self) -> None:
        self.has = np.zeros(0, bool)
        self._given = GivenVectors(0)
        self._durations = np.zeros(0, np.float32)  # 0 where unknown
        self._count = 0
        self._changed: set[int] = set()
        self._layout: Layout | None = None
        self._rebuild: Rebuild | None = None
        self._bits = np.zeros(0, np.uint8)  # `has`, packed
        self._fitted = 0  # videos when the space was fitted
        self._since_space = 0.0  # changes since then
        self._since_ivf = math.inf

    def __len__(self) -> int:
        return self._count

    def reserve(self, rows: int) -> None:
        """Make `has` and `vectors()` at least this long."""
        if rows > len(self.has):
            self.has = grown(self.has, max(rows, len(self.has) * 3 // 2))
            self._durations = grown(self._durations, len(self.has))
            if self._layout:
                self._layout.reserve(len(self.has))

    def put(self, row: int, embedding: bytes, duration_s: float | None = None) -> None:
        """Add or replace a packed embedding. An empty one counts as none.

        `duration_s` is that of the file which the vector was made from. It tells copies from look-alikes.
        """
        if not embedding:
            return self.remove(row)
        self.reserve(row + 1)
        had, width = bool(self.has[row]), width_of(embedding)
        if width != self._given.width:
            if self._count > had:
                raise ValueError(f"a vector of width {width} cannot join those of width {self._given.width}")
            self._given = GivenVectors(width)
        if not had or self._given[row] != embedding:
            self._given[row] = embedding
            self._changed.add(row)
        self.has[row], self._durations[row] = True, duration_s or 0
        self._count += not had

    def remove(self, row: int) -> None:
        if row < len(self.has) and self.has[row]:
            self.has[row] = False
            self._count -= 1
            self._changed.add(row)

    def entries(self) -> dict[int, tuple[bytes, float | None]]:
        """By row: the other arguments of `put`."""
        return {row: (self._given[row], self._durations[row]) for row in np.flatnonzero(self.has).tolist()}

    def fixed(self) -> np.ndarray:
        """By row: centred, of unit length and zero where absent. Comparable until the next change."""
        layout = self._current()
        return layout.vectors if layout else np.zeros((len(self.has), 1), np.int16)

    def projection(self) -> Projection:
        """That of `fixed()`. The index must not be empty."""
        layout = self._current()
        assert layout
        return layout.projection

    def vectors(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A copy of `fixed()`, as floats."""
        return to_floats(self.fixed()[rows])

    def nearest(
        self, query: np.ndarray, k: int, allowed: np.ndarray | None = None, rough: bool = False
    ) -> np.ndarray:
        """The `k` allowed rows nearest to a mixture of `vectors()`, best first.

        A `rough` search of a large catalogue is quicker, misses more and may name a row twice, which suits
        candidates for a ranker.
        """
        layout = self._current()
        if rough and layout and layout.ivf and allowed is not None:
            rows = layout.ivf.roughly_nearest(query, k, layout.vectors, self.has, allowed)
            if len(rows) == k:  # or else the mask is too strict for it
                return rows
        bits, count = self._bits, self._count
        if allowed is not None:
            wanted = np.packbits(allowed, bitorder="little")[: len(bits)]
            bits = wanted & bits[: len(wanted)]
            count = _ones(bits)
        k = min(k, count)
        if layout is None or k <= 0:
            return NO_ROWS
        if query.shape != (layout.projection.width,):
            raise ValueError(
                f"the query's shape is {query.shape}, and the width is {layout.projection.width}"
            )
        query = query.astype(np.float32, copy=False)
        rows = self._shortlist(layout, query, k, bits, count)
        if rows is None:
            rows = np.unpackbits(bits, bitorder="little").view(bool).nonzero()[0]
        return rows[top(cosines_with(layout.vectors, rows, query), k, -1e30)]

    def nearest_to_given(
        self, query: np.ndarray, k: int, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """For a unit vector in the encoder's own space: rows, their cosines there, and the mean video's."""
        if (layout := self._current()) is None:
            return NO_ROWS, np.zeros(0), 0
        mean, axes = layout.projection.mean, layout.projection.axes
        rows = self.nearest(query if axes is None else query @ axes, k, allowed)
        cosines = units(self._given.unpacked(rows)) @ query if len(rows) else np.zeros(0)
        return rows, cosines, float(mean @ query)

    def near_duplicates(self, rows: np.ndarray, start: int = 0) -> np.ndarray:
        """For each of `rows` from `start` on, whether an earlier one is a copy of the same video."""
        repeated = np.zeros(len(rows), bool)
        if (layout := self._current()) is None:
            return repeated[start:]
        # Fewer dimensions only shorten a distance, so the narrow vectors rule out nearly every pair.
        limit = layout.projection.copy_distance
        if len(suspects := with_close_pairs(layout.vectors, layout.lengths, self.has, rows, start, limit)):
            given = units(self._given.unpacked(rows[suspects]))
            limits = limit * _leeway(self._durations[rows[suspects]])
            repeated[suspects] = np.tril(1 - given @ given.T < limits, -1).any(1)
        return repeated[start:]

    def settle(self) -> None:
        """Apply all changes, and wait until searches run at their full speed."""
        self._current()
        while self._rebuild:
            self._rebuild.join()
            self._adopt(self._rebuild)
            self._current()

    def _shortlist(
        self, layout: Layout, query: np.ndarray, k: int, bits: np.ndarray, count: int
    ) -> np.ndarray | None:
        """None where the IVF index cannot help, and every eligible row must be scored."""
        size = k + max(k // 2, _LEAST_SPARE)
        if not (ivf := layout.ivf) or count <= max(_SCORED_DIRECTLY, 4 * size):
            return None
        # Under a strict mask the neighbours lie further out.
        probes = round(ivf.probes * math.sqrt(self._count / count))
        while True:
            rows = ivf.shortlist(query, size, probes, bits)
            if len(rows := np.unique(rows)) >= (k + size) // 2:
                return rows
            if probes >= ivf.count:
                return None
            probes, size = probes * 4, size * 5 // 4

    def _current(self) -> Layout | None:
        rebuild = self._rebuild
        if rebuild and not rebuild.is_alive():
            # A caller may hold a query made from `vectors()`, so a new space waits for the next change.
            if rebuild.base or self._changed:
                self._adopt(rebuild)
            elif self._ivf_lag():
                self._rebuild, self._since_space = None, math.inf
        if self._changed:
            self._apply()
        if not self._rebuild and self._count > EXACT_UP_TO:
            self._plan()
        return self._layout

    def _apply(self) -> None:
        changed, self._changed = self._changed, set()
        self._since_space += len(changed)
        self._since_ivf += len(changed)
        self._bits = np.packbits(self.has, bitorder="little")
        layout = self._layout
        if (
            layout is None
            or 2 * len(changed) >= self._count
            or self._fitted <= WIDTH  # so few videos span too few axes for a new one to be placed on
            or (self._count <= EXACT_UP_TO and self._due(self._since_space))
        ):
            return self._refit()
        self._place(layout, changed)
        if self._rebuild:
            self._rebuild.missed |= changed

    def _place(self, layout: Layout, changed: set[int]) -> None:
        rows = np.sort(np.fromiter(changed, np.int64, len(changed)))
        layout.vectors[rows[~self.has[rows]]] = 0
        layout.place(self._given, rows[self.has[rows]])

    def _refit(self) -> None:
        if self._rebuild:
            self._rebuild.abandoned = True
        self._layout = self._rebuild = None
        self._fitted, self._since_space, self._since_ivf = self._count, 0, math.inf
        if self._count:
            rows = self.has.nonzero()[0]
            self._layout = Layout.blank(self._given, rows, len(self.has))
            self._layout.place(self._given, rows)

    def _due(self, changes: float) -> bool:
        return changes > _REFIT_AFTER * self._count

    def _ivf_lag(self) -> bool:
        return self._due(self._since_ivf / 3)

    def _plan(self) -> None:
        # A new IVF index alone comes first, since it can be swapped in at any time.
        if self._ivf_lag():
            self._rebuild = Rebuild(self._given, self.has.nonzero()[0], len(self.has), self._layout)
            self._since_ivf = 0
        elif self._due(self._since_space):
            self._rebuild = Rebuild(self._given, self.has.nonzero()[0], len(self.has), None)
            self._since_space = 0

    def _adopt(self, rebuild: Rebuild) -> None:
        self._rebuild = None
        if rebuild.layout is None or self._layout is None:
            return
        if rebuild.base:
            layout = replace(self._layout, ivf=rebuild.layout.ivf)
        else:
            layout, self._since_ivf = rebuild.layout, self._since_space
            layout.reserve(len(self.has))
        self._place(layout, rebuild.missed - self._changed)
        self._layout = layout


@kernel
def _ones(bits: np.ndarray) -> int:
    """bits: [byte]. Counts them by halves, which the compiler does for many bytes at once."""
    count = 0
    for at in range(len(bits)):
        pairs = bits[at] - (bits[at] >> 1 & 0x55)
        fours = (pairs & 0x33) + (pairs >> 2 & 0x33)
        count += (fours & 0x0F) + (fours >> 4)
    return count


def _leeway(durations: np.ndarray) -> np.ndarray:
    """For each pair, how much of the copy distance it is allowed.

    A poor codec moves a vector as far as another take does, so all of it is only for files of one length.
    Files of different lengths are different videos, as the episodes of a programme in one studio are.
    """
    alike = np.abs(durations - durations[:, None]) <= 0.15 + 0.001 * durations
    return np.where(durations * durations[:, None] > 0, np.where(alike, 1, -1), 1 / 3)
