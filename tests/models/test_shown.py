"""Learning from what was shown: lists that a play or a click names, and the bias of their positions."""

import numpy as np
import pytest

from nextreel.models.schema.interactions import Interaction
from nextreel.models.schema.served import Served, ServedRow
from nextreel.models.training import shown
from nextreel.models.training.position_bias import PositionBias
from tests.support.shelves import NOW, ids, numbered, play, plays, stocked


@pytest.fixture
def platform():
    """Ann has played three of 200 videos."""
    return stocked(numbered(200), plays("ann", ["v1", "v2", "v3"]))


def newest_example(recommender):
    examples = recommender.learner.logger.examples
    return {name: column[0] for name, column in examples.take(examples.added - 1, examples.added).items()}


def from_lists(recommender):
    return recommender.learner.stats()["examples_from_lists"]


def test_a_play_is_set_against_the_videos_shown_beside_it_by_their_positions(platform):
    page = platform.recommend("ann", now=NOW)
    platform.observe([play("ann", page[3].video_id, at=NOW, recommendation_id=page.id)])
    example, keys = newest_example(platform), platform.engine.store.keys.astype(np.int32)
    weights = dict(zip(example["videos"].tolist(), np.exp(example["corrections"]), strict=True))
    beside = [weights[keys[platform.engine.rows[video_id]]] for video_id in ids(page)]
    np.testing.assert_allclose(beside, np.sqrt(4 / np.arange(1, 11)), rtol=1e-4)
    assert np.exp(example["corrections"]).sum() - sum(beside) < 0.2 * sum(beside)  # the other 187 together


def test_a_click_counts_once_and_is_completed_by_its_play(platform):
    page, before = platform.home("ann", now=NOW), platform.learner.stats()["examples"]
    chosen = {"user_id": "ann", "video_id": page[1].items[2].video_id, "recommendation_id": page.id}
    platform.observe([chosen | {"type": "click", "timestamp": NOW}])
    assert from_lists(platform) == 1 and not newest_example(platform)["completed"]
    platform.observe([chosen | {"watched": 1, "timestamp": NOW + 5}])
    assert platform.learner.stats()["examples"] == before + 1 and newest_example(platform)["completed"]


def test_lists_that_nothing_names_teach_nothing():
    events = [event for n in range(20) for event in plays(f"u{n}", [f"v{n + step}" for step in range(1, 6)])]
    quiet, crawled = stocked(numbered(60), events), stocked(numbered(60))
    for event in events:
        crawled.recommend(event["user_id"], now=event["timestamp"])
        crawled.home(event["user_id"], now=event["timestamp"])
        crawled.observe([event])
    np.testing.assert_equal(crawled.learner.dump(), quiet.learner.dump())


def test_a_list_counts_only_for_its_own_viewer_and_videos(platform):
    page = platform.recommend("ann", now=NOW)
    absent = next(f"v{n}" for n in range(4, 200) if f"v{n}" not in ids(page))
    platform.observe(plays("bob", ["v1"]))
    platform.observe(
        [
            play("bob", page[0].video_id, at=NOW, recommendation_id=page.id),
            play("ann", absent, at=NOW, recommendation_id=page.id),
            play("ann", page[0].video_id, at=NOW + 1, recommendation_id="default.unknown"),
        ]
    )
    assert from_lists(platform) == 0


def test_one_client_gives_only_a_small_share_of_the_choices():
    crowd = [event for n in range(50) for event in plays(f"u{n}", ["v1", "v2"])]
    platform = stocked(numbered(400), crowd + plays("bot", ["v1"]))
    for turn in range(200):
        page = platform.recommend("bot", now=NOW + turn)
        click = {"type": "click", "user_id": "bot", "timestamp": NOW + turn, "recommendation_id": page.id}
        platform.observe(
            [play("bot", page[9].video_id, at=NOW + turn), click | {"video_id": page[8].video_id}]
        )
        platform.observe([click | {"video_id": page[7].video_id, "timestamp": NOW + turn + 0.5}])
    assert 0 < from_lists(platform) <= 100


def served(name, videos=10, time=NOW):
    video_ids = tuple(f"v{n}" for n in range(videos))
    return Served(
        name, "next", "default", None, "ann", time, True, video_ids, (ServedRow("next", video_ids),)
    )


def is_kept(lists, name, viewer):
    naming = Interaction(viewer, "v0", NOW, True, True, 0, 0, 0, 0, recommendation_id=name)
    return lists.named_by(naming, {"v0": 0}) is not None


def test_memory_is_bounded_and_one_viewer_cannot_push_others_out(monkeypatch):
    monkeypatch.setattr(shown, "MAX_VIDEOS", 2000)
    lists = shown.ShownLists()
    lists.add(served("honest"), 1)
    for n in range(500):
        lists.add(served(f"flood {n}", 1000), 2)
    assert len(lists) == 1 + shown.LISTS_A_VIEWER and is_kept(lists, "honest", 1)
    for n in range(500):
        lists.add(served(f"export {n}"), 10 + n)
    assert 100 < len(lists) < 200 and is_kept(lists, "export 499", 509)


def test_an_erased_viewers_lists_are_forgotten_even_those_that_are_read_late(platform):
    lists, viewer = platform.learner.logger.shown, platform.catalog.hasher.viewer_hash("ann")
    platform.recommend("ann", now=NOW)
    assert len(lists) == 1
    platform.learner.learn([Interaction(viewer, "", NOW, False, False, 0, 0, 0, 0, erased=True)])
    lists.add(served("before", time=NOW - 1), viewer)
    assert len(lists) == 0
    lists.add(served("after", time=NOW + 1), viewer)
    assert is_kept(lists, "after", viewer)


@pytest.mark.parametrize("looked_at", [1 / np.arange(1, 9), np.array([1, 1, 1, 1, 0.2, 0.2, 0.2, 0.2])])
def test_the_bias_of_positions_is_told_apart_from_the_appeal_of_what_stands_there(looked_at):
    random, bias, restored = np.random.default_rng(0), PositionBias(), PositionBias()
    for _ in range(4000):
        logits = -np.sort(random.normal(0, 0.5, 8))  # the best stand first, as in any ranked list
        odds = looked_at * np.exp(logits)
        bias.learn("home", np.arange(8), logits, random.choice(8, p=odds / odds.sum()))
    restored.restore(bias.dump())
    np.testing.assert_allclose(restored.chances("home")[:8], looked_at, rtol=0.3)
