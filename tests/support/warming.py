"""Checks the warm-up. It needs a new process, in which no kernel has run yet."""

import sys

from numba.core.registry import CPUDispatcher

from nextreel.models import warm_up
from tests.support.tastes import platform

CHECK = "from tests.support.warming import check_the_warm_up; check_the_warm_up()"


def compiled():
    ours = [module for name, module in sys.modules.items() if name.startswith("nextreel.")]
    kernels = {each for module in ours for each in vars(module).values() if isinstance(each, CPUDispatcher)}
    return {(each.py_func, types) for each in kernels for types in each.signatures}


def check_the_warm_up():
    assert not compiled()
    warm_up()
    assert "torch" not in sys.modules
    before = compiled()
    recommender = platform("embeddings", languages=["de", "de", "fr", "it"])
    for n in range(400):
        recommender.add_videos(
            {"video_id": n, "title": "a b", "tags": ["a"], "embedding": [n + 1] + [1] * 11}
        )
    for user_id in ("drama.0", "stranger"):
        recommender.home(user_id)
        recommender.rank(user_id, [1, 2])
        recommender.similar(1, user_id)
        for name in ("learned", "content", "collaborative", "cohort"):
            recommender.recommend(user_id, k=200, recommender=name, serendipity=0.3)
    assert compiled() == before, compiled() - before
