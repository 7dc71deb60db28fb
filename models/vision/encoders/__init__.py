"""Networks that turn frames into vectors. Only `load_encoder` imports torch."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

SIGLIP = "google/siglip-base-patch16-224"
DINOV2 = "facebook/dinov2-small"


class EncoderError(ValueError):
    """An encoder cannot be loaded or trained. The message says why."""


class Encoder(Protocol):
    name: str  # identifies the vector space
    frames_wanted: int  # how many samples of a video it wants
    clip_length: int  # consecutive frames in each sample

    def encode(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        """From uint8 RGB clips, each [clip_length, height, width, 3], to unit vectors."""
        ...


@runtime_checkable
class TextEncoder(Protocol):
    """An encoder that also places words among its pictures."""

    def encode_text(self, texts: Sequence[str]) -> np.ndarray: ...


def encoder_name(spec: str) -> str:
    """The name of the vector space, without loading the encoder."""
    if spec == "siglip":
        return SIGLIP
    raise EncoderError(f"There is no encoder {spec!r}. Choose siglip, dinov2 or elu3dcnn:PATH.")


def load_encoder(spec: str) -> Encoder:
    from .pretrained import Siglip

    return Siglip(encoder_name(spec))
