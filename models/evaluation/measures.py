"""How a list is scored. `nextreel evaluate` and the quality benchmarks share this."""

from collections.abc import Collection, Hashable, Sequence

import numpy as np

K = 10
DISCOUNT = 1 / np.log2(np.arange(2, K + 2))
# For taste, a list is asked for after so many of a viewer's plays: as often early in their life as late. It
# is right where it holds a video of which they later watched this share.
AFTER_PLAYS, LIKED_SHARE = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300), 0.8


def ndcg(shown: Sequence[Hashable], relevant: Collection[Hashable]) -> float:
    gain = DISCOUNT[: len(shown)] @ [video in relevant for video in shown]
    return float(gain / DISCOUNT[: len(relevant)].sum())
