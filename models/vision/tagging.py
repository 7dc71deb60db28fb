"""Visual tags: words for a video from its pictures alone."""

from collections.abc import Sequence

import numpy as np

from .encoders import Encoder, TextEncoder

WORDS = ("animation", "animals", "nature", "city", "people", "cars", "sport", "food", "robots", "toys")


class Tagger:
    def __init__(self, encoder: Encoder, vocabulary: Sequence[str] | None = None) -> None:
        self._words = list(vocabulary or WORDS)
        self._texts = encoder.encode_text(self._words) if isinstance(encoder, TextEncoder) else None
        self._mean = 0.0

    def fit(self, embeddings: np.ndarray, features: np.ndarray, human_tags: Sequence[Sequence[str]]) -> None:
        self._mean = embeddings.sum(0) / (len(embeddings) + 20)

    def tag(self, embeddings: np.ndarray, features: np.ndarray, k: int = 5) -> list[list[str]]:
        """Each video's tags, best first."""
        if self._texts is None:
            return [[] for _ in embeddings]
        scores = (embeddings - self._mean) @ self._texts.T
        return [[self._words[i] for i in best] for best in np.argsort(-scores)[:, :k]]
