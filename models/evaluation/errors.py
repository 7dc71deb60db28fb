"""Standard errors. One viewer's figures are not independent, so viewers are the unit."""

import numpy as np

Figures = dict[str, float | None]

_GROUPS = 20


def mean(name: str, values: np.ndarray, viewers: np.ndarray) -> Figures:
    """The mean of what is not NaN, under `name`, and its standard error, under `name_error`."""
    known = ~np.isnan(values)
    values, viewers = values[known].astype(np.float64), np.unique(viewers[known], return_inverse=True)[1]
    if not len(values):
        return figure(name, None, None)
    count, pulls = viewers.max() + 1, np.bincount(viewers, values - values.mean())
    error = np.sqrt(pulls @ pulls * count / (count - 1)) / len(values) if count > 1 else None
    return figure(name, values.mean(), error)


def root_mean(name: str, squares: np.ndarray, viewers: np.ndarray) -> Figures:
    square, error = mean(name, squares, viewers).values()
    if not square:
        return figure(name, square, error)
    return figure(name, square**0.5, error and error / (2 * square**0.5))


def share_shown(name: str, lists: np.ndarray, viewers: np.ndarray, catalogue: int) -> Figures:
    """The share of the catalogue that is on any list. Its error is a jackknife's, over groups of viewers."""
    if not len(lists):
        return figure(name, None, None)
    groups = np.unique(viewers, return_inverse=True)[1] % _GROUPS
    count = groups.max() + 1
    shown = np.zeros((count, catalogue + 1), bool)
    shown[groups[:, None], lists] = True
    shown = shown[:, :-1]  # the padding's column
    lost = (shown & (shown.sum(0) == 1)).sum(1) / catalogue
    return figure(name, shown.any(0).mean(), np.sqrt((count - 1) * lost.var()) if count > 1 else None)


def figure(name: str, value: float | None, error: float | None) -> Figures:
    named = {name: value, f"{name}_error": error}
    return {key: None if number is None else round(float(number), 6) for key, number in named.items()}
