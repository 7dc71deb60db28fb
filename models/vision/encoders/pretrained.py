"""Published image encoders, from the Hugging Face hub or its local cache."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import torch
import transformers

SIDE = 224
BATCH = 16
DTYPE = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


class Siglip:
    frames_wanted = 4
    clip_length = 1

    def __init__(self, name: str) -> None:
        self.name = name
        self._pictures = transformers.SiglipVisionModel.from_pretrained(name, dtype=DTYPE)

    @torch.inference_mode()
    def encode(self, clips: Sequence[np.ndarray]) -> np.ndarray:
        frames = np.stack([cv2.resize(clip[0], (SIDE, SIDE), interpolation=cv2.INTER_AREA) for clip in clips])
        pixels = (torch.from_numpy(frames).permute(0, 3, 1, 2) / 127.5 - 1).to(DTYPE)
        return _unit([self._pictures(pixel_values=batch).pooler_output for batch in pixels.split(BATCH)])

    @torch.inference_mode()
    def encode_text(self, texts: Sequence[str]) -> np.ndarray:
        tokenizer, tower = self._text
        tokens = tokenizer(
            list(texts), padding="max_length", max_length=64, truncation=True, return_tensors="pt"
        )
        return _unit([tower(input_ids=batch).pooler_output for batch in tokens.input_ids.split(BATCH)])

    @cached_property
    def _text(self) -> tuple[Any, Any]:
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.name)
        return tokenizer, transformers.SiglipTextModel.from_pretrained(self.name, dtype=DTYPE)


def _unit(batches: list[torch.Tensor]) -> np.ndarray:
    return torch.nn.functional.normalize(torch.cat(batches).float()).numpy()
