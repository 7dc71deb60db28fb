"""The published content model: weights that turn all that is said of a video into latent factors."""

import io
from typing import NamedTuple

import numpy as np

from ..index.vectors.spaces import SpaceKey

FORMAT = 1
FACTORS = 96  # 64 lose 2% of NDCG on unplayed films, and 128 gain little


class ContentModel(NamedTuple):
    terms: np.ndarray  # hashed, as `index/descriptions.py` gives them
    weights: np.ndarray  # [term, factor]
    bias: np.ndarray  # [factor]
    encoder: str | None  # of the embeddings that it reads; None for the platform's own
    embedding_weights: np.ndarray  # [dimension as uploaded, factor]; no dimensions if it reads none
    keys: np.ndarray  # the `id_key` of each video that it was fitted to, sorted
    residuals: np.ndarray  # [key, factor]: what that video's plays add to its description
    audience: np.ndarray  # [factor]: the mean of all plays
    length: float  # of a usual video's factors

    @property
    def space(self) -> SpaceKey:
        return self.encoder, len(self.embedding_weights)

    def encode(self) -> bytes:
        """Each row of weights is bytes and a scale, which keeps the model to under 1 MB."""
        weights = np.vstack([self.weights, self.residuals, self.embedding_weights])
        scales = np.abs(weights).max(1, keepdims=True, initial=1e-12) / 127
        with io.BytesIO() as file:
            np.savez(
                file, terms=self.terms, weights=np.rint(weights / scales).astype(np.int8), scales=scales,
                bias=self.bias, encoder=self.encoder or "", keys=self.keys, audience=self.audience,
                length=self.length,
            )  # fmt: skip
            return bytes([FORMAT]) + file.getvalue()

    @classmethod
    def decode(cls, blob: bytes) -> "ContentModel":
        if blob[0] != FORMAT:
            raise ValueError(f"the content model is of format {blob[0]}, and this version reads {FORMAT}")
        with np.load(io.BytesIO(blob[1:])) as saved:
            terms, keys = saved["terms"], saved["keys"]
            weights = (saved["weights"] * saved["scales"]).astype(np.float32)
            of_terms, residuals, of_embeddings = np.split(weights, np.cumsum([len(terms), len(keys)]))
            return cls(
                terms, of_terms, saved["bias"], str(saved["encoder"]) or None, of_embeddings, keys, residuals,
                saved["audience"], float(saved["length"]),
            )  # fmt: skip
