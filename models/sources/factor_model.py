"""The published model "factors": a few numbers for each video, which sum up who plays it and who likes it."""

import io
from typing import NamedTuple

import numpy as np

FORMAT = 1
MAX_VIDEOS = 11_000  # so that the model stays under 1 MB, which is Kafka's default limit for a record
AXES, RATING_AXES = 32, 8
STEP, RATING_STEP = 1 / 127, 2 / 127  # of the vectors, which are stored as bytes
PRIOR_PLAYS = 5  # a mean is drawn towards the usual one, as if by so many more plays
RATING_PENALTY = 10  # the ridge penalty of the rating factors
UNENJOYED = 0.3  # what a play weighs among `fans` if it was not enjoyed: the viewer did choose it


class FactorModel(NamedTuple):
    """Each array is by video, and the most enjoyed video comes first."""

    keys: np.ndarray  # its `id_key`
    viewers: np.ndarray  # [video, axis], of about unit length: alike if the same viewers play two videos
    fans: np.ndarray  # likewise, by who enjoys them
    lengths: np.ndarray  # what the vector of `viewers` was divided by. It is long for a niche video.
    ratings: np.ndarray  # [video, axis]: a matrix factorisation of the residuals
    means: np.ndarray  # its mean rating
    appeal: np.ndarray  # the logarithm of how many have enjoyed it, lately for the most part
    # A play's residual is `scale` times how far its rating is above the video's mean and the viewer's habit.
    scale: np.ndarray

    def encode(self) -> bytes:
        blob = io.BytesIO()
        np.savez(blob, allow_pickle=False, format=FORMAT, **self._asdict())
        return blob.getvalue()

    @classmethod
    def decode(cls, blob: bytes) -> "FactorModel":
        arrays = dict(np.load(io.BytesIO(blob)))
        if (stored := arrays.pop("format")) != FORMAT:
            raise ValueError(f"it is of format {stored}, and this version reads {FORMAT}")
        return cls(**arrays)

    @classmethod
    def blank(cls, keys: np.ndarray) -> "FactorModel":
        """It knows nothing of these videos."""
        vectors, ratings = (np.zeros((len(keys), axes), np.int8) for axes in (AXES, RATING_AXES))
        zeros = np.zeros(len(keys), np.float16)
        return cls(keys, vectors, vectors, zeros, ratings, zeros, zeros, np.array(1.0))
