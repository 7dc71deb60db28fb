"""A map on which tags lie close together when their videos look alike."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

_FEWEST_TAGS, _FEWEST_VIDEOS = 3, 2  # on a map; with each tag


class TagPlace(Struct):
    tag: str
    videos: int
    x: float
    y: float


def tag_signatures(features: np.ndarray, given: np.ndarray) -> np.ndarray:
    """By tag and feature, the share of its videos below, within and above the catalogue's quartiles."""
    low, high = np.quantile(features, [0.25, 0.75], axis=0)
    bands = np.hstack([features < low, (low <= features) & (features <= high), features > high])
    return given.T.astype(np.float32) @ bands / given.sum(0)[:, None]


def tag_map(features: np.ndarray, tags: Sequence[Sequence[str]], most: int) -> list[TagPlace]:
    """The `most` commonest of these videos' tags, placed by t-SNE. Empty if too few recur."""
    # Here, because the API needs `TagPlace` and must not wait for scikit-learn.
    from sklearn.manifold import TSNE

    from .tag_predictor import tag_table

    names, given = tag_table(tags, most)
    uses = given.sum(0)
    if (count := int(np.count_nonzero(uses >= _FEWEST_VIDEOS))) < _FEWEST_TAGS:
        return []
    tsne = TSNE(perplexity=min(30, max((count - 1) / 3, 1)), init="random", random_state=0)
    places = tsne.fit_transform(tag_signatures(features, given[:, :count])).tolist()
    return [TagPlace(names[at], int(uses[at]), x, y) for at, (x, y) in enumerate(places)]
