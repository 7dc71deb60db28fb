"""New videos, similar videos and reasons, on simulated film services."""

import numpy as np
import pytest

from nextreel.models import Recommender
from nextreel.models.lists import recipes
from nextreel.models.ranking.pipeline import make_list
from nextreel.models.schema.interactions import UserSequence
from nextreel.models.schema.videos import convert_video
from nextreel.models.training.content_fitting import fit_content
from tests.support.viewing import (
    DAY,
    NOW,
    crowd,
    engine_with,
    features,
    listed,
    request_of,
    sequence_of,
    viewing,
    why,
)

YEAR = 365.25 * DAY
TASTES = range(4)


def told_by(field, taste, random):
    """Metadata in which only `field` gives the taste away. Each taste has two values of it."""

    def value(name):
        return 2 * (taste if name == field else int(random.integers(4))) + int(random.integers(2))

    return {
        "tags": [f"genre {value('tags')}"],
        "description": f"about subject{value('description')} and matter{value('description')}",
        "people": {"director": [f"Director {value('people')}"], "cast": [f"Actor {random.integers(500)}"]},
        "published_at": YEAR * (25 * ((era := value("published_at")) // 2) + 4 * (era % 2) - 40),
        "owner_id": f"studio {value('owner_id')}",
        "embedding": (np.eye(260)[value("embedding")] + random.normal(0, 0.02, 260)).tolist(),
    }


def fitted(field):
    """Videos 0 to 239 have plays, and 240 to 319 have none. A video's taste is its number modulo 4."""
    random = np.random.default_rng(0)
    videos = [convert_video({"video_id": n} | told_by(field, n % 4, random), 0) for n in range(320)]
    engine = engine_with(videos)
    for viewer in range(120):
        engine.count(viewing(viewer, [str(4 * n + viewer % 4) for n in random.choice(60, 10, replace=False)]))
    blob = fit_content(engine.sources["predicted"], engine.sources["neighbours"].pooled()).encode()
    engine.install("predicted", blob)
    return videos, engine, blob


@pytest.mark.parametrize("field", ["tags", "description", "people", "published_at", "owner_id", "embedding"])
def test_an_unplayed_video_is_known_by_whatever_tells_its_audience(field):
    _, engine, _ = fitted(field)
    for taste in TASTES:
        sequence = sequence_of(*(str(4 * n + taste) for n in range(6)))
        request = request_of(engine, sequence, eligible=np.arange(320) >= 240)
        assert (
            np.count_nonzero(make_list(engine, recipes.personal(), request).rows % 4 == taste) >= 8
        )  # of 10


def test_a_replica_that_heard_of_the_videos_in_another_order_reads_the_model_alike():
    videos, engine, blob = fitted("embedding")
    replica = engine_with([])
    replica.install("predicted", blob)
    for video in videos[:10:-1]:
        replica.put_video(video)
    asked = sequence_of("20", "24"), [*map(str, range(200, 320))]
    ours, theirs = (features(each, *asked)["predicted_taste"] for each in (engine, replica))
    assert np.abs(theirs - ours).mean() < 0.2 * ours.std()


def test_a_changed_description_changes_the_prediction():
    videos, engine, _ = fitted("people")
    before = features(engine, sequence_of("0", "4", "8"), ["241"])["predicted_taste"][0]
    videos[241].people = videos[0].people
    engine.put_video(videos[241])
    assert features(engine, sequence_of("0", "4", "8"), ["241"])["predicted_taste"][0] > before + 0.3


GENRES = ("Children", "Horror", "Western", "Romance")
HITS = [f"hit {n}" for n in range(4)]
LATER = NOW + 30 * DAY


def film(video_id, title, year, *tags, **fields):
    published_at = (year - 1969.5) * YEAR
    return {
        "video_id": video_id,
        "title": f"{title} ({year})",
        "tags": tags,
        "published_at": published_at,
    } | fields


@pytest.fixture(scope="module")
def service():
    """Each viewer plays the four hits, and ten of their genre's first 40 films. The rest are obscure."""
    recommender, random = Recommender(), np.random.default_rng(0)
    videos = [film(hit, f"Blockbuster{hit[-1]}", 1994, "Crime") for hit in HITS]
    videos += [
        film(f"{genre} {n}", f"Tale{genre}{n}", 1980 if n == 0 or n >= 40 else 1950 + n, genre)
        for genre in GENRES
        for n in range(90)
    ]
    videos[4] |= {"title": "Toy Story (1980)", "people": {"cast": ["Tom Hanks"]}}
    videos += [
        film("united", "United 93", 2006, "Drama"),
        film("live", "LIVE: Rovers v United", 2020, "Sport"),
    ]
    recommender.add_videos(videos)
    recommender.observe(
        {"user_id": viewer, "video_id": str(video_id), "timestamp": NOW + 3600 * viewer + at, "watched": 1}
        for viewer in range(220)
        for at, video_id in enumerate(
            random.permutation(
                HITS + [f"{GENRES[viewer % 4]} {n}" for n in random.choice(40, 10, replace=False)]
            )
        )
    )
    recommender.learner.close()
    recommender.learner.frozen = True
    assert recommender.engine.network and recommender.engine.sources["predicted"].model
    new = {f"new {genre}": (f"Fresh{genre}", [genre], None) for genre in GENRES}
    new["sequel"] = "Toy Story 5", ["Children"], {"cast": ["Tom Hanks"]}
    recommender.add_videos(
        {"video_id": name, "title": title, "tags": tags, "people": people, "published_at": LATER - 60 * at}
        for at, (name, (title, tags, people)) in enumerate(new.items())
    )
    return recommender


def after(service, *video_ids, watched=1.0):
    user_id = f"{video_ids} {watched}"
    service.observe(
        {"user_id": user_id, "video_id": video_id, "timestamp": LATER - 99 + at, "watched": watched}
        for at, video_id in enumerate(video_ids)
    )
    return user_id


def ids(page):
    return [item.video_id for item in page]


def test_a_new_sequel_takes_a_high_place_for_a_fan_and_none_for_others(service):
    fan, other = (
        after(service, "Children 1", "Children 2", "Children 0"),
        after(service, "Horror 1", "Horror 2"),
    )
    for ask in (service.recommend, service.up_next):
        assert "sequel" in ids(ask(fan, now=LATER))[:3]
        assert not {"sequel", "new Children", "new Western"} & {*ids(ask(other, now=LATER))}


def test_a_flood_of_new_videos_that_fit_leaves_most_of_the_page_to_played_ones(service):
    flood = [{"video_id": f"flood {n}", "tags": ["Romance"], "published_at": LATER - 9} for n in range(60)]
    service.add_videos(video | {"title": "TaleRomance1 TaleRomance2"} for video in flood)
    page = ids(service.recommend(after(service, "Romance 1", "Romance 2"), now=LATER))
    service.add_videos({"video_id": video["video_id"], "deleted": True} for video in flood)
    assert 2 <= sum(video_id.startswith("flood") for video_id in page) <= 5


def test_the_list_of_new_videos_is_the_viewers_own_and_still_new(service):
    by_date = ids(service.newest(k=5, now=LATER))
    assert by_date == [*(f"new {genre}" for genre in GENRES), "sequel"]
    for genre in GENRES[1:]:
        page = ids(service.newest(after(service, f"{genre} 3"), k=5, now=LATER))
        assert page[0] == f"new {genre}"
        assert sorted(page) == sorted(by_date)


def test_a_hit_that_everyone_plays_is_not_put_down_to_the_viewers_film(service):
    page = service.recommend(after(service, "Children 5"), k=60, now=LATER)
    assert {*HITS} <= {*ids(page)}
    assert all(item.video_id.startswith(("Children", "sequel", "new C")) for item in page if item.because_of)
    assert any(item.kind == "watched" and item.because_of == "Children 5" for item in page)


@pytest.mark.parametrize("watched", [0.02, 0.3])
def test_a_video_that_was_not_liked_is_no_reason(service, watched):
    page = service.recommend(after(service, "Horror 7", watched=watched), k=60, now=LATER)
    assert not any(item.because_of for item in page)


def test_one_shared_word_neither_lists_a_film_nor_explains_it(service):
    user_id = after(service, "live")
    assert "united" not in ids(service.recommend(user_id, now=LATER))
    assert service.rank(user_id, ["united"], now=LATER)[0].because_of is None


def test_similar_films_are_those_with_the_same_audience_and_not_the_obscure_of_one_year(service):
    page = service.similar("Horror 0", now=LATER)
    assert {*ids(page)} <= {f"Horror {n}" for n in range(40)}
    assert {item.because_of for item in page} == {"Horror 0"}


def test_similar_never_says_that_someone_watched_the_video():
    recommender = Recommender()
    recommender.add_videos({"video_id": n, "title": f"Wizard School {n}"} for n in range(2))
    assert [item.reason for item in recommender.similar(0)] == ["Similar to “Wizard School 0”"]


def tagged(*genres):
    return engine_with(
        convert_video({"video_id": f"{genre} {n}", "tags": [genre]}, 0)
        for n in range(120)
        for genre in genres
    )


def test_the_tag_source_reads_the_processors_profile():
    engine, sequence = tagged(*GENRES), sequence_of("Romance 0")
    sequence.tags = {"western": 0.4, "Romance": -0.1}  # the Westerns have left the sequence
    assert {video_id.split()[0] for video_id in listed(engine, sequence, recommender="content")} == {
        "Western"
    }
    assert why(engine, sequence, "Romance 1").kind != "tags"


def test_interests_lead_at_first_and_fade_as_the_viewer_watches():
    engine = tagged(*GENRES)

    def lead(plays):
        sequence = UserSequence(length=plays, tags={"Horror": 0.1} if plays else {}, interests=("western",))
        western, horror = features(engine, sequence, ["Western 1", "Horror 1"])["tags_profile"]
        return western - horror

    assert lead(0) == pytest.approx(1) and lead(1) > 0.4 and lead(15) < -0.9
    assert why(engine, UserSequence(interests=("western",)), "Western 1").tags == ("Western",)


def test_only_the_top_of_a_small_catalogue_is_called_trending():
    engine = engine_with(map(str, range(42)))
    for n in range(42):
        engine.count(crowd(str(n), range(3 * (42 - n) // 2 + 1)))
    kinds = [why(engine, sequence_of(), str(n)).kind for n in range(42)]
    assert kinds.count("trending") == 4 and kinds[1] == "trending" != kinds[28]
