"""Selections that follow the catalogue's changes, against those that are worked out anew."""

import random

import numpy as np

from nextreel.models.index.filter_index import CatalogIndex
from nextreel.models.index.filter_table import FilterTable
from nextreel.models.index.filters import Clause, any_of
from tests.support.shelves import DAY, NOW, stocked

FILTERS = [
    (),
    (any_of("topics", ["a"]), Clause("attributes.age", "max", bound=6)),
    (Clause("tags", "none", ("b",)), Clause("age_days", "max", bound=1)),
    (any_of("asset_type", ["video", "series"]), Clause("spoken", "any", ("fr",))),
    (Clause("live", "any", ("live", "upcoming")),),
]


def some_video(chance):
    def some_time():
        return NOW + chance.randrange(400)

    fields = {
        "tags": chance.sample("abc", 2),
        "attributes": {"age": chance.choice([0, 12])},
        "published_at": some_time() - DAY,
        "language": chance.choice(["fr", "en"]),
        "series_id": "quay",
        "territories": {"FR": {"available_from": some_time()}},
        chance.choice(["available_from", "available_until"]): some_time(),
    }
    video = {name: value for name, value in fields.items() if chance.random() < 0.5}
    rare = [
        {},
        {},
        {},
        {"deleted": True},
        {"asset_type": "clip"},
        {"asset_type": "live", "starts_at": some_time()},
    ]
    return {"video_id": chance.randrange(12)} | video | chance.choice(rare)


def test_a_selection_follows_any_changes_and_the_time(monkeypatch):
    chance, recommender, sizes = random.Random(0), stocked([]), []
    store, index = recommender.engine.store, recommender.lists.index
    store.reserve(10_000)
    filtered = FilterTable.filtered
    monkeypatch.setattr(
        FilterTable, "filtered", lambda *given: sizes.append(len(given[2].mask)) or filtered(*given)
    )
    for step in range(400):
        now = NOW + step
        recommender.add_videos([some_video(chance) for _ in range(chance.randrange(3))])
        clauses, territory = chance.choice(FILTERS[step // 100 :][:2]), chance.choice([None, "FR"])
        followed = index.select(clauses, territory, now)
        followed_sizes, anew = sizes.copy(), CatalogIndex(store)
        store.on_change.pop()
        expected, sizes[:] = anew.select(clauses, territory, now), followed_sizes
        assert np.array_equal(followed.mask, expected.mask)
        assert expected.since <= followed.since <= now < followed.until <= expected.until
    assert sum(size < 20 for size in sizes) > len(sizes) / 2  # most were only followed
