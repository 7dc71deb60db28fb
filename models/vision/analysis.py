"""From a file to its `Analysis` and its preview pictures."""

import numpy as np

from ..videos import Analysis
from .decoding import Source
from .encoders import Encoder
from .footage import Footage, Recipe, survey
from .previews import PREVIEWS, distances_between, evolve
from .shots import CutRule


def analyze(
    source: Source, encoder: Encoder, uri: str = "", cut_rule: CutRule = "adaptive"
) -> tuple[Analysis, list[bytes]]:
    """Analyse an open file in this process. Raises MediaError."""
    return describe(survey(source, recipe_for(encoder, cut_rule)), encoder, uri)


def recipe_for(encoder: Encoder, cut_rule: CutRule) -> Recipe:
    return Recipe(encoder.frames_wanted, encoder.clip_length, cut_rule)


def describe(
    footage: Footage, encoder: Encoder, uri: str, fingerprint: str = ""
) -> tuple[Analysis, list[bytes]]:
    """The analysis, and a JPEG for each of its `previews_s`."""
    candidates = [sample for sample in footage.samples if sample.jpeg]
    must_choose = len(candidates) > PREVIEWS
    seen = [sample for sample in footage.samples if sample.embedded or must_choose]
    vectors = encoder.encode([sample.clip(encoder.clip_length) for sample in seen])
    embedding = vectors[[sample.embedded for sample in seen]].mean(axis=0)
    if must_choose:
        distances = distances_between(vectors[[bool(sample.jpeg) for sample in seen]])
        candidates = [candidates[index] for index in evolve(distances)]
    analysis = Analysis(
        uri=uri,
        encoder=encoder.name,
        fingerprint=fingerprint,
        duration_s=footage.duration_s,
        shots=footage.shots,
        shots_estimated=footage.shots_estimated,
        cuts_s=footage.cuts_s,
        previews_s=tuple(sample.time for sample in candidates),
        features=footage.features,
        embedding=(embedding / np.linalg.norm(embedding)).astype(np.float32).tobytes(),
    )
    return analysis, [sample.jpeg for sample in candidates if sample.jpeg]
