"""Each visual feature against a picture whose value can be worked out on paper."""

import colorsys
from math import exp, hypot, sqrt

import numpy as np
import pytest

from nextreel.models.vision.feature_names import FEATURE_NAMES, FRAME_FEATURES
from nextreel.models.vision.features import frame_features, video_features

RED, GREEN, BLUE, BLACK, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0), (255, 255, 255)


def bands(*colours, width=16):
    return np.array([[colour for colour in colours for _ in range(width)]] * 8, np.uint8)


def hsl(hue, saturation, lightness=0.5):
    return tuple(round(255 * value) for value in colorsys.hls_to_rgb(hue / 360, lightness, saturation))


def grey(level):
    return (level,) * 3


# In stripes one pixel wide the Laplacian is 2 everywhere, and the surround is 1/3 or 2/3 in turn.
STRIPES = bands(*[BLACK, WHITE] * 8, width=1)
# Only the two columns at the edge have a Laplacian, of 0.4; their surrounds are 8/15 and 10/15.
EDGE = bands(grey(102), grey(204))


@pytest.mark.parametrize(
    ("feature", "picture", "expected"),
    [
        ("sharpness", bands(grey(90)), 0),
        ("sharpness", STRIPES, (6 + 3) / 2),
        ("sharpness", EDGE, (0.75 + 0.6) / 32),
        ("sharpness_variation", bands(grey(90)), 0),
        ("sharpness_variation", STRIPES, 1.5),
        ("contrast", bands(RED), 0),
        ("contrast", bands(BLACK, WHITE), 0.5),
        ("contrast", bands(RED, BLUE), (0.299 - 0.114) / 2),
        ("rgb_contrast", bands(BLACK, WHITE), sqrt(3) / 2),
        ("rgb_contrast", bands(RED, BLUE), sqrt(2) / 2),
        ("saturation", bands(grey(200)), 0),
        ("saturation", bands((204, 102, 51)), 0.6),
        ("saturation", bands(RED, WHITE, WHITE, WHITE), 0.25),
        ("saturation_variation", bands(RED, GREEN), 0),
        ("saturation_variation", bands(RED, WHITE), 0.5),
        ("brightness", bands(RED), 0.299),
        ("brightness", bands(GREEN), 0.587),
        ("brightness", bands(BLUE), 0.114),
        ("colourfulness", bands(BLACK, WHITE), 0),
        ("colourfulness", bands(RED), 0.3 * hypot(1, 0.5)),
        ("colourfulness", bands(RED, GREEN), 1 + 0.3 * 0.5),
        ("entropy", bands(GREEN), 0),
        ("entropy", bands(BLACK, WHITE), 1),
        ("entropy", bands(*map(grey, range(256))), 8),
        ("naturalness", bands(hsl(40, 0.76)), 1),
        ("naturalness", bands(hsl(120, 0.28)), exp(-0.5)),
        ("naturalness", bands(hsl(220, 0.87)), exp(-2)),
        ("naturalness", bands(hsl(40, 0.76), *[hsl(220, 0.87)] * 3, RED), (1 + 3 * exp(-2)) / 4),
        ("naturalness", bands(hsl(120, 0.81, 0.1), hsl(120, 0.81, 0.9), hsl(120, 0.05), hsl(300, 0.8)), 0),
    ],
)
def test_a_feature_has_its_known_value(feature, picture, expected):
    rounding = 0.01 if feature == "naturalness" else 1e-4
    assert frame_features(picture)[FRAME_FEATURES.index(feature)] == pytest.approx(expected, abs=rounding)


def test_a_video_has_four_summaries_of_each_feature_and_its_count_of_key_frames():
    values = video_features([bands(grey(level)) for level in (0, 51, 102, 153, 255)], shots=7)
    features = dict(zip(FEATURE_NAMES, values, strict=True))
    assert len(features) == 41
    assert [features[f"brightness_{summary}"] for summary in ("median", "std", "q1", "q3")] == pytest.approx(
        [0.4, np.std([0, 0.2, 0.4, 0.6, 1]), 0.2, 0.6]
    )
    assert features["key_frames"] == 7


@pytest.mark.parametrize("picture", [bands(BLACK), bands(WHITE), np.zeros((1, 1, 3), np.uint8)])
def test_features_of_an_empty_picture_are_finite(picture):
    assert np.isfinite(video_features([picture], 1)).all()
