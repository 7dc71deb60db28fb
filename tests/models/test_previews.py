"""The ten preview frames."""

import io
from itertools import combinations

import numpy as np
import pytest
from PIL import Image

from nextreel.models.vision.analysis import analyze
from nextreel.models.vision.previews import distances_between, evolve, mean_distance
from tests.support.media import PixelEncoder, film, flat, scene, write_video


def previews(frames):
    video = write_video(io.BytesIO(), frames, format="matroska")
    video.seek(0)
    analysis, jpegs = analyze(video, PixelEncoder())
    assert list(analysis.previews_s) == sorted(set(analysis.previews_s))
    pictures = [np.asarray(Image.open(io.BytesIO(jpeg), formats=["JPEG"])) for jpeg in jpegs]
    return dict(zip((round(time * 24) for time in analysis.previews_s), pictures, strict=True))


def difference(one, other):
    return np.abs(one.astype(int) - other).mean()


def test_each_preview_shows_the_frame_at_its_time():
    frames = film(*[8] * 15)
    chosen = previews(frames)
    assert len(chosen) == 10
    assert all(difference(picture, frames[index]) < 6 for index, picture in chosen.items())


def test_black_and_blank_frames_are_passed_over():
    chosen = previews(flat(0, 100) + film(24, 24, 24) + flat(255, 30) + flat(0, 60))
    assert len(chosen) == 10
    assert all(100 <= index < 172 for index in chosen)


def test_a_long_still_shot_gives_no_more_than_one_preview():
    chosen = previews(scene(99, 1) * 300 + film(*[6] * 10))
    assert len(chosen) == 10
    assert min(difference(*pair) for pair in combinations(chosen.values(), 2)) > 20


def test_a_short_burst_of_light_fills_all_ten_previews():
    chosen = previews(flat(0, 300) + scene(1, 24) + flat(0, 300))
    assert len(chosen) == 10
    assert all(300 <= index < 324 for index in chosen)


@pytest.mark.parametrize("frames", [scene(1, 1) * 48, flat(0, 48)], ids=["still", "black"])
def test_a_video_with_nothing_better_still_has_ten(frames):
    assert len(previews(frames)) == 10


@pytest.mark.parametrize("seed", range(3))
def test_evolution_comes_close_to_the_best_choice(seed):
    random = np.random.default_rng(seed)
    distances = distances_between(random.normal(size=(16, 4)) * random.uniform(0.2, 2, (16, 1)))
    fitness = [mean_distance(distances, np.array(choice)) for choice in combinations(range(16), 10)]
    chosen = evolve(distances)
    assert len(set(chosen)) == 10
    assert mean_distance(distances, chosen) >= np.quantile(fitness, 0.998)
