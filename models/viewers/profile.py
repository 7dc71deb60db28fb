"""The moving-average tag profile: U <- a t + (1 - a) U, once for each video, scaled by how it was liked.

It is kept without IDF, which changes with every upload and is applied at lookup.
"""

import math
from collections.abc import Sequence

import msgspec

from ..schema.fields import tag_spelling
from ..schema.ratings import CLIP_S, preference

Profile = dict[str, float]

ALPHA = 0.15
_FADED = 1e-4
_MAX_TAGS = 300

pack_profile = msgspec.msgpack.Encoder().encode
unpack_profile = msgspec.msgpack.Decoder(Profile).decode


def step_size(duration_s: float | None) -> float:
    """A hundred half-minute clips move the profile as far as six films, and so cannot flush it."""
    return ALPHA * (duration_s / CLIP_S) ** 2 if duration_s and duration_s < CLIP_S else ALPHA


def stepped(profile: Profile, tags: Sequence[str], rating: float, duration_s: float | None = None) -> Profile:
    step = step_size(duration_s)
    # What a short step adds would count as faded at once.
    faded = _FADED * step / ALPHA
    kept, low, high = 1 - step, -faded, faded  # locals, since this line runs for every tag
    profile = {tag: weight * kept for tag, weight in profile.items() if weight >= high or weight <= low}
    if tags:
        # A video's tags have unit length together, so that a heavily tagged one does not take over.
        term = step * preference(rating) / math.sqrt(len(tags))
        for tag in tags:
            profile[tag] = profile.get(tag, 0.0) + term
        if len(profile) > _MAX_TAGS:
            profile = strongest(profile, _MAX_TAGS)
    return profile


def strongest(profile: Profile, count: int) -> Profile:
    if len(profile) <= count:
        return profile
    tags, sizes = list(profile), [*map(abs, profile.values())]
    chosen = sorted(range(len(tags)), key=sizes.__getitem__, reverse=True)[:count]
    return {tags[at]: profile[tags[at]] for at in chosen}


def one_spelling(profile: Profile) -> Profile:
    """Strongest first, with `Drama` and `drama` added up under the spelling that weighs more."""
    spellings: dict[str, str] = {}
    merged: Profile = {}
    for tag, weight in sorted(profile.items(), key=lambda entry: (-abs(entry[1]), entry[0])):
        shown = spellings.setdefault(tag_spelling(tag), tag)
        merged[shown] = merged.get(shown, 0.0) + weight
    return {tag: weight for tag, weight in sorted(merged.items(), key=lambda entry: -entry[1]) if weight}
