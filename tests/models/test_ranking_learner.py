"""The learned ranker, trained for real in its own process, on a simulated platform."""

import io
import subprocess
import sys

import numpy as np
import psutil
import pytest
from msgspec.structs import replace

from nextreel.models.child_process import ChildProcess
from nextreel.models.ranking.network import RankerNetwork
from nextreel.models.ranking.options import RankingOptions
from nextreel.models.schema.videos import Video
from nextreel.models.training.learner import Learner
from tests.support.viewing import (
    NOW,
    engine_with,
    listed,
    logits,
    sequence_of,
    viewing,
)

LESSONS = 400
LATER = NOW + 400 * 3600
# Shuffled, so that an id says nothing of a lesson's place.
IDS = [f"v{n}" for n in np.random.default_rng(0).permutation(LESSONS)]
VIDEOS = [Video(video_id, tags=(f"course {at // 40}",)) for at, video_id in enumerate(IDS)]


def lessons_in_order(viewers):
    random = np.random.default_rng(0)
    starts = 40 * random.integers(10, size=viewers) + random.integers(31, size=viewers)
    return [w for v, at in enumerate(starts) for w in viewing(v, IDS[at : at + 10], NOW + 3600 * v)]


WATCHES = lessons_in_order(310)


def new_learner(options=None):
    return Learner(engine_with(VIDEOS, options))


def rankers(models):
    return [blob for name, blob in models if name == "ranker"]


def training_processes():
    return [child for child in psutil.Process().children() if "torch_ranker" in " ".join(child.cmdline())]


@pytest.fixture(scope="module")
def trained():
    learner = new_learner()
    models = dict(learner.learn(WATCHES))
    learner.close()
    return learner, models.pop("ranker"), models


def test_far_from_the_end_of_a_backlog_it_only_counts():
    learner, every = new_learner(RankingOptions(frozen=True)), new_learner(RankingOptions(frozen=True))
    assert learner.learn(WATCHES[:500], backlog=100_000) == []
    assert learner.stats()["examples"] == 0 and every.learn(WATCHES[:500], backlog=70_000)
    assert "factors" in dict(learner.learn(WATCHES[500:501], backlog=70_000))
    before = every.stats()["examples"]
    learner.learn(WATCHES[501:600])
    every.learn(WATCHES[500:600])
    assert learner.stats()["examples"] == pytest.approx(every.stats()["examples"] - before, abs=5) != 0
    assert (learner.engine.store.plays == every.engine.store.plays).all()


def test_the_ranker_learns_that_people_watch_in_order(trained):
    learner, *_ = trained
    for at in range(5, LESSONS, 40):
        sequence = sequence_of(*IDS[at : at + 3], until=LATER)
        for up_next in (True, False):
            assert listed(learner.engine, sequence, 1, LATER, up_next=up_next) == [IDS[at + 3]]
    stats = learner.stats()
    assert stats["rankers_published"] >= 1
    assert stats["hit_rate"] > 0.8 > 0.2 > stats["trending_hit_rate"]


def test_batching_does_not_change_the_ranker(trained):
    learner = new_learner()
    published = [blob for watch in WATCHES for blob in rankers(learner.learn([watch]))]
    learner.close()
    np.testing.assert_equal(*(dict(np.load(io.BytesIO(blob))) for blob in (published[-1], trained[1])))


def test_a_play_is_logged_when_it_begins_and_labelled_when_it_is_mostly_watched():
    played = dict.fromkeys(watch.video_id for watch in WATCHES[:18])  # so few that all are candidates
    whole, in_steps = Learner(engine_with(played)), Learner(engine_with(played))
    watches = [replace(watch, watched=1.0 if at % 3 else 0.3) for at, watch in enumerate(WATCHES[:18])]
    whole.learn(watches)
    for watch in watches:
        in_steps.learn([replace(watch, watched=0.0), replace(watch, begun=False, first=False)])
    ours, theirs = in_steps.dump(), whole.dump()
    np.testing.assert_array_equal(ours["examples.features"], theirs["examples.features"])
    assert not ours["examples.features"][:, 0, whole.engine.layout.names.features.index("viewers")].any()
    assert 0 < ours["examples.completed"].sum() < len(ours["examples.completed"])
    np.testing.assert_array_equal(ours["examples.completed"], theirs["examples.completed"])


def test_a_replica_serves_the_published_ranker_and_can_go_back_to_the_blend(trained):
    learner, blob, others = trained
    replica, sequence, rows = engine_with(VIDEOS), sequence_of(*IDS[:3]), IDS[:20]
    replica.count(WATCHES)
    for model in others.items():
        replica.install(*model)
    blended = logits(replica, sequence, rows)
    replica.install("ranker", blob)
    np.testing.assert_allclose(logits(replica, sequence, rows), logits(learner.engine, sequence, rows))
    assert not np.allclose(logits(replica, sequence, rows), blended)
    replica.install("ranker", b"")
    np.testing.assert_array_equal(logits(replica, sequence, rows), blended)


def test_a_ranker_of_another_version_gives_way_to_the_blend(trained, caplog):
    other, engine = io.BytesIO(), engine_with(VIDEOS)
    np.savez(other, **dict(np.load(io.BytesIO(trained[1]))) | {"inputs": ["something else"]})
    engine.install("ranker", other.getvalue())
    assert engine.network is None
    assert "another version" in caplog.text


def test_new_videos_reach_the_viewers_whom_they_fit_and_no_others(trained):
    engine, new = engine_with(VIDEOS, RankingOptions(explore=False)), {"new a", "new b"}
    engine.count(WATCHES)
    engine.install("ranker", trained[1])
    engine.install("factors", trained[2]["factors"])
    for video_id in new:
        engine.put_video(Video(video_id, tags=("course 0",)))
    shown = [
        new & set(listed(engine, sequence_of(*IDS[at : at + 3], until=LATER + at), now=LATER))
        for at in range(77)
    ]
    assert sum(map(bool, shown[:37])) > 18
    assert set.union(*shown) == new
    assert not any(shown[40:])


def test_a_worse_ranker_is_not_published(monkeypatch):
    learner = new_learner()
    monkeypatch.setattr(
        ChildProcess, "call", lambda *_: RankerNetwork.blank(learner.engine.layout.names).weights
    )
    assert not rankers(learner.learn(WATCHES))
    assert learner.stats()["rounds"] >= 1
    assert learner.engine.network is None


@pytest.mark.parametrize(("watches", "frozen"), [(WATCHES[:1000], False), (WATCHES, True)])
def test_nothing_is_trained_on_little_data_or_when_frozen(watches, frozen):
    before, learner = training_processes(), new_learner(RankingOptions(frozen=frozen))
    assert not rankers(learner.learn(watches))
    assert training_processes() == before
    assert learner.engine.plays(watches[0].video_id) > 0


def test_counting_goes_on_when_the_training_process_dies(monkeypatch, caplog):
    monkeypatch.setattr(sys, "executable", "false")
    learner = new_learner()
    assert not rankers(learner.learn(WATCHES))
    assert learner.stats()["plays"] == len(WATCHES)
    assert "ended with status 1" in caplog.text


def test_a_restored_learner_trains_on_its_saved_examples():
    first, second = new_learner(), new_learner()
    first.learn(WATCHES[:2000])
    second.engine.restore(first.engine.dump())
    second.restore(first.dump())
    assert second.stats()["examples"] == first.stats()["examples"] > 1000
    before = training_processes()
    assert rankers(second.learn(WATCHES[2000:]))
    second.close()
    assert training_processes() == before


def test_plays_with_one_time_choose_from_the_candidates_that_came_before_them():
    learner = Learner(engine_with(VIDEOS[:40]))  # so few that all are candidates, however ties fall
    first, *tied = viewing(1, IDS[:4])
    stamp = NOW + 86400
    for at, watch in enumerate(tied):
        watch.time = stamp
        watch.sequence.facts = sequence_of(IDS[0]).facts + sequence_of(IDS[0], until=stamp + 60).facts * at
    learner.learn([first, *tied])
    context = learner.dump()["examples.context"]
    assert len(context) == 3
    assert (context == context[0]).all()


def test_the_training_process_never_loads_faiss():
    code = "import sys, nextreel.models.training.torch_ranker; sys.exit('faiss' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
