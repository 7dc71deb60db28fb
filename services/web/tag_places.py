"""The map of tags, as a program from standard input to standard output.

It runs apart from the API, whose lookups would wait for t-SNE and for the import of scikit-learn.
"""

import sys

import msgspec
import numpy as np

from ...models.vision.tag_map import TagPlace, tag_map

_MOST_TAGS = 60

Sample = list[tuple[bytes, tuple[str, ...]]]  # each video's visual features and its tags


def tag_places(sample: Sample) -> list[TagPlace]:
    features = np.array([np.frombuffer(features, np.float32) for features, _ in sample])
    return tag_map(features, [tags for _, tags in sample], _MOST_TAGS)


if __name__ == "__main__":
    places = tag_places(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Sample))
    sys.stdout.buffer.write(msgspec.msgpack.encode(places))
