"""Fixed weights: for lists until a ranker is trained, and for similar videos. Both give logits."""

import numpy as np

from .signals import AT


def _relative(values: np.ndarray, floor: float) -> np.ndarray:
    """As a share of the list's best, unless even that is below `floor`."""
    return values / max(values.max(initial=0), floor)


def blend(signals: np.ndarray) -> np.ndarray:
    following = signals[AT["after_last"]] + signals[AT["after_recent"]]
    around = signals[AT["after_liked"]] + signals[AT["before_liked"]] + 5 * signals[AT["together_liked"]]
    return (
        4 * _relative(signals[AT["content"]], 0.02)
        + 2.5 * _relative(following, 0.3)
        + 1.5 * _relative(around, 0.2)
        + 1.2 * np.sqrt(_relative(signals[AT["heat"]], 1e-9))
    )


def likeness(signals: np.ndarray) -> np.ndarray:
    """For a trail of one video. Co-watching counts as far as it exceeds what popularity explains."""
    together = signals[AT["after_last"]] + signals[AT["before_last"]] + 5 * signals[AT["together_last"]]
    together = together / np.sqrt(signals[AT["viewers"]] + 10)
    return 4 * _relative(signals[AT["content"]], 0.05) + 3 * _relative(together, 0.05)
