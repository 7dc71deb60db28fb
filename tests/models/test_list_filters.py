import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextreel.models.lists import BadQuery
from tests.support.shelves import DAY, NOW, discovery_lists, ids, numbered, patch, play, stocked

VIDEOS = [
    {
        "video_id": "cartoon",
        "tags": ["Kids", "comedy"],
        "language": "French",
        "duration_s": 300,
        "published_at": NOW - DAY,
        "owner_id": 7,
        "attributes": {"age": 0, "tier": "free", "regions": ["FR", "BE"], "hd": True},
    },
    {
        "video_id": "thriller",
        "tags": ["crime", "drama"],
        "language": "en",
        "duration_s": 6000,
        "published_at": NOW - 30 * DAY,
        "attributes": {"age": "16", "tier": "premium", "regions": ["US", "fr"], "hd": False},
    },
    {"video_id": "farce", "tags": ["comedy", "crime", "rock, paper"], "language": "fr-CH", "duration_s": 600},
    {"video_id": "bare"},
]


@pytest.fixture(scope="module")
def shelf():
    return stocked(VIDEOS)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"tag": "KIDS"}, "cartoon"),
        ({"tag": ["kids", "drama"]}, "cartoon thriller"),
        ({"tag": "kids, drama"}, "cartoon thriller"),
        ({"tag": "rock, paper"}, "farce"),
        ({"tag": "unheard of"}, ""),
        ({"language": "fre"}, "cartoon farce"),
        ({"language": "none"}, ""),
        ({"tag": "crime", "language": "fr"}, "farce"),
        ({"exclude": "bare,farce"}, "cartoon thriller"),
        ({"filter": {"tags": {"all": ["comedy", "crime"]}}}, "farce"),
        ({"filter": {"tags": {"none": ["crime"]}}}, "bare cartoon"),
        ({"filter": {"tags": []}}, ""),
        ({"filter": {"language": {"none": ["en"]}}}, "cartoon farce"),
        ({"filter": {"owner_id": "7"}}, "cartoon"),
        ({"filter": {"duration_s": {"min": 300, "max": 600}}}, "cartoon farce"),
        ({"filter": {"age_days": {"max": 7}}}, "cartoon"),
        ({"filter": {"age_days": {"min": 7}}}, "thriller"),
        ({"filter": {"attributes": {"age": {"max": 12}}}}, "cartoon"),
        ({"filter": {"attributes": {"age": 16.0}}}, "thriller"),
        ({"filter": {"attributes": {"hd": True}}}, "cartoon"),
        ({"filter": {"attributes": {"hd": "false"}}}, "thriller"),
        ({"filter": {"attributes": {"regions": "FR"}}}, "cartoon thriller"),
        ({"filter": {"attributes": {"regions": {"all": ["fr", "us"]}}}}, "thriller"),
        ({"filter": {"attributes": {"tier": {"none": ["premium"]}}}}, "cartoon"),
        ({"filter": {"attributes": {"teir": {"none": ["premium"]}}}}, ""),
    ],
)
def test_a_filter_passes_exactly_these(shelf, options, expected):
    assert sorted(ids(shelf.recommend("anyone", now=NOW, **options))) == expected.split()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"tags": "kids"}, "tags"),
        ({"tag": " "}, "tag"),
        ({"k": 0}, "k"),
        ({"now": "soon"}, "now"),
        ({"cursor": "abc"}, "cursor"),
        ({"scenario": "kids"}, "scenario"),
        ({"recommender": "best"}, "recommender"),
        ({"diversity": 2}, "diversity"),
        ({"filter": {"tag": "kids"}}, "tag"),
        ({"tag": ["a"] * 600, "filter": {"tags": ["b"] * 600}}, "too large"),
        ({"filter": {"tags": None}}, "tags"),
        ({"filter": {"tags": {}}}, "tags"),
        ({"filter": {"tags": {"max": 3}}}, "max"),
        ({"filter": {"duration_s": 60}}, "duration_s"),
        ({"filter": {"attributes": {"age": {"lte": 12}}}}, "lte"),
        ({"filter": {"attributes": {"age": {"max": "twelve"}}}}, "max"),
    ],
)
def test_a_mistake_is_named_and_never_gives_a_list(shelf, options, named):
    with pytest.raises(BadQuery, match=named):
        shelf.recommend("anyone", **options)


def test_automatic_tags_pass_topics_but_not_tags():
    recommender = stocked([{"video_id": "v1", "tags": ["horror"]}])
    recommender.engine.put_video(recommender.catalog.video("v1"), None, ["kids"])
    assert (
        ids(recommender.trending(tag="kids"))
        == ids(recommender.trending(filter={"topics": "kids"}))
        == ["v1"]
    )
    assert ids(recommender.trending(filter={"tags": "kids"})) == []


def test_windows_open_and_close_with_the_time():
    recommender = stocked([{"video_id": "v1", "available_from": NOW, "available_until": NOW + 10}])
    times = [NOW - 1, NOW, NOW + 9, NOW + 10, NOW + 5, NOW - 1]
    assert [len(recommender.trending(now=now)) for now in times] == [0, 1, 1, 0, 1, 0]


def test_an_age_limit_moves_with_the_time():
    recommender = stocked([{"video_id": "v1", "published_at": NOW}])
    recent = {"age_days": {"max": 1}}
    assert [len(recommender.trending(now=NOW + age, filter=recent)) for age in (10, 2 * DAY)] == [1, 0]


def test_a_later_publication_date_is_no_window():
    assert ids(stocked([{"video_id": "v1", "published_at": NOW + DAY}]).recommend("u1", now=NOW)) == ["v1"]


def test_a_video_with_territories_is_shown_only_there_and_then():
    windows = {"fr": {}, "DE": {"available_from": NOW + 5}, "IT": {"available_until": NOW}}
    recommender = stocked([{"video_id": "v1", "territories": windows}, {"video_id": "world"}])

    def shown(territory, now=NOW):
        return sorted(ids(recommender.trending(now=now, territory=territory)))

    assert shown("FR") == shown("de", NOW + 5) == shown("IT", NOW - 1) == ["v1", "world"]
    assert shown("DE") == shown("IT") == shown("US") == shown(None) == ["world"]


def test_a_filter_that_passes_one_in_a_thousand_fills_every_page():
    videos = [
        {"video_id": n, "tags": [f"t{n % 7}"], "attributes": {"rare": n % 1000 == 999}} for n in range(12_000)
    ]
    recommender = stocked(videos, [play(f"u{n % 5}", n) for n in range(50)])
    lists = discovery_lists(recommender, "u1", like=3, k=10, filter={"attributes": {"rare": True}})
    for name, shown in lists.items():
        assert len(shown) == (12 if name == "home" else 10), name
        assert all(int(video) % 1000 == 999 for video in shown), name


def test_a_cursor_keeps_its_filter_and_exclusions():
    recommender = stocked([*numbered(8, tags=["kids"]), {"video_id": "horror"}])
    first = recommender.trending(k=4, tag="kids", exclude=["v1"])
    rest = recommender.trending(cursor=first.cursor)
    assert sorted(ids(first + rest)) == [f"v{n}" for n in range(2, 9)]
    with pytest.raises(BadQuery, match="territory"):
        recommender.trending(cursor=first.cursor, territory="FR")


def test_a_hidden_video_is_named_in_no_reason():
    videos = [{"video_id": f"v{n}", "title": f"Title {n}"} for n in range(4)]
    events = [play(f"u{user}", f"v{n}", at=NOW - 900 + n) for user in range(9) for n in range(2)]
    recommender = stocked(videos, [*events, play("me", "v0", at=NOW - 100)])
    assert recommender.recommend("me", now=NOW)[0].reason == "Because you watched “Title 0”"
    patch(recommender, "v0", hidden=True)
    answers = recommender.recommend("me", now=NOW), recommender.home("me", now=NOW), recommender.similar("v0")
    assert "Title 0" not in repr(answers) and "'v0'" not in repr(answers)


CHANGES = st.lists(
    st.fixed_dictionaries(
        {"video_id": st.integers(0, 5)},
        optional={
            "deleted": st.booleans(),
            "tags": st.lists(st.sampled_from("abc")),
            "attributes": st.fixed_dictionaries(
                {"n": st.lists(st.integers(0, 3)) | st.sampled_from(["x", "1"])}
            ),
        },
    ),
    max_size=25,
)


@given(CHANGES)
def test_filters_follow_any_run_of_changes(changes):
    recommender, live = stocked([]), {}
    for change in changes:
        recommender.add_videos([change])
        live[str(change["video_id"])] = change
        live = {video_id: video for video_id, video in live.items() if not video.get("deleted")}
        assert set(ids(recommender.trending(tag="a"))) == {
            i for i, v in live.items() if "a" in v.get("tags", ())
        }
        held = {i: v["attributes"]["n"] for i, v in live.items() if "attributes" in v}
        passing = {i for i, n in held.items() if n == "1" or (n != "x" and max(n, default=0) >= 1)}
        assert set(ids(recommender.trending(filter={"attributes": {"n": {"min": 1}}}))) == passing
