"""What viewers say, and what their profiles state, holds in every list."""

import pytest

from nextreel.models.lists import BadQuery
from nextreel.models.schema.fields import BadRecord
from tests.support.shelves import (
    NOW,
    all_pages,
    discovery_lists,
    episode,
    ids,
    numbered,
    play,
    plays,
    popular_in_order,
    said,
    stocked,
)

SHOW = [episode(1, n, owner_id="studio") for n in (1, 2, 3)]
PROMO = {"video_id": "promo", "asset_type": "trailer", "trailer_of": "quay"}
VIDEOS = [*SHOW, PROMO, {"video_id": "vlog", "owner_id": "studio", "duration_s": 100}, *numbered(4)]
CHILD = {"attributes": {"age": {"max": 6}}}


def everywhere(recommender, user_id="u1"):
    """The ids that any list gives."""
    every_id = list(recommender.catalog.facts)
    options = {"k": 100, "now": NOW}
    pages = [
        recommender.up_next(user_id, **options),
        recommender.continue_watching(user_id, **options),
        recommender.saved(user_id, **options),
        recommender.rank(user_id, every_id, now=NOW),
    ]
    lists = [*discovery_lists(recommender, user_id, like="v1").values(), *map(ids, pages)]
    return {video_id for shown in lists for video_id in shown}


@pytest.mark.parametrize(
    ("video_id", "scope", "gone"),
    [
        ("vlog", None, {"vlog"}),
        ("vlog", "series", {"vlog"}),
        ("s1e2", "video", {"s1e2"}),
        ("s1e2", "series", {"s1e1", "s1e2", "s1e3", "promo"}),
        ("quay", None, {"s1e1", "s1e2", "s1e3", "promo"}),
        ("promo", "series", {"s1e1", "s1e2", "s1e3", "promo"}),
        ("vlog", "owner", {"s1e1", "s1e2", "s1e3", "vlog"}),
        ("studio", "owner", {"s1e1", "s1e2", "s1e3", "vlog"}),
    ],
)
def test_not_interested_holds_in_every_list_until_it_is_taken_back(video_id, scope, gone):
    events = [
        *popular_in_order(["vlog", "s1e2"]),
        play("u1", "s1e1"),
        play("u1", "vlog", 0.5),
        *(said("u1", each, "save", NOW - 50) for each in ("vlog", "quay")),
    ]
    recommender = stocked(VIDEOS, events, lists={"pins": [{"video_id": "s1e2"}, {"video_id": "vlog"}]})
    before = everywhere(recommender)
    recommender.observe([said("u1", video_id, "not_interested", scope=scope)])
    assert before - everywhere(recommender) == gone
    assert everywhere(recommender, "u2") == before
    recommender.observe([said("u1", video_id, "unrate", NOW - 5)])
    assert everywhere(recommender) == before


def test_not_interested_covers_later_uploads_and_outlasts_other_plays():
    events = [said("u1", "vlog", "not_interested", NOW - 9000, scope="owner")]
    recommender = stocked(VIDEOS + numbered(150), events + plays("u1", [f"v{n}" for n in range(2, 150)]))
    recommender.add_videos([{"video_id": "later", "owner_id": "studio"}])
    assert not {"later", "vlog"} & everywhere(recommender)


def test_a_newcomer_who_turns_down_the_first_episode_is_not_offered_the_second():
    recommender = stocked(SHOW + numbered(2), [said("u1", "s1e1", "not_interested")])
    assert sorted(ids(recommender.trending("u1", now=NOW))) == ["v1", "v2"]


def test_my_list_is_latest_first_and_a_show_is_at_the_viewers_episode():
    saves = [
        said("u1", id_, "save", NOW - 90 + n) for n, id_ in enumerate(["v1", "quay", "gone", "v2", "v3"])
    ]
    events = [*saves, said("u1", "v3", "unsave"), play("u1", "s1e1"), play("u1", "v1"), play("u1", "v2", 0.5)]
    recommender = stocked(VIDEOS, events)
    assert [(item.video_id, item.saved_as, item.position_s) for item in recommender.saved("u1")] == [
        ("v2", None, 50),
        ("s1e2", "quay", 0),
        ("v1", None, 0),
    ]
    assert [ids(page) for page in all_pages(recommender.saved, user_id="u1", k=2)] == [["v2", "s1e2"], ["v1"]]
    assert recommender.profile("u1", filter={"series_id": "quay"}).saved == ["quay"]
    assert not recommender.saved("stranger")


def test_a_profiles_filter_holds_in_every_list_and_nothing_names_what_it_forbids():
    mild = numbered(4, tags=["ducks"], attributes={"age": 0})
    saws = [
        {"video_id": f"saw{n}", "title": "Saw", "tags": ["Horror", "ducks"], "attributes": {"age": 18}}
        for n in range(3)
    ]
    teaser = {"video_id": "v5", "asset_type": "trailer", "trailer_of": "saw2", "attributes": {"age": 0}}
    events = [play("u1", "saw0"), play("u1", "saw1", 0.5), said("u1", "saw2", "save")]
    recommender = stocked([*mild, *saws, teaser], events, lists={"pins": [{"video_id": "saw2"}]})
    recommender.update_viewer("u1", filter=CHILD)
    assert everywhere(recommender) == {"v1", "v2", "v3", "v4", "v5"}
    for answer in (recommender.home("u1"), recommender.recommend("u1"), recommender.similar("saw0", "u1")):
        assert answer and not any(word in repr(answer).lower() for word in ("saw", "horror"))
    assert not recommender.recommend("u1", filter={"attributes": {"age": 18}})
    recommender.update_viewer("u1", filter=None)
    assert "saw2" in everywhere(recommender)


def test_a_profiles_language_and_territory_hold_in_every_list():
    videos = [
        {"video_id": "v1"},
        {"video_id": "french", "language": "fr"},
        {"video_id": "dubbed", "language": "en", "languages": ["French"]},
        {"video_id": "english", "language": "en"},
        {"video_id": "licensed", "territories": {"FR": {}}},
    ]
    recommender = stocked(videos)
    recommender.update_viewer("u1", language="fr-CA", territory="fr")
    assert everywhere(recommender) == {"v1", "french", "dubbed", "licensed"}
    assert sorted(ids(recommender.trending("u1", language="en"))) == ["dubbed", "english"]
    assert "licensed" not in ids(recommender.trending("u1", territory="US"))
    recommender.update_viewer("u1", language="Welsh")
    assert len(everywhere(recommender)) == 5


def test_a_wrong_setting_is_refused_by_name():
    recommender = stocked(VIDEOS)
    for fields, name in (
        ({"filter": {"age": 6}}, "age"),
        ({"intrests": ["x"]}, "intrests"),
        ({}, "interests"),
    ):
        with pytest.raises(BadRecord, match=name):
            recommender.update_viewer("u1", **fields)


def test_interests_shape_the_first_page_and_fade():
    topics = ("opera", "chess", "football", "cooking")
    videos = [
        {"video_id": f"{tag}{n}", "tags": [tag], "duration_s": 600} for tag in topics for n in range(60)
    ]
    recommender = stocked(videos, popular_in_order([f"football{n}" for n in range(12)]))
    recommender.update_viewer("u1", interests=["Opera", "chess"])

    def chosen(page):
        return [sum(item.video_id.startswith(tag) for item in page) for tag in topics[:2]]

    home = next(row.items for row in recommender.home("u1", now=NOW) if row.kind == "for_you")
    for page in (recommender.recommend("u1", now=NOW), recommender.up_next("u1", now=NOW), home):
        assert min(chosen(page)) >= 3 and sum(chosen(page)) >= 7
    recommender.observe(plays("u1", [f"cooking{n}" for n in range(30)]))
    assert sum(chosen(recommender.recommend("u1", now=NOW))) <= 3


def test_the_whole_history_comes_in_pages_though_the_viewer_plays_on():
    order = [f"v{n}" for n in range(1, 251)]
    events = [play("u1", "v1", 0.5, at=NOW - 2000), *plays("u1", order[1:]), said("u1", "v2", "like")]
    recommender = stocked(numbered(251, title="A film"), events)
    pages = [recommender.history("u1", k=90)]
    recommender.observe([play("u1", "v251", at=NOW)])
    while pages[-1].cursor:
        pages.append(recommender.history("u1", k=90, cursor=pages[-1].cursor))
    entries = [entry for page in pages for entry in page.items]
    assert sorted(ids(entries)) == sorted(order) and ids(entries)[-1] == "v1" and pages[0].total == 250
    (oldest,) = recommender.history("u1", video_id="v1").items
    assert (oldest.title, oldest.position_s, oldest.finished) == ("A film", 50, False)
    assert recommender.history("u1", video_id="v2").items[0].liked
    assert recommender.history("stranger").total == 0
    with pytest.raises(BadQuery, match="cursor"):
        recommender.history("u1", cursor="x")
