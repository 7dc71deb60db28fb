"""Fits the content model: a ridge regression from played videos' descriptions to their latent factors.

This is attribute-to-feature mapping (Gantner et al., ICDM 2010). The factors are those of a truncated SVD of
who liked what. It reads a bounded sample of videos, so its cost does not grow with the catalogue.
"""

import numpy as np
from scipy import linalg, sparse
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from ..index.store import ItemStore
from ..index.tfidf import BUCKETS
from ..index.vectors.spaces import SpaceKey
from ..schema.ratings import preference
from ..sources.content_model import FACTORS, ContentModel
from ..sources.predicted_taste import PredictedTaste
from ..sources.session_knn import PooledPlays

_MOST_VIDEOS, _MOST_TERMS = 2048, 6144  # the most liked, and the terms that weigh most in them
_FEWEST_VIDEOS, _FEWEST_VIEWERS = 100, 30  # with fewer, plain cosines of content do as well
_PENALTY = 4.0
_EMBEDDING = 2.0  # its length beside the parts of `index/descriptions.py`
_DAMPING = 0.25  # a viewer and a video are divided by this power of their likes, so that a few do not lead
_WEAK_FROM = 40  # factors that are weaker than this one are mostly noise, and are shrunk
_FEWEST_FACTORS, _LIKES_A_FACTOR = 4, 100  # more factors than the likes can tell are noise
_RESIDUAL_KEPT = 0.5  # a played video lies this far from its prediction towards what its plays say
_COMMON = 32  # a term of more videos than this is multiplied faster as a dense column


def fit_content(source: PredictedTaste, plays: PooledPlays) -> ContentModel | None:
    """None if too little has been liked."""
    store = source.store
    likes = np.maximum(preference(plays.ratings), 0) ** 2 * store.live[plays.rows]
    fans = np.bincount(plays.rows, likes)
    rows = np.flatnonzero(fans)
    rows = rows[np.lexsort((store.keys[rows], -fans[rows]))[:_MOST_VIDEOS]]
    if len(rows) < _FEWEST_VIDEOS:
        return None
    liked = sparse.csc_array((likes.astype(np.float32), (plays.viewers, plays.rows)))[:, rows].tocsr()
    liked = liked[liked.sum(1) > 0]
    if liked.shape[0] < _FEWEST_VIEWERS:
        return None
    terms, described = _descriptions(source, rows, fans[rows])
    space, embeddings = _embeddings(store, rows)
    with threadpool_limits(1):
        factors = _factors(liked)
        common = np.diff(described.indptr) > _COMMON
        rare, dense = described[:, ~common], np.hstack([described[:, common].toarray(), embeddings])
        # The dual form has an equation for each video, and not for each term. The 1 is the bias.
        gram = (rare @ rare.T).toarray() + dense @ dense.T + 1
        gram[np.diag_indices_from(gram)] += _PENALTY
        duals = linalg.cho_solve(linalg.cho_factor(gram, overwrite_a=True), factors)
        embedding_weights = _EMBEDDING * embeddings.T @ duals
        if space:
            embedding_weights = store.embeddings.indexes[space].projection().given_weights(embedding_weights)
    errors, shares = _PENALTY * duals, (fans[rows] / fans[rows].sum()).astype(np.float32)
    known, order = factors - (1 - _RESIDUAL_KEPT) * errors, store.keys[rows].argsort()
    return ContentModel(
        terms, described.T @ duals, duals.sum(0), space and space[0], embedding_weights,
        store.keys[rows[order]], _RESIDUAL_KEPT * errors[order], shares @ known,
        float(shares @ np.linalg.norm(known, axis=1)),
    )  # fmt: skip


def _factors(liked: sparse.csr_array) -> np.ndarray:
    """[video, factor]. liked: [viewer, video]."""
    scaled = sparse.diags_array((liked.sum(1) + 1) ** -_DAMPING) @ liked
    scaled = scaled @ sparse.diags_array((scaled.sum(0) + 0.1) ** -_DAMPING)
    count = min(FACTORS, scaled.shape[0], _FEWEST_FACTORS + liked.nnz // _LIKES_A_FACTOR)
    _, strengths, axes = randomized_svd(scaled, count, n_iter=3, random_state=0)  # pyright: ignore[reportArgumentType]
    trust = strengths / np.sqrt(strengths**2 + strengths[min(_WEAK_FROM, len(strengths) // 2)] ** 2 + 1e-9)
    return np.pad(axes.T * trust, ((0, 0), (0, FACTORS - len(axes)))).astype(np.float32)


def _descriptions(
    source: PredictedTaste, rows: np.ndarray, fans: np.ndarray
) -> tuple[np.ndarray, sparse.csc_array]:
    """The terms that are kept, and their values [video, term]."""
    terms, values = source.descriptions(rows)
    held = values.nonzero()
    weights = np.bincount(terms[held], values[held] ** 2 * np.sqrt(fans)[held[0]])
    kept = np.flatnonzero(weights)
    kept = kept[(-weights[kept]).argsort(kind="stable")[:_MOST_TERMS]].astype(np.int32)
    return kept, sparse.csc_array((values[held], (held[0], terms[held])), (len(rows), BUCKETS))[:, kept]


def _embeddings(store: ItemStore, rows: np.ndarray) -> tuple[SpaceKey | None, np.ndarray]:
    """The space that holds most of the rows, and their vectors in it [video, dimension]."""
    indexes = store.embeddings.indexes
    space = max(indexes, key=lambda key: np.count_nonzero(indexes[key].has[rows]), default=None)
    return space, _EMBEDDING * indexes[space].vectors(rows) if space else np.zeros((len(rows), 0), np.float32)
