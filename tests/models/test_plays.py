from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextreel.models.schema.ratings import COMPLETE, DISLIKED, LIKED, NEUTRAL, SCALES, rate
from nextreel.models.viewers.plays import Play
from tests.support.records import Reference, heartbeats, report, summary, visible

FILM = {"video_id": "v", "duration_s": 600, "tags": ["drama"]}


def folded(records, video=FILM):
    return Reference([video]).observe(records)


@pytest.mark.parametrize(
    ("records", "watched", "position"),
    [
        (heartbeats(0, 300), 0.5, 300),
        ([report("start", 0), report("end", 600)], 1, 600),
        ([report("end", 600)], 1, 600),
        ([*heartbeats(0, 60), report("seek", 61, 590), report("end", 71)], 70 / 600, 600),
        ([*heartbeats(0, 60), report("progress", 70, 600)], 0.1, 60),
        ([*heartbeats(0, 60), report("seek", 61, 0), *heartbeats(10, 60, at=71)], 0.1, 60),
        ([report("progress", t, 2 * t) for t in range(0, 151, 10)], 0.5, 300),
        ([*heartbeats(0, 60), report("pause", 65, 65), report("start", 900, 500)], 65 / 600, 500),
        (heartbeats(0, 300, session_id="a") + heartbeats(300, 600, at=90_000, session_id="b"), 1, 600),
        (heartbeats(0, 60, session_id="tv") + heartbeats(80, 140, at=5, session_id="phone"), 0.2, 140),
        (heartbeats(500, 700), 100 / 600, 600),
        ([summary("v", 0.8, 0), summary("v", 0.3, 5)], 0.8, 480),
        ([summary("v", 2.5, 0)], 2.5, 600),
    ],
    ids=[
        "half", "start and end", "completion alone", "seek to the end", "jump without a seek", "repeat",
        "double speed", "scrub while paused", "two sittings", "two devices", "past the end", "summaries",
        "loop",
    ],
)  # fmt: skip
def test_watched_means_covered(records, watched, position):
    play = folded(records).play()
    assert (play.watched, play.position_s) == (pytest.approx(watched), position)


@pytest.mark.parametrize("speed", [0.5, 1, 1.25, 2, 4])
def test_steady_heartbeats_take_constant_room(speed):
    play = folded(
        [report("progress", at, int(at * speed)) for at in range(0, int(600 / speed) + 1, 10)]
    ).play()
    assert (len(play.reports), play.watched) == (2, 1)


def test_endless_scrubbing_takes_bounded_room_and_keeps_what_was_seen():
    jumps = [report("seek", 400 + t, t * 7 % 600) for t in range(3000)]
    play = folded(heartbeats(0, 300) + jumps).play()
    assert len(play.reports) <= 512
    assert play.watched == 0.5


def test_the_catalogues_duration_wins_even_when_it_comes_later():
    reference = Reference().observe(heartbeats(0, 60, duration_s=60))
    assert reference.play().watched == 1
    reference.upload(FILM)
    assert reference.play().watched == 0.1


def test_a_play_of_unknown_length_is_no_quick_skip_and_counts_by_its_time():
    ratings = [Reference().observe(heartbeats(0, seconds)).play().rating for seconds in (20, 900, 6000)]
    assert ratings == [NEUTRAL, rate(0.5), COMPLETE]


@pytest.mark.parametrize(
    ("records", "plays"),
    [
        (heartbeats(0, 600) * 2, 1),
        ([summary("v", 0, 0), summary("v", 0.9, 500)], 1),
        ([summary("v", 1, 0), summary("v", 1, 86_400)], 2),
        ([summary("v", 1, 0, session_id=n) for n in range(500)] * 2, 500),
        ([report("start", 0), report("start", 700), report("start", 750, 20)], 2),
        ([report("like", 0)], 0),
        ([report("impression", 0)], 0),
    ],
)
def test_plays_are_counted_when_begun(records, plays):
    reference = folded(records)
    assert reference.plays() == plays
    assert sum(watch.first for watch in reference.watches) <= 1


def test_the_latest_opinion_overrides_the_share():
    records = [summary("v", 1, 0), report("like", 10), report("dislike", 20)]
    assert folded(records[:2]).play().rating == LIKED
    assert folded(records[::-1]).play().rating == DISLIKED


@pytest.mark.parametrize("scale", SCALES)
def test_every_scale_rises_from_a_skip_to_a_loop(scale):
    ratings = [rate(share / 20, 0, scale) for share in range(50)]
    assert ratings == sorted(ratings)
    assert ratings[0] < NEUTRAL
    assert ratings[20] == COMPLETE < ratings[30]


def test_the_principal_language_is_that_of_the_subtitles():
    reference = folded(
        [
            summary("a", 1, 0, audio_language="de", subtitle_language="Italian"),
            summary("b", 1, 1, audio_language="it-CH", subtitle_language="off"),
            summary("c", 1, 2, audio_language="en"),
        ]
    )
    assert reference.viewer().language == "it"


@st.composite
def sittings(draw):
    """What a real player reports: heartbeats at some speed, with seeks and pauses between them."""
    records, at = [], 0
    for session in range(draw(st.integers(1, 4))):
        fields = {"video": draw(st.sampled_from("vw")), "session_id": session}
        position, speed = 0, draw(st.sampled_from([1, 1, 1.5, 2]))
        records.append(report("start", at, **fields))
        for step in draw(st.lists(st.sampled_from(["beat"] * 6 + ["seek", "pause"]), max_size=25)):
            at += 10
            if step == "seek":
                position = draw(st.integers(0, 11)) * 50 + 3 + len(records) * 7 % 40 / 10
            else:
                position += 10 * speed
            records.append(report("progress" if step == "beat" else step, at, position, **fields))
            at += 45 * (step == "pause")
        at += 20
    return records


@given(sittings(), st.randoms(use_true_random=False))
def test_order_and_repeats_change_nothing(records, random):
    videos = [FILM, {"video_id": "w", "duration_s": 400, "tags": ["comedy", "drama"]}]
    shuffled = records + random.sample(records, len(records) // 2)
    random.shuffle(shuffled)
    clean, messy = Reference(videos).observe(records), Reference(videos).observe(shuffled)
    assert visible(messy.viewer()) == visible(clean.viewer())
    assert (messy.plays("v"), messy.plays("w")) == (clean.plays("v"), clean.plays("w"))


@given(sittings(), st.randoms(use_true_random=False), st.booleans())
def test_storing_a_viewer_between_any_two_events_changes_nothing(records, random, late):
    videos = [FILM, *({"video_id": f"s{n}", "tags": [f"t{n % 4}"]} for n in range(12))]
    records += [summary(f"s{n}", n / 9, 13.3 * n, liked=n == 3, recommendation_id="r") for n in range(12)]
    records += [report("like", 7, video="s0"), report("dislike", 50, video="x"), report("end", 60, video="y")]
    records.sort(key=lambda record: record["timestamp"] + late * random.uniform(0, 200))
    kept, stored = Reference(videos).observe(records), Reference(videos).through_storage(records)
    assert stored.watches == kept.watches
    assert [play.opened() for play in stored.viewer().plays] == kept.viewer().plays
    assert stored.viewer().tags() == kept.viewer().tags()


@given(sittings())
def test_the_short_way_for_heartbeats_gives_what_the_long_one_does(records):
    short = folded(records)
    with mock.patch.object(Play, "extend", return_value=False):
        long = folded(records)
    assert (short.watches, short.viewer().plays) == (long.watches, long.viewer().plays)
