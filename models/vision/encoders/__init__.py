"""Networks that turn frames into vectors. Only `load_encoder` imports torch."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from ..errors import EncoderError

PUBLISHED = {"siglip": "google/siglip-base-patch16-224", "dinov2": "facebook/dinov2-small"}


class Encoder(Protocol):
    name: str  # identifies the vector space
    frames_wanted: int  # how many samples of a video it wants
    clip_length: int  # consecutive frames in each sample

    def encode(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        """From uint8 RGB clips, each [clip_length, height, width, 3], to unit vectors."""
        ...

    def encode_coarsely(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        """Rough unit vectors of single frames, at a fraction of the cost, to compare only with each other."""
        ...


@runtime_checkable
class TextEncoder(Protocol):
    """An encoder that also places words among its pictures."""

    def encode_text(self, texts: Sequence[str]) -> np.ndarray: ...


@runtime_checkable
class SearchEncoder(Protocol):
    """An encoder that places a viewer's search among its pictures, and keeps no copy of the text."""

    def encode_search(self, text: str) -> np.ndarray: ...


def encoder_name(spec: str) -> str:
    """The name of the vector space, without loading the encoder. Other weights give another name."""
    if spec in PUBLISHED:
        return PUBLISHED[spec]
    path = _weights(spec)
    try:
        with path.open("rb") as weights:
            return f"elu3dcnn/{hashlib.file_digest(weights, 'sha256').hexdigest()[:16]}"
    except OSError as error:
        raise EncoderError(
            f"The encoder's weights at {path} cannot be read: {error.strerror}. "
            "`nextreel train-encoder` makes them."
        ) from None


def load_encoder(spec: str) -> Encoder:
    """`siglip`, `dinov2` or `elu3dcnn:PATH`."""
    name = encoder_name(spec)
    if spec not in PUBLISHED:
        from .elu3dcnn import C3dNetwork, Elu3dcnn

        return Elu3dcnn(name, C3dNetwork.load(_weights(spec)))
    from .pretrained import Dinov2, Siglip

    return Siglip(name) if spec == "siglip" else Dinov2(name)


def _weights(spec: str) -> Path:
    kind, _, path = spec.partition(":")
    if kind != "elu3dcnn" or not path:
        raise EncoderError(f"There is no encoder {spec!r}. Choose siglip, dinov2 or elu3dcnn:PATH.")
    return Path(path).expanduser()
