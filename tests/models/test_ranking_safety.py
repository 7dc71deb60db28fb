"""Filters that hold in every word, erasure, wrong clocks, greedy viewers, and replicas that agree."""

import tracemalloc

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from nextreel.models.ranking.engine import Engine
from nextreel.models.ranking.options import RankingOptions
from nextreel.models.schema.interactions import Interaction
from nextreel.models.schema.videos import Video
from nextreel.models.training.learner import Learner
from tests.support import shelves
from tests.support.viewing import (
    DAY,
    NOW,
    crowd,
    engine_with,
    features,
    listed,
    packed,
    sequence_of,
    trending,
    viewing,
)

IDS = [f"v{n}" for n in range(60)]


def traffic(viewers, start=NOW, videos=IDS, plays=6):
    random = np.random.default_rng(0)
    return [
        watch
        for viewer in viewers
        for watch in viewing(viewer, random.choice(videos, plays, replace=False).tolist(), start + viewer)
    ]


def erasure(viewer):
    return Interaction(viewer, "", NOW, False, False, 0, 0, 0, 0, erased=True)


@pytest.mark.parametrize("how", ["filtered", "hidden", "embargoed", "deleted"])
def test_no_answer_names_or_describes_a_video_that_may_not_be_shown(how):
    videos = [
        {"video_id": f"v{n}", "title": f"Film {n}", "tags": ["Horror" if n % 2 else "Pets"]}
        for n in range(60)
    ]
    saw = {"video_id": "saw", "title": "Saw", "tags": ["Horror", "Gore"]}
    events = [play for user in range(9) for play in shelves.plays(f"u{user}", ["saw", "v1", "v3"])]
    # A reason needs a video to lead to another more often than chance would, so most viewers play others.
    others = [["v0", "v2", "v4"]] * 9 + [[f"v{10 + n % 50}", f"v{10 + 7 * n % 50}"] for n in range(100)]
    events = [play for n, ids in enumerate(others) for play in shelves.plays(f"other {n}", ids)] + events
    recommender = shelves.stocked([*videos, saw], [*events, *shelves.plays("me", ["v0", "saw"])])
    asked = {"now": shelves.NOW, "k": 3}

    def said():
        lists = [recommender.home, recommender.recommend, recommender.discover, recommender.profile]
        return repr([ask("me", **asked) for ask in lists] + [recommender.rank("me", IDS, **asked)])

    assert all(word in said() for word in ("Saw", "'saw'", "Horror", "Gore"))
    if how == "filtered":
        asked["filter"] = {"tags": {"none": ["Gore"]}}
    elif how == "hidden":
        shelves.patch(recommender, "saw", hidden=True)
    else:
        recommender.add_videos([saw | {"deleted": how == "deleted", "available_from": shelves.NOW + DAY}])
    assert not any(word in said() for word in ("Saw", "'saw'", "Horror", "Gore"))
    assert "Because you watched “Film 0”" in said()


def test_asking_for_one_tag_forbids_no_reason():
    videos = [{"video_id": "seen", "tags": ["drama"]}, {"video_id": "heist", "tags": ["drama", "crime"]}]
    recommender = shelves.stocked(videos, shelves.plays("me", ["seen"]))
    assert recommender.recommend("me", tag="crime")[0].because_of == "seen"
    assert recommender.recommend("me", tag="crime", filter={"topics": "crime"})[0].because_of is None


def test_the_next_snapshot_holds_nothing_of_an_erased_viewer():
    viewer, private = 0x0123456789ABCDE, ["private-a", "private-b", "private-c"]
    learner = Learner(engine_with([*IDS, *private]))
    theirs = [replace(watch, viewer=viewer) for watch in viewing(0, private, NOW + 100)]
    learner.learn(traffic(range(1, 20)) + theirs)

    def traces():
        arrays = learner.engine.dump() | learner.dump()
        stored = b"".join(array.tobytes() for array in arrays.values())
        voted = features(learner.engine, sequence_of("private-a"), private[1:])["neighbours_near"]
        return [
            np.int64(viewer).tobytes() in stored,
            msgspec.msgpack.encode(viewer) in stored,
            stored.count(b"private-b") > 1,  # once as a video of the catalogue
            voted.any(),
        ], len(arrays["examples.weight"])

    found, examples = traces()
    assert all(found)
    learner.learn([erasure(viewer)])
    assert traces() == ([False] * 4, examples - 2)
    assert "" not in learner.engine.store.known


def test_plays_dated_ahead_do_not_move_the_clock():
    random, learner = np.random.default_rng(0), Learner(engine_with(IDS, RankingOptions(frozen=True)))
    watches = [replace(watch, time=NOW + at) for at, watch in enumerate(traffic(range(30_000), plays=1))]
    learner.learn([replace(w, time=w.time + 1.5 * DAY) if random.random() < 0.02 else w for w in watches])
    assert learner.engine.store.watermark.now == pytest.approx(NOW + len(watches), abs=10)
    assert learner.stats()["plays"] == len(watches)


def test_a_viewer_who_plays_and_removes_a_video_again_and_again_counts_once():
    recommender = shelves.stocked(shelves.numbered(3), [shelves.play(user, "v1") for user in "ab"])
    recommender.engine.count([viewing(7, ["v2"], shelves.NOW + turn)[0] for turn in range(100)])
    assert trending(recommender.engine, 2) == ["v1", "v2"]


@pytest.mark.parametrize("known", [False, True])
def test_a_crawler_adds_a_small_share(known):
    crawled = [f"junk {n}" for n in range(30_000)]
    learner = Learner(engine_with(IDS + crawled[:250] * known, RankingOptions(frozen=True)))
    learner.learn(traffic(range(1, 500)))
    before, examples = trending(learner.engine, 10), learner.stats()["examples"]
    (first,) = viewing(0, ["any"], NOW + 500)
    learner.learn(
        [
            replace(first, video_id=video_id, time=NOW + 500 + at, sequence=sequence_of(crawled[at - 1]))
            for at, video_id in enumerate(crawled)
        ]
    )
    assert trending(learner.engine, 10) == before
    assert learner.stats()["plays"] == 499 * 6 + 1000
    assert learner.stats()["examples"] < 1.06 * examples
    assert len(learner.engine.videos) < 6000


def test_embeddings_of_many_widths_take_bounded_memory_and_leave_room_for_the_real_ones():
    engine, random = Engine(), np.random.default_rng(0)
    engine.store.reserve(20_000)
    tracemalloc.start()
    for width in range(10, 310):
        engine.put_video(Video(f"odd {width}", embedding=packed(random.normal(size=width))))
    engine.settle()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
    for video_id, vector in {"seen": [1, 0, 0], "far": [0, 0, 1], "near": [1, 0.5, 0]}.items():
        engine.put_video(Video(video_id, embedding=packed(vector)))
    assert listed(engine, sequence_of("seen"), 1) == ["near"]


def test_replicas_agree_whenever_they_start_and_whenever_they_see_a_deletion():
    videos = [f"v{n}" for n in range(900)]  # more than a video keeps as its neighbours
    tied = [replace(watch, time=NOW + 200) for watch in viewing(999, ["v3", "v1", "v2", "v0"])]
    earlier = traffic(range(150), videos=videos, plays=40) + crowd("v5", range(200, 223)) + tied[:2]
    later = tied[2:] + traffic(range(300, 340), videos=videos, plays=40)
    first, second, third = engine_with(videos), engine_with(videos[::-1]), Engine()
    first.count(earlier)
    third.restore(first.dump())
    first.remove_video("v5")
    first.count(later)
    first.put_video(Video("v5"))
    for watch in earlier + later:
        second.count([watch])
    third.count(later)
    for video_id in videos[::-1]:
        third.put_video(Video(video_id))
    tables = [features(engine, sequence_of("v1", "v5"), videos) for engine in (first, second, third)]
    assert first.plays("v5") == second.plays("v5") == third.plays("v5") >= 23
    for table in tables[1:]:
        for name, values in tables[0].items():
            np.testing.assert_allclose(table[name], values, atol=1e-5, err_msg=name)
