"""Brings snapshots of earlier formats up to date.

Format 1 marked a viewer's sessions and sample with a few bits of an unsalted hash of their id. Those marks
are dropped. What they marked stays in use with no owner, until it ages out or any viewer is erased.
"""

import numpy as np

from ..index.ledger import PlayLedger
from ..numerics.arrays import NO_ROWS, Arrays, from_array, prefixed, to_array
from ..schema.interactions import NO_VIEWER
from ..sources.session_knn import GRADES

FORMAT = 2

_RENAMED_IN_2 = {
    **{"ids": "store.ids", "arrived": "store.arrived", "cowatch.mass": "cowatch.plays"},
    **{"cowatch.companions": "cowatch.neighbours", "neighbours.stretches": "neighbours.sessions"},
    **{"neighbours.sightings": "neighbours.postings"},
    **{"neighbours.sighted": "neighbours.posted", "tastes.effort": "tastes.accumulators"},
    **{"tastes.random": "tastes.seed", "examples.signals": "examples.features"},
    **{"examples.offsets": "examples.corrections", "examples.enjoyed": "examples.completed"},
    **{"examples.settled_at": "examples.matures_at"},
}
# The columns of format 1 that each column of format 2 is made from.
_TOTALS_IN_2, _DECAYED_IN_2 = [2, *range(1, 17)], [*range(8), 4, 5, 7]


def upgraded_counts(arrays: Arrays) -> Arrays:
    if _is_current(int(arrays["format"])):
        return arrays
    totals, sizes = arrays["trends.totals"], arrays["neighbours.sizes"]
    # Enjoyed plays were not counted. They start as the mostly watched ones, and newcomers' as the heat.
    counts = {
        "trends.totals": totals[:, _TOTALS_IN_2],
        "trends.overall": arrays["trends.overall"][_TOTALS_IN_2],
    }
    counts |= {
        name: arrays[name][..., _DECAYED_IN_2] for name in ("trends.decayed", "trends.sums", "trends.units")
    }
    return _renamed(arrays) | {
        **counts,
        **prefixed("ledger", PlayLedger().dump()),
        "store.played": totals.any(1),
        "store.plays": totals[:, 0],
        "store.watermark.times": arrays["trends.clock.times"][:7],
        "store.watermark.viewers": NO_ROWS,
        "store.watermark.latest": NO_ROWS,
        "neighbours.grades": np.where(arrays["neighbours.enjoyed"], 4 * GRADES, 2 * GRADES).astype(np.uint8),
        "neighbours.owners": np.full(len(sizes), NO_VIEWER),
        "neighbours.opened": arrays["neighbours.open"][-1] + len(sizes) * bool(sizes[0]),
        "languages.likes": to_array((from_array(arrays["languages.likes"])[0], {})),
    }


def upgraded_training(arrays: Arrays) -> Arrays:
    if _is_current(int(arrays["state"][0])):
        return arrays
    sample, served = from_array(arrays["cohorts.sample"]), arrays["examples.served"]
    return _renamed(arrays) | {
        "examples.owner": np.full(len(arrays["examples.weight"]), NO_VIEWER),
        # These examples do not name their videos, and so teach nothing of taste.
        "examples.videos": np.zeros(served.shape, np.int32),
        "examples.enjoyed": np.zeros(served.shape, bool),
        "examples.length": np.zeros(len(served), np.int32),
        "examples.served": np.stack([served, served], 1),
        "fit_due": np.array(0),
        "cohorts.state": arrays["cohorts.state"][1:],
        "cohorts.sample": to_array([(NO_VIEWER - at, sequence) for at, (_, sequence) in enumerate(sample)]),
    }


def _is_current(stored: int) -> bool:
    if stored > FORMAT:
        raise ValueError(f"the snapshot is of format {stored}, and this version reads up to {FORMAT}")
    return stored == FORMAT


def _renamed(arrays: Arrays) -> Arrays:
    return {_RENAMED_IN_2.get(name, name): array for name, array in arrays.items()}
