"""A map on which tags lie close together when their videos look alike."""

import numpy as np
from sklearn.manifold import TSNE


def tag_signatures(features: np.ndarray, given: np.ndarray) -> np.ndarray:
    """By tag and feature, the share of its videos below, within and above the catalogue's quartiles."""
    low, high = np.quantile(features, [0.25, 0.75], axis=0)
    bands = np.hstack([features < low, (low <= features) & (features <= high), features > high])
    return given.T.astype(np.float32) @ bands / given.sum(0)[:, None]


def tag_map(features: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Each tag's place by t-SNE, from at least three tags."""
    signatures = tag_signatures(features, given)
    perplexity = min(30, max((len(signatures) - 1) / 3, 1))
    return TSNE(perplexity=perplexity, init="random", random_state=0).fit_transform(signatures)
