"""The map of tags, as a program from standard input to standard output.

It runs apart from the API, whose lookups would wait for t-SNE and for the import of scikit-learn.
"""

import sys

import msgspec
import numpy as np
from msgspec import Struct

_MOST_TAGS, _FEWEST_TAGS, _FEWEST_VIDEOS = 60, 3, 2

Sample = list[tuple[bytes, tuple[str, ...]]]  # each video's visual features and its tags


class TagPlace(Struct):
    tag: str
    videos: int
    x: float
    y: float


def tag_places(sample: Sample) -> list[TagPlace]:
    from ...models.vision.tag_map import tag_map
    from ...models.vision.tag_predictor import tag_table

    names, given = tag_table([tags for _, tags in sample], _MOST_TAGS)
    uses = given.sum(0)
    if (count := np.count_nonzero(uses >= _FEWEST_VIDEOS)) < _FEWEST_TAGS:
        return []
    features = np.array([np.frombuffer(features, np.float32) for features, _ in sample])
    places = tag_map(features, given[:, :count]).tolist()
    return [TagPlace(names[at], int(uses[at]), x, y) for at, (x, y) in enumerate(places)]


if __name__ == "__main__":
    places = tag_places(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Sample))
    sys.stdout.buffer.write(msgspec.msgpack.encode(places))
