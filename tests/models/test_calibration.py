"""Calibration and exploration, on a simulated platform whose hits would otherwise fill every page."""

import itertools
from collections import Counter

import numpy as np
import pytest

from nextreel.models import Recommender
from nextreel.models.index.tfidf import tag_term
from nextreel.models.lists import recipes
from nextreel.models.ranking.pipeline import ranked
from nextreel.models.reranking.exploration import chances, explore
from nextreel.models.schema.interactions import UserSequence, pack_facts
from nextreel.models.sources.long_tail import SHARE_OF_LISTS
from tests.support.shelves import NOW, ids, play, plays, said

GENRES = ("drama", "comedy", "action", "thriller")
NICHES = ("western", "noir", "puppets")
TOPICS = ("cats", "cars", "food", "maths", "dance", "golf")
FILMS = [
    *({"video_id": f"{genre}-{n}", "tags": [genre, GENRES[n % 4]]} for genre in GENRES for n in range(120)),
    *({"video_id": f"{niche}-{n}", "tags": [niche, *GENRES[n % 4 :]]} for niche in NICHES for n in range(25)),
]
CLIPS = [
    {"video_id": f"{topic}-{n}", "tags": [topic], "duration_s": 20} for topic in TOPICS for n in range(90)
]
viewers = (f"new {n}" for n in itertools.count())


def kind(video_id):
    return video_id.partition("-")[0]


def kinds(page):
    return Counter(map(kind, ids(page)))


def platform(videos, groups, audience):
    """Its viewers play the first groups' first videos most, and care nothing for topics."""
    recommender, random = Recommender(), np.random.default_rng(0)
    recommender.add_videos(videos)
    places = [(groups.index(kind(each["video_id"])), int(each["video_id"].split("-")[1])) for each in videos]
    odds = np.array([0.5**group / (2 + n) for group, n in places])
    for viewer in range(audience):
        chosen = random.choice(len(videos), 10, replace=False, p=odds / odds.sum())
        recommender.observe(
            plays(viewer, [videos[at]["video_id"] for at in chosen], at=NOW - 9e4 + 60 * viewer)
        )
    recommender.learner.close()
    return recommender


@pytest.fixture(scope="module")
def films():
    return platform(FILMS, GENRES + NICHES, 150)


@pytest.fixture(scope="module", params=["empty", "untrained", "trained"])
def clips(request):
    recommender = platform(CLIPS, TOPICS, {"empty": 0, "untrained": 60, "trained": 400}[request.param])
    assert bool(recommender.engine.network) == (request.param == "trained")
    return recommender


def after(recommender, video_ids, watched=1.0, ask="recommend"):
    recommender.observe(plays(viewer := next(viewers), video_ids, watched))
    return getattr(recommender, ask)(viewer, now=NOW)


@pytest.mark.parametrize("niche", NICHES)
def test_one_film_earns_its_small_genre_half_of_the_page(films, niche):
    assert min(kinds(after(films, [f"{niche}-{n}"]))[niche] for n in range(8)) >= 5


def test_a_films_many_rare_tags_do_not_crowd_out_its_genre(films):
    tags = [f"keyword {n}" for n in range(20)]
    films.add_videos([{"video_id": "noir-x", "tags": [*tags, "noir"]}, {"video_id": "drama-x", "tags": tags}])
    assert kinds(after(films, ["noir-x"]))["noir"] >= 5


def test_two_small_genres_both_keep_their_places(films):
    shown = kinds(after(films, [f"{niche}-{n}" for n in range(4) for niche in ("noir", "western")]))
    assert shown["noir"] >= 2 and shown["western"] >= 2


def test_a_topic_that_has_run_out_leaves_its_places_to_others(films):
    page = after(films, [f"puppets-{n}" for n in range(23)])
    assert len(page) == 10 and kinds(page)["puppets"] == 2


@pytest.mark.parametrize("with_cursor", [True, False])
@pytest.mark.parametrize("ask", ["recommend", "up_next"])
@pytest.mark.parametrize("skipped_at", [0.03, 0.3])
def test_a_swipe_feed_finds_the_one_topic_that_a_newcomer_finishes(clips, ask, with_cursor, skipped_at):
    for topic in TOPICS[::-2]:
        viewer, cursor, shares = next(viewers), None, []
        for turn in range(7):
            page = getattr(clips, ask)(viewer, k=5, now=NOW + 100 * turn, cursor=cursor)
            cursor = page.cursor if with_cursor else None
            shares.append(kinds(page)[topic] / 5)
            clips.observe(
                play(viewer, video_id, 1.0 if kind(video_id) == topic else skipped_at, NOW + 100 * turn + at)
                for at, video_id in enumerate(ids(page))
            )
        assert min(shares[3:]) >= 0.7, (topic, shares)


def test_a_viewer_who_skips_everything_is_offered_what_they_have_not_tried(clips):
    shown = kinds(after(clips, [f"cats-{n}" for n in range(5)], 0.03, "up_next")[:6])
    assert set(shown) >= set(TOPICS[1:])


def test_a_viewer_who_stays_a_while_with_each_clip_is_not_taken_through_the_topics():
    recommender = platform([clip | {"duration_s": 120} for clip in CLIPS], TOPICS, 60)
    seen = [f"cats-{n}" for n in range(5)]
    swiped, stayed = (kinds(after(recommender, seen, share, "up_next")) for share in (0.11, 0.4))
    assert set(swiped) == set(TOPICS) and set(stayed) < set(TOPICS) and stayed["cats"] > 5


def test_a_long_and_mixed_history_is_left_to_the_ranker(films):
    def owed(each):
        films.observe(
            plays(viewer := next(viewers), [f"{niche}-{n}" for n in range(each) for niche in NICHES[:2]])
        )
        request = films.engine.request(films.audience.viewer(viewer).sequence(), NOW)
        return set(films.engine.sources["topics"].mix(request).terms.tolist())

    assert tag_term("noir") in owed(3) - owed(20)


def test_interests_shape_the_first_page_and_fade_as_the_viewer_watches(clips):
    clips.update_viewer(viewer := next(viewers), interests=["Golf", "dance", "no such tag"])
    for ask in (clips.recommend, clips.up_next):
        shown = kinds(ask(viewer, now=NOW))
        assert min(shown["golf"], shown["dance"]) >= 4
    clips.observe(plays(viewer, ["food-0"]))
    assert min((shown := kinds(clips.recommend(viewer, now=NOW)))["golf"], shown["dance"]) >= 3
    clips.observe(plays(viewer, [f"food-{n}" for n in range(1, 12)], at=NOW - 500))
    assert kinds(clips.recommend(viewer, now=NOW))["food"] >= 9


def test_an_interest_that_is_skipped_gives_way_to_the_others(clips):
    clips.update_viewer(viewer := next(viewers), interests=["golf", "dance"])
    clips.observe(plays(viewer, ["golf-0", "golf-1", "golf-2"], 0.03))
    shown = kinds(clips.recommend(viewer, now=NOW))
    assert shown["golf"] <= 1 and shown["dance"] >= 4


def test_my_list_shapes_the_lists_of_a_viewer_with_no_plays_and_is_not_called_watched(films):
    films.add_videos([{"video_id": "puppets-pilot", "series_id": "strings", "tags": ["puppets"]}])
    for topic, saved in (("noir", ["noir-3", "noir-9"]), ("puppets", ["strings"])):
        viewer = next(viewers)
        films.observe(said(viewer, id_, "save") for id_ in saved)
        page = films.recommend(viewer, now=NOW)
        assert kinds(page)[topic] >= 5
        rows = films.home(viewer, now=NOW)
        assert not any(item.because_of for items in (page, *(row.items for row in rows)) for item in items)


def test_not_interested_lowers_the_like_of_it_for_a_viewer_with_no_plays(clips):
    favourite = kinds(clips.recommend(viewer := next(viewers), now=NOW)).most_common(1)[0][0]
    clips.observe([said(viewer, f"{favourite}-50", "not_interested")])
    for ask in (clips.recommend, clips.up_next):
        assert len(page := ask(viewer, now=NOW)) == 10 and kinds(page)[favourite] <= 2


def test_videos_that_no_other_source_proposes_are_explored_too(films):
    engine, tail = films.engine, set()
    for turn in range(600):
        request = engine.request(UserSequence(["drama-3"], pack_facts(turn, 1, 4), 1), NOW, 10)
        found = ranked(engine, recipes.personal(), request)
        alone = found.rows[found.sources == engine.bits["tail"]].tolist()
        tail.update(row for row in alone if row in request.once(chances))
    assert len(tail) >= 3


def test_exploration_changes_one_place_of_some_lists_as_often_as_its_logged_chances_say(films):
    films.observe(plays(viewer := next(viewers), ["western-0", "drama-50"]))
    engine, sequence = films.engine, films.audience.viewer(viewer).sequence()
    eligible = engine.store.live.copy()
    request = engine.request(sequence, NOW, 10)._replace(eligible=eligible)
    eligible[request.seen] = False
    usual = ranked(engine, recipes.personal(), request._replace(explore=False, k=300))
    drawn, logged, trials = Counter(), {}, 6000
    for turn in range(trials):  # the same list, for viewers whose last plays differ in time
        trial = request._replace(
            sequence=UserSequence(["a"], pack_facts(turn, 1, 4)), memo=dict(request.memo)
        )
        rows = explore(engine, trial, usual).rows
        assert sorted(rows) == sorted(usual.rows)
        places = np.flatnonzero(rows[:10] != usual.rows[:10]).tolist()
        assert [*trial.once(chances)] == rows[places].tolist() and len(places) <= 1
        for place in places:
            drawn[place, rows[place]] += 1
            logged[place, rows[place]] = trial.once(chances)[rows[place]]
            assert (kind(engine.videos[rows[place]].video_id) == "western") >= (
                kind(engine.videos[usual.rows[place]].video_id) == "western"
            )
    assert {place for place, _ in drawn} == set(range(7, 10))
    assert drawn.total() / trials == pytest.approx(SHARE_OF_LISTS, rel=0.15)
    assert all(abs(drawn[key] - trials * p) < 5 * np.sqrt(trials * p) + 2 for key, p in logged.items())


def test_a_page_says_which_video_was_drawn(films):
    pages = [after(films, [f"drama-{n}", "comedy-3"]) for n in range(80)]
    assert 1 < sum(bool(page.chances) for page in pages) < 20
    assert all(
        video_id in ids(page)[7:] and 0 < p < 1 for page in pages for video_id, p in page.chances.items()
    )
