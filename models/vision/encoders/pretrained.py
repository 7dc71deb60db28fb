"""Published image encoders, from the Hugging Face hub or its local cache."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers

from ..errors import EncoderError
from .tensors import DEVICE, DTYPE, squares, unit_vectors
from .text_cache import TextCache

SIDE = 224
COARSE_PATCHES = 3  # on a side; with six, the previews that are chosen differ no more from each other
BATCH = 16
TOKENS = 64  # SigLIP was trained on texts padded to this length, and is wrong at any other

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class ImageEncoder:
    frames_wanted = 4
    clip_length = 1

    def __init__(self, name: str, kind: Any, mean: Sequence[float], deviation: Sequence[float]) -> None:
        self.name = name
        self._network = _load(kind, name, dtype=DTYPE).to(DEVICE)
        self._mean, self._deviation = torch.tensor([mean, deviation], device=DEVICE) * 255

    def encode(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        return self._run([clip[0] for clip in clips], SIDE)

    def encode_coarsely(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        side = COARSE_PATCHES * self._network.config.patch_size
        return self._run(pictures, side, interpolate_pos_encoding=True)

    @torch.inference_mode()
    def _run(self, pictures: Sequence[np.ndarray], side: int, **options: bool) -> np.ndarray:
        outputs = []
        for frames in torch.from_numpy(squares(pictures, side)).split(BATCH):
            pixels = ((frames.to(DEVICE) - self._mean) / self._deviation).permute(0, 3, 1, 2)
            outputs.append(self._network(pixel_values=pixels.to(DTYPE), **options).pooler_output)
        return unit_vectors(outputs)


class Dinov2(ImageEncoder):
    def __init__(self, name: str) -> None:
        super().__init__(name, transformers.Dinov2Model, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


class Siglip(ImageEncoder):
    def __init__(self, name: str) -> None:
        super().__init__(name, transformers.SiglipVisionModel, (0.5, 0.5, 0.5), (0.5, 0.5, 0.5))
        # New tags are rare, so their tower is not kept in memory.
        self._texts = TextCache(name, lambda texts: TextTower(name).encode(texts))

    def encode_text(self, texts: Sequence[str]) -> np.ndarray:
        return self._texts.vectors(texts)

    def encode_search(self, text: str) -> np.ndarray:
        return self._tower.encode([text])[0]

    @cached_property
    def _tower(self) -> "TextTower":
        return TextTower(self.name)


class TextTower:
    def __init__(self, name: str) -> None:
        self._tokenizer = _load(transformers.AutoTokenizer, name)
        self._network = _load(transformers.SiglipTextModel, name, dtype=DTYPE).to(DEVICE)

    @torch.inference_mode()
    def encode(self, texts: list[str]) -> np.ndarray:
        tokens = self._tokenizer(
            texts, padding="max_length", max_length=TOKENS, truncation=True, return_tensors="pt"
        )
        return unit_vectors(
            [self._network(input_ids=ids).pooler_output for ids in tokens.input_ids.to(DEVICE).split(BATCH)]
        )


def _load(kind: Any, name: str, **options: Any) -> Any:
    try:
        return kind.from_pretrained(name, **options)
    except OSError as error:
        raise EncoderError(
            f"The encoder {name} is not in Hugging Face's cache and cannot be downloaded. Without a network, "
            f"copy a cache that has it to HF_HOME and set HF_HUB_OFFLINE=1. The cause: {error}"
        ) from None
