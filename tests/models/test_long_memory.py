"""What a viewer keeps however much else they play, and how little room it takes."""

import random
import uuid

import pytest

from nextreel.models import Recommender
from nextreel.models.index.long_history import read_long_history
from nextreel.models.index.store import ItemStore
from nextreel.models.schema.events import DISMISS, FORGET, MERGE
from nextreel.models.schema.older import short_key
from nextreel.models.schema.videos import Video
from nextreel.models.viewers.older import MAX_OLDER
from nextreel.models.viewers.viewing import BEGUN, FINISHED
from tests.support.records import Reference, heartbeats, operation, report, summary, visible

FILMS = [{"video_id": f"film{n}", "duration_s": 6000, "tags": ["western"]} for n in range(8)]
EPISODES = [
    {"video_id": f"e{n}", "duration_s": 1500, "series_id": "reef", "season": min(n, 1), "episode": n}
    for n in range(4)
]
CLIPS = [{"video_id": f"clip{n}", "duration_s": 15, "tags": ["cats"]} for n in range(300)]
VIDEOS = [*FILMS, *EPISODES, *CLIPS]


def clips(count=150, at=100_000, watched=0.05, **fields):
    return [summary(f"clip{n}", watched, at + n, **fields) for n in range(count)]


def store_of(videos):
    store = ItemStore()
    for video in videos:
        store.put(Video(video["video_id"], duration_s=video["duration_s"]), None, ())
    return store


def test_a_resume_point_outlasts_clips_and_the_viewing_goes_on():
    reference = Reference(VIDEOS).through_storage([*heartbeats(0, 3000, video="film0"), *clips()])
    assert reference.viewer().bookmarks["film0"].viewing[:2] == (BEGUN, 3000)
    viewer = reference.observe(heartbeats(3000, 6000, at=200_000, video="film0")).viewer()
    assert (reference.play("film0").watched, viewer.bookmarks, viewer.length) == (1, {}, 151)
    assert sum(each.first for each in reference.watches if each.video_id == "film0") == 1


def test_a_history_that_comes_newest_first_keeps_its_resume_points():
    records = [report("start", 0, video="film0"), *heartbeats(10, 3000, at=10, video="film0"), *clips()]
    late = Reference(VIDEOS).through_storage([*records[-150:], *records[:-150]])
    assert visible(late.viewer())[4:] == visible(Reference(VIDEOS).observe(records).viewer())[4:]
    told = len(late.watches)
    assert len(late.observe(records).watches) == told


def test_the_place_in_a_show_is_its_latest_viewing_and_a_special_has_its_own():
    watched = [("e1", 1), ("e2", 1), ("e3", 0.001), ("e0", 1)]
    records = [summary(video, share, 2000 * n) for n, (video, share) in enumerate(watched)]
    bookmarks = Reference(VIDEOS).through_storage([*records, *clips()]).viewer().bookmarks
    assert {video: play.viewing.stage for video, play in bookmarks.items()} == {
        "e2": FINISHED,
        "e0": FINISHED,
    }


def test_a_bookmark_can_be_dismissed_and_removed():
    reference = Reference(VIDEOS).observe([summary("film0", 0.5, 0), *clips()])
    reference.through_storage([operation(DISMISS, "u", 200_000, "film0")])
    assert reference.viewer().bookmarks["film0"].dismissed
    viewer = reference.through_storage([operation(FORGET, "u", 200_001, "film0")]).viewer()
    assert (viewer.bookmarks, viewer.older.state_of("film0"), viewer.length) == ({}, None, 150)


def test_what_matters_outlasts_more_plays_than_can_be_kept():
    short = [{"video_id": f"s{n}", "duration_s": 90} for n in range(MAX_OLDER + 500)]
    records = [summary("film0", 0.5, 0), summary("e1", 1, 1), summary("film1", 1, 2), report("save", 3)]
    records += [report("like", 4, video="clip0"), summary("clip1", 1, 5)]
    records += [summary(video["video_id"], 0.5, 60 * n + 10) for n, video in enumerate(short)]
    viewer = Reference([*VIDEOS, *short]).observe(records).viewer()
    assert {"film0", "e1"} <= viewer.bookmarks.keys()
    assert [viewer.older.state_of(video) is None for video in ("film1", "clip0", "clip1")] == [
        False,
        False,
        True,
    ]
    assert viewer.choices.saved() == ["v"]


def test_a_western_fan_is_still_one_after_many_clips():
    records = [summary(film["video_id"], 1, n) for n, film in enumerate(FILMS)] + clips(200)
    reference = Reference(VIDEOS).through_storage(records)
    reference.observe([summary("clip150", 0.05, 200_000)])  # the profile is worked out afresh
    sequence, store = reference.viewer().sequence(), store_of(VIDEOS)
    assert sequence.tags["western"] > 5 * -sequence.tags["cats"] > 0
    history = read_long_history(sequence, store)
    weights = dict(zip(history.rows.tolist(), history.weights.tolist(), strict=True))
    assert len(weights) == len(history.rows) == 208
    assert weights[store.rows["film0"]] > 50 * -weights[store.rows["clip0"]] > 0


def test_the_long_history_has_what_the_viewer_said():
    said = [report("like", 0, video="clip299"), report("save", 1, video="film1"), summary("film2", 1, 2)]
    said += [report("not_interested", 3, video="film2"), report("not_interested", 4, video="unknown")]
    store = store_of(VIDEOS)
    history = read_long_history(Reference(VIDEOS).observe([*said, *clips()]).viewer().sequence(), store)
    weights = dict(zip(history.rows.tolist(), history.weights.tolist(), strict=True))
    found = [weights[store.rows[video]] for video in ("clip299", "film1", "film2")]
    assert found == pytest.approx([1, 1 / 3, -1 / 3])


def test_short_keys_find_their_rows_while_the_catalogue_changes():
    store, chance = ItemStore(), random.Random(0)
    ids = [f"v{n}" for n in range(600)]
    for step in range(3000):
        video_id = chance.choice(ids[: 20 + step // 5])
        store.remove(video_id) if chance.random() < 0.4 else store.put(Video(video_id), None, ())
        if step % 100 == 0:
            rows = store.rows_of_short_keys([short_key(each) for each in ids]).tolist()
            found = {each: row for each, row in zip(ids, rows, strict=True) if row >= 0 and store.live[row]}
            assert found == store.rows


@pytest.mark.parametrize("seed", range(5))
def test_short_keys_pass_over_the_rows_that_returning_videos_once_had(seed):
    store, chance, ids = ItemStore(), random.Random(seed), [f"v{n}" for n in range(300)]
    for video_id in ids:
        store.put(Video(video_id), None, ())
    for video_id in chance.sample(ids, 300):
        store.remove(video_id)
    for video_id in (back := chance.sample(ids, 150)):
        store.put(Video(video_id), None, ())
    rows = store.rows_of_short_keys([*map(short_key, ids)]).tolist()
    assert rows == [store.rows[video_id] if video_id in back else -1 for video_id in ids]


def test_watched_videos_stay_watched_when_they_are_deleted_and_uploaded_again():
    recommender, ids = Recommender(), [f"v{n}" for n in range(300)]
    recommender.add_videos({"video_id": video_id} for video_id in ids)
    recommender.add_videos({"video_id": video_id, "deleted": True} for video_id in reversed(ids))
    recommender.add_videos({"video_id": video_id} for video_id in ids[150:])
    recommender.observe(summary(video_id, 1, at, user="ann") for at, video_id in enumerate(ids[150:]))
    assert recommender.history("ann").total == 150 and not recommender.recommend("ann", k=100)
    first = recommender.trending(k=3)
    second = recommender.trending(k=3, cursor=first.cursor)
    assert len({item.video_id for item in (*first, *second)}) == 6


def test_a_history_gives_a_stated_share_also_where_the_length_is_unknown():
    recommender = Recommender()
    recommender.add_videos([{"video_id": "stated"}, {"video_id": "timed"}])
    recommender.observe(
        [summary("stated", 0.8, 0, user="ann"), *heartbeats(0, 60, 100, user="ann", video="timed")]
    )
    entries = {each.video_id: each for each in recommender.history("ann").items}
    assert (entries["stated"].watched, entries["timed"].watched, entries["timed"].watched_s) == (
        0.8,
        None,
        60,
    )


def test_a_merge_keeps_both_long_memories_and_each_video_once():
    guest = [summary("film0", 0.5, 0, user="tv"), summary("film1", 1, 1, user="tv"), *clips(user="tv")]
    own = [summary("film2", 0.3, 2), *clips(200, at=50_000), summary("film1", 0.2, 300_000)]
    reference = Reference(VIDEOS).through_storage([*guest, *own, operation(MERGE, "tv", 400_000, linked="u")])
    viewer = reference.viewer()
    assert {video: play.position_s for video, play in viewer.bookmarks.items()} == {
        "film0": 3000,
        "film2": 1800,
    }
    assert viewer.length == len(viewer.plays) + len(set(viewer.older.keys().tolist())) == 203
    assert reference.play("film1").finished


def test_a_viewer_who_is_stored_again_and_again_is_stored_as_they_are():
    chance, videos = random.Random(0), [*FILMS, *CLIPS[:150]]
    kept, packed = Reference(videos), Reference(videos)
    for step in range(600):
        video, at = chance.choice(videos)["video_id"], 100 * step - chance.choice([0] * 9 + [5000])
        record = chance.choice(
            [summary(video, chance.random(), at)] * 12
            + [report(kind, at, 5, video=video) for kind in ("progress", "like", "unrate", "click")]
            + [operation(kind, "u", at, video) for kind in (DISMISS, FORGET)]
        )
        stored = packed.observe([record]).audience.viewers["u"].pack()
        kept.observe([record])
        if step % 20 == 0:
            again, plays = packed.reopened(stored), kept.audience.viewers["u"].plays
            assert [(p.video_id, p.latest, p.watched, p.opinion, p.dismissed) for p in again.plays] == [
                (p.video_id, p.latest, p.watched, p.opinion, p.dismissed) for p in plays
            ]
            assert again.profile_stamp in (0, again.stamps())
    assert packed.watches == kept.watches


def test_a_light_viewer_takes_at_most_400_bytes():
    records = [
        report("settings", 0, interests=["western", "cats"], language="fr"),
        report("save", 1, video="film7"),
    ]
    for n in range(5):
        play = {"video": f"film{n}", "session_id": f"session {n}", "recommendation_id": "default.1"}
        records += [
            *heartbeats(0, 430, 1000.25 * n, **play),
            report("pause", 1000.25 * n + 434.5, 434.5, **play),
        ]
    assert len(Reference(VIDEOS).through_storage(records).viewer().pack()) <= 400


def test_a_viewer_with_5000_plays_takes_at_most_64_kb():
    """The worst case: long ids, many tags, opinions, and more bookmarks than there is room for."""
    chance = random.Random(0)
    videos = [
        {
            "video_id": str(uuid.UUID(int=chance.getrandbits(128))),
            "duration_s": 3000,
            "tags": [f"a long tag {chance.randrange(5000)}" for _ in range(8)],
            "series_id": f"show{n // 10}" if n % 2 else None,
        }
        for n in range(5000)
    ]
    records = []
    for n, video in enumerate(videos):
        play = {"video": video["video_id"], "session_id": n, "liked": n % 5 == 0}
        stop = chance.randrange(100, 3000)
        records += [report("start", 4000.25 * n, **play), report("pause", 4000.25 * n + stop, stop, **play)]
    viewer = Reference(videos).observe(records).viewer()
    assert len(viewer.pack()) <= 64_000
    assert (viewer.length, len(viewer.older.keys())) == (5000, 4900)
    assert len(viewer.bookmarks) > 50
