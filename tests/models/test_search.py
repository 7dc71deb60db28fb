"""Search finds titles as people type them, and obeys what every list obeys."""

import pytest

from nextreel.models import Recommender
from nextreel.models.lists import BadQuery
from nextreel.models.search.matches import Search

FILMS = {
    "matrix": "Matrix, The (1999)",
    "reloaded": "Matrix Reloaded, The (2003)",
    "toy": "Toy Story (1995)",
    "toy2": "Toy Story 2 (1999)",
    "empire": "Star Wars: Episode V - The Empire Strikes Back (1980)",
    "hope": "Star Wars: Episode IV - A New Hope (1977)",
    "leon": "Léon: The Professional (a.k.a. The Professional) (Léon) (1994)",
    "up": "Up (2009)",
    "air": "Up in the Air (2009)",
    "hard": "Die Hard",
    "boot": "Boot, Das (1981)",
    "rocky": "Rocky (1976)",
    "rocky2": "Rocky II (1979)",
    "spider": "Spider-Man",
    "list": "Schindler’s List",
    "avventura": "L'Avventura",
    "furious": "Fast & Furious",
    "monkeys": "Twelve Monkeys",
    "feast": "Babettes gæstebud",
    "mash": "M*A*S*H",
    "spirited": "千と千尋の神隠し",
    "stalker": "Сталкер",
    "it": "It",
}
VIDEOS = [{"video_id": video_id, "title": title} for video_id, title in FILMS.items()] + [
    {"video_id": "gump", "title": "Forrest Gump", "people": {"cast": ["Tom Hanks", "Robin Wright"]}},
    {"video_id": "park", "title": "Isla Nublar", "description": "Cloned dinosaurs escape from a theme park."},
    {"video_id": "amelie", "title": "Amélie", "titles": {"de": "Die fabelhafte Welt"}, "tags": ["Romance"]},
]


def ids(page):
    return [item.video_id for item in page]


def having(videos, plays=(), **options):
    recommender = Recommender(**options)
    recommender.add_videos(videos)
    recommender.observe({"user_id": user, "video_id": video, "watched": 1} for user, video in plays)
    return recommender


@pytest.fixture(scope="module")
def films():
    # The sequels are the popular ones, and must still not hide the titles that were typed.
    sequels = ("reloaded", "toy2", "air", "rocky2", "hope")
    return having(VIDEOS, [(f"fan{n}", video) for n in range(70) for video in sequels])


@pytest.mark.parametrize(
    ("typed", "first"),
    {
        "The Matrix": "matrix", "matrix": "matrix", "MATRIX, THE": "matrix", "matirx": "matrix",
        "the matrix reloded": "reloaded", "Toy Story 1995": "toy", "toy story": "toy", "story toy": "toy",
        "toystory": "toy", "star wars empire": "empire", "star wars emp": "empire", "leon": "leon",
        "the professional": "leon", "up": "up", "die hard": "hard", "das boot": "boot", "boot": "boot",
        "rocky": "rocky", "rocky 2": "rocky2", "spiderman": "spider", "spider man": "spider",
        "schindlers list": "list", "schindler's list": "list", "avventura": "avventura",
        "fast and furious": "furious", "12 monkeys": "monkeys", "babettes gaestebud": "feast",
        "mash": "mash", "神隠し": "spirited", "сталкер": "stalker", "it": "it", "tom hanks": "gump",
        "tom hnaks": "gump", "a dinosaur in a theme park": "park", "amelie": "amelie",
        "fabelhafte welt": "amelie", "romance": "amelie", "forrest gump shrimp": "gump",
    }.items(),
)  # fmt: skip
def test_a_video_is_found_as_people_type_it(films, typed, first):
    assert ids(films.search(typed))[0] == first


def test_half_a_title_gives_the_more_played_first(films):
    assert ids(films.search("matr")) == ["reloaded", "matrix"]


@pytest.mark.parametrize("text", ["", "  ", "*", "zzzzqq", 'title:"x" OR (', "\x00", "\ud83d", "x" * 512])
def test_a_text_that_matches_nothing_gives_an_empty_page(films, text):
    assert films.search(text) == []


def test_operators_are_only_text_and_a_long_text_is_refused(films):
    assert ids(films.search("-toy +story^2 ~"))[0] == "toy2"
    with pytest.raises(BadQuery, match="`q` has 513 characters"):
        films.search("x" * 513)


def test_uploads_changes_and_deletions_are_found_at_once():
    recommender = having([{"video_id": "a", "title": "Harbour"}])
    assert ids(recommender.search("harbour")) == ["a"]
    recommender.add_videos([{"video_id": "a", "title": "Meadow"}])
    assert (ids(recommender.search("harbour")), ids(recommender.search("meadow"))) == ([], ["a"])
    recommender.add_videos([{"video_id": "a", "deleted": True}, {"video_id": "b", "title": "Canyon"}])
    index = recommender.lists.matcher
    assert not index.matches(Search("meadow"), 5, recommender.engine.store.live).rows.size  # b has a's row
    assert (ids(recommender.search("meadow")), ids(recommender.search("canyon"))) == ([], ["b"])


def test_filters_hold_however_few_pass_and_pages_miss_nothing():
    videos = [
        {"video_id": n, "title": f"Night {n:03}", "attributes": {"age": 18 * (n < 695)}} for n in range(700)
    ]
    recommender = having(videos, [("ann", n) for n in range(20)])
    child = {"attributes": {"age": {"max": 6}}}
    assert sorted(ids(recommender.search("night", filter=child))) == [str(n) for n in range(695, 700)]
    recommender.update_viewer("kid", filter=child)
    assert len(recommender.search("night", "kid")) == 5

    found, cursor = [], None
    while cursor or not found:
        page = recommender.search("night", "ann", k=150, cursor=cursor)
        found, cursor = found + ids(page), page.cursor
    assert sorted(found) == sorted(map(str, range(700)))


def test_taste_orders_equal_matches_and_what_was_watched_is_found_but_not_what_was_declined():
    videos = [
        {"video_id": f"{genre}{n}", "title": f"{'Night' if n == 0 else 'Day'} {genre[0]}{n}", "tags": [genre]}
        for genre in ("horror", "comedy")
        for n in range(4)
    ]
    plays = [(genre, f"{genre}{n}") for genre in ("horror", "comedy") for n in (1, 2)]
    recommender = having(videos, plays)
    assert ids(recommender.search("night", "horror")) == ["horror0", "comedy0"]
    assert ids(recommender.search("night", "comedy")) == ["comedy0", "horror0"]
    assert ids(recommender.search("day h1", "horror"))[0] == "horror1"
    recommender.observe([{"user_id": "horror", "video_id": "comedy0", "type": "not_interested"}])
    assert ids(recommender.search("night", "horror")) == ["horror0"]


def test_a_show_is_found_once_at_the_viewers_place_and_an_episode_by_its_own_title():
    episodes = [
        {"video_id": f"e{n}", "series_id": "s", "episode": n, "duration_s": 1200}
        | {"title": "The Lighthouse" if n == 77 else f"Chapter {n}"}
        for n in range(1, 301)
    ]
    others = [{"video_id": "s", "asset_type": "series", "title": "Coast Guard"}]
    others.append({"video_id": "film", "title": "Along the Coast"})
    recommender = having(episodes + others, [("ann", "e1"), ("ann", "e2")])
    assert ids(recommender.search("coast")) == ["e1", "film"]
    assert ids(recommender.search("coast guard", "ann")) == ["e3"]
    assert ids(recommender.search("lighthouse", "ann")) == ["e77"]
    assert ids(recommender.search("coast guard lighthouse"))[0] == "e77"
