"""The names of the 41 visual features, in their order."""

FRAME_FEATURES = (
    "sharpness",
    "sharpness_variation",
    "contrast",
    "rgb_contrast",
    "saturation",
    "saturation_variation",
    "brightness",
    "colourfulness",
    "entropy",
    "naturalness",
)
FEATURE_NAMES = (
    *(f"{feature}_{summary}" for feature in FRAME_FEATURES for summary in ("median", "std", "q1", "q3")),
    "key_frames",
)
