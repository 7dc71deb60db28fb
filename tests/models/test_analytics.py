"""Figures are (lists, clicks, plays, completions, seconds watched)."""

import random
from copy import copy

import numpy as np
import pytest

from benchmarks.experiments import Platform, rates
from nextreel.models.analytics import join
from nextreel.models.analytics.database import DAY_S, Retention, expire, open_database, trim
from nextreel.models.analytics.sequential_test import Sample, compare, is_uneven, moments_of
from nextreel.models.schema.events import ERASE, FORGET
from tests.support.analytics import Joined, figures, served
from tests.support.records import T0, heartbeats, operation, report, summary


@pytest.fixture
def joined():
    return Joined()


def play(list_id, video="v1", watched=1.0, at=10, user="u"):
    return summary(video, watched, at, user=user, recommendation_id=list_id)


def viewing(list_id, start, end, at, video="v1"):
    """It just stops, as when a tab is closed. Only its first event names the list."""
    fields = {"video": video, "session_id": at}
    first = report("start", at, start, recommendation_id=list_id, **fields)
    return [first, *heartbeats(start + 10, end, at + 10, **fields)]


def test_plays_are_counted_by_row_day_and_variant(joined):
    rows = {"for_you": ["v1", "v2"], "trending": ["v3"], "new": ["v4"]}
    joined.serve(served("1", **rows), served("2", "w", "b", T0 + DAY_S, **rows), served("3", None, **rows))
    joined.observe(play("1"), play("1", "v2", 0.25), play("1", "v3", 0.5), play("2", "v3", 0.9, user="w"))
    assert joined.by_row() == {
        "for_you": (3, 2, 2, 1, 750),
        "new": (3, 0, 0, 0, 0),
        "trending": (3, 2, 2, 1, 840),
    }
    assert [group.click_through for group in joined.grouped("row").groups()] == [1 / 3, 0, 2 / 3]
    assert [
        (str(each.day), each.scenario, each.videos, each.click_through, each.completion, figures(each))
        for each in joined.grouped("day", "scenario").groups()
    ] == [
        ("2023-11-14", "a", 8, 0.5, 1 / 3, (2, 3, 3, 1, 1050)),
        ("2023-11-15", "b", 4, 1, 1, (1, 1, 1, 1, 540)),
    ]
    assert figures(joined.grouped(row="trending", scenario="b").overall()) == (1, 1, 1, 1, 540)
    # The list that was for nobody is no part of the experiment.
    assert [(v.viewers, v.lists, v.plays, v.watch_s_per_viewer) for v in joined.report().variants] == [
        (1, 1, 3, 1050),
        (1, 1, 1, 540),
    ]


def test_only_a_play_of_a_video_that_the_named_list_held_counts(joined):
    joined.serve(served("1"))
    joined.observe(play("1", "v9"), play("made-up"), play(None, "v2"))
    joined.check()
    assert joined.total() == (1, 0, 0, 0, 0)


def test_a_click_counts_once_and_takes_the_play_that_follows_it(joined):
    joined.serve(served("1"))
    joined.observe(
        *(report("click", at, video=v, recommendation_id="1") for at in (1, 2) for v in ("v1", "v2"))
    )
    assert joined.total() == (1, 2, 0, 0, 0)
    joined.observe(play(None), play(None, "v2", at=7200))
    assert joined.total() == (1, 2, 1, 1, 600)


def test_a_like_of_a_video_seen_before_is_no_play(joined):
    joined.serve(served("1"))
    joined.observe(play(None), report("like", 20, video="v1", recommendation_id="1"))
    joined.check()
    assert joined.total() == (1, 1, 0, 0, 0)


def test_each_viewing_is_credited_to_its_own_list_to_the_last_heartbeat(joined):
    joined.serve(served("1"), served("2", resume=["v1"]))
    joined.observe(*viewing("1", 0, 130, at=0))
    joined.check()
    assert joined.by_row()["for_you"] == (1, 1, 1, 0, 130)
    joined.observe(*heartbeats(140, 170, 140, video="v1", session_id=0), *viewing(None, 170, 200, at=9000))
    joined.observe(*viewing("2", 200, 570, at=20_000))
    joined.check()
    assert joined.by_row() == {"for_you": (1, 1, 1, 0, 170), "resume": (1, 1, 1, 1, 370)}


def test_a_silent_play_whose_list_comes_late_is_read_only_then(joined):
    joined.observe(*viewing("1", 0, 130, at=0))
    assert joined.read_plays() == []
    joined.serve(served("2", at=T0 + 5), served("1"), served("3", at=T0 + 9))
    joined.check()
    assert joined.total() == (3, 1, 1, 0, 130) and joined.report().since == T0


def test_made_up_ids_for_one_video_take_little_room_and_leave_its_play_credited(joined):
    joined.serve(served("1"))
    joined.observe(*viewing("1", 0, 130, at=0))
    joined.observe(*(report("click", 200 + n, video="v1", recommendation_id=f"x{n}") for n in range(100)))
    joined.check()
    assert joined.total() == (1, 1, 1, 0, 130)
    assert joined.join.db.execute("SELECT count(*) FROM credits").fetchone() == (20,)


def test_a_reading_that_is_ahead_of_the_interactions_or_behind_them_changes_nothing(joined):
    joined.serve(served("1"), served("2", resume=["v1"]))
    joined.observe(*viewing("1", 0, 30, at=0))
    old = copy(joined.reference.play("v1"))
    on_their_way = joined.interactions_of(*viewing("2", 30, 100, at=9000))
    ahead = joined.read_plays()
    joined.join.add_interactions(on_their_way, joined.now)
    joined.check(ahead)
    joined.check()
    joined.check([(credit, old) for credit, _ in joined.read_plays()])  # Redis is recovering
    assert joined.by_row() == {"for_you": (1, 1, 1, 0, 30), "resume": (1, 1, 1, 0, 70)}


def test_time_watched_stays_when_the_video_is_removed_from_the_history(joined):
    joined.serve(served("1"), served("2"))
    joined.observe(play("1", watched=0.5), operation(FORGET, "u", 20, "v1"))
    joined.check()
    joined.observe(play("2", watched=0.25, at=30))
    assert joined.total() == (2, 2, 2, 0, 450)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_lists_and_plays_repeated_lists_and_restarts_change_nothing(joined, seed):
    chance = random.Random(seed)
    lists = [served(f"l{n}", f"u{n % 10}", "ab"[n % 2], for_you=[f"v{n}", f"v{n + 100}"]) for n in range(40)]
    records = [play(f"l{n}", f"v{n}", 0.5 + n % 2 / 2, n, f"u{n % 10}") for n in range(30)]
    interactions = joined.interactions_of(*records, operation(ERASE, "u0", 50))
    waiting = chance.sample(lists, 40) + chance.sample(lists[1:10], 5)
    while waiting or interactions:
        if waiting and chance.random() < 0.5:
            joined.serve(waiting.pop())
        elif interactions:
            joined.join.add_interactions([interactions.pop(0)], T0)
        if chance.random() < 0.1:
            joined.join = join.Join(open_database(joined.join.db.serialize()))
    assert joined.total() == (40, 30, 30, 15, 13_500)
    assert [(v.viewers, v.lists, v.plays) for v in joined.report().variants] == [(4, 16, 12), (5, 20, 15)]


def test_an_erased_viewer_leaves_the_experiment_and_every_table(joined):
    user = "someone@example.com"
    joined.serve(served("1", user), served("2", "w"), served("after", user, at=T0 + 99))
    joined.observe(play("1", "v2", user=user), play("2", user="w"))
    assert user.encode() not in joined.join.db.serialize()
    joined.observe(operation(ERASE, user, 50))
    assert joined.report().variants[0].lists == 2 and joined.report().variants[0].plays == 1
    joined.observe(operation(ERASE, user, 100))
    assert (joined.report().variants[0].viewers, joined.total()) == (1, (3, 2, 2, 2, 1200))
    expire(joined.join.db, Retention(), T0 + 5 * DAY_S)
    image = joined.join.db.serialize()
    held = [joined.hasher.viewer_hash(each).to_bytes(8) in image for each in (user, "w")]
    assert held == [False, True]


def test_other_shares_start_the_report_afresh(joined):
    joined.serve(served("1"), served("2", "w", "b", shares={"b": 0.9, "c": 0, "a": 0.1}))
    variants = joined.report({"a": 0.1, "b": 0.9}).variants
    assert [(each.scenario, each.viewers) for each in variants] == [("a", 0), ("b", 1)]


def test_one_client_cannot_make_a_variant_win_or_flood_the_totals(joined):
    chance = random.Random(0)
    for n in range(400):
        joined.serve(served(f"l{n}", f"u{n}", "ab"[n % 2]))
        joined.observe(play(f"l{n}", watched=chance.random(), user=f"u{n}"))
    before = joined.total()
    videos = [f"v{n}" for n in range(400)]
    joined.serve(*(served(f"bot{n}", "bot", "b", for_you=videos[n % 400 :][:2]) for n in range(3000)))
    joined.observe(*(play(f"bot{n}", f"v{n}", 10, n, "bot") for n in range(400)))
    assert joined.total()[0] == before[0] + join.MAX_LISTS
    assert joined.total()[4] == pytest.approx(before[4] + DAY_S)
    swayed = joined.report().variants[1]
    assert (swayed.significant, swayed.outliers) == (False, 1) and abs(swayed.lift) < 0.15


def test_every_table_is_held_to_its_size(joined):
    small = Retention(list_bytes=20_000, credits=100, totals=20, exposures=300, usages=100, erasures=10)
    sizes = []
    for round_ in range(12):
        numbers = range(round_ * 250, round_ * 250 + 250)
        joined.serve(*(served(f"l{n}", f"u{n}", "ab"[n % 2], **{f"row{n % 40}": ["v1"]}) for n in numbers))
        joined.observe(*(play(f"l{n}" if n % 2 else f"made-up{n}", user=f"u{n}") for n in numbers))
        joined.observe(*(operation(ERASE, f"other{n}", 0) for n in numbers[:20]))
        trim(joined.join.db, small, T0)
        sizes.append(len(joined.join.db.serialize()))
    assert sizes[-1] <= 1.1 * sizes[2]
    report = joined.report()
    assert "one in 16" in report.warnings[0] and 140 < sum(each.viewers for each in report.variants) < 240
    assert [each.watch_s_per_viewer for each in report.variants] == [0, 600]
    expire(joined.join.db, Retention(), T0 + 402 * DAY_S)
    for table in ("totals", "lists", "arms", "exposures", "usage", "erasures"):
        assert not joined.join.db.execute(f"SELECT * FROM {table}").fetchall()


def compared(*watch_s):
    return compare(
        moments_of([Sample(len(s), sum(map(bool, s)), np.array([x for x in s if x])) for s in watch_s])
    )


def test_small_or_empty_variants_are_not_significant_and_a_dead_one_is():
    for samples in (([], []), ([0], [0]), ([5], []), ([60] * 3, [120] * 3), ([60] * 500, [60] * 500)):
        assert not compared(*samples)[1].significant
    assert compared([60] * 200, [90] * 200)[1][::2] == (0.5, True)
    assert compared([60, 0] * 200, [0] * 400)[1][::2] == (-1, True)
    assert compared([0] * 400, [60, 0] * 200)[1][::2] == (None, True)


def test_an_uneven_split_is_warned_of(joined):
    assert not is_uneven([0, 0], [0.5, 0.5]) and not is_uneven([9030, 970], [0.9, 0.1])
    assert is_uneven([10_000, 9000], [0.5, 0.5])
    joined.serve(*(served(f"l{n}", f"u{n}", "aab"[n % 3]) for n in range(300)))
    assert joined.report().uneven_split and "a has 66.7% and should have 50.0%" in joined.report().warnings[0]


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.8, 0.1, 0.1)])
def test_looking_again_and_again_rarely_finds_a_difference_that_is_not_there(shares):
    found = rates(Platform("", 1500, shares, "pareto"), runs=150, looks=25)
    assert found.ever_significant <= 0.05 < found.ever_naive and found.ever_uneven == 0


def test_a_lift_of_a_tenth_is_found_and_covered():
    found = rates(Platform("", 60_000, lift=0.1), runs=10, looks=5)
    assert found.found == found.always_covered == 1
