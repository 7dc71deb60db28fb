"""What lookups keep between calls must follow the catalogue, and a home page must share its work."""

import random

import pytest

from nextreel.models.lists import list_page, make_query
from nextreel.models.ranking.engine import Engine
from nextreel.models.schema.interactions import UserSequence
from nextreel.models.schema.videos import Video
from tests.support.shelves import DAY, NOW, ids, play, plays, stocked
from tests.support.viewing import engine_with, request_of


def shelf(n, **fields):
    """Videos of one tag are alike, and a hundred share each."""
    return {"video_id": n, "tags": [f"t{n % 20}"], "attributes": {"rare": n % 200 == 0}} | fields


@pytest.fixture
def large():
    return stocked([shelf(n) for n in range(2000)], plays("ann", [0, 1]))


@pytest.fixture
def searches(monkeypatch):
    calls, candidates = [], Engine.candidates
    monkeypatch.setattr(Engine, "candidates", lambda *given: calls.append(1) or candidates(*given))
    return calls


def similar(recommender, now=NOW, **options):
    """As a replica makes it."""
    return ids(list_page(recommender.lists.lookup(make_query(now=now, **options), None), "similar", "20"))


def test_similar_videos_are_found_once_and_filtered_for_each_call(large, searches):
    first = similar(large)
    assert similar(large) == first and similar(large, exclude=first[:1])[:9] == first[1:]
    assert len(searches) == 1 and all(int(id_) % 20 == 0 for id_ in first)
    rare = similar(large, filter={"attributes": {"rare": True}})
    assert sorted(map(int, rare)) == list(range(0, 2000, 200))


def test_a_deleted_similar_video_goes_at_once_and_its_row_does_not_pass_to_another(large, searches):
    gone = next(id_ for id_ in similar(large) if id_ != "0")
    row = large.engine.rows[gone]
    large.add_videos([{"video_id": gone, "deleted": True}, {"video_id": "unlike", "tags": ["other"]}])
    assert large.engine.rows["unlike"] == row
    assert not {gone, "unlike"} & set(similar(large)) and len(searches) == 1


def test_similar_videos_follow_a_change_to_their_video_at_once_and_an_upload_in_five_minutes(large):
    similar(large)
    large.add_videos(shelf(20, tags=["t1", "twins"]))
    assert all(int(id_) % 20 == 1 for id_ in similar(large))
    large.add_videos({"video_id": "twin", "tags": ["t1", "twins"]})
    assert similar(large, NOW + 301)[0] == "twin"


def test_in_python_an_upload_is_among_the_similar_videos_at_once(large):
    large.add_videos(shelf(20, tags=["t0", "twins"]))
    large.similar(20, now=NOW)
    large.add_videos({"video_id": "twin", "tags": ["t0", "twins"]})
    assert "twin" not in similar(large) and ids(large.similar(20, now=NOW))[0] == "twin"


def test_similar_videos_follow_a_new_audience(large):
    assert "500" not in similar(large)
    large.observe(
        [play(f"fan{n}", video, at=NOW + at) for n in range(30) for at, video in enumerate((20, 500))]
    )
    assert similar(large)[0] == "500"


def test_a_home_page_searches_once_when_its_similar_videos_are_kept(large, searches):
    large.observe([play(f"fan{n}", n) for n in range(400)])
    large.home("ann", now=NOW)
    searches.clear()
    page = large.home("ann", now=NOW)
    assert len(searches) == 1
    for row in (row for row in page if row.kind == "tag"):
        assert len(row.items) == 10 and {f"t{int(id_) % 20}" for id_ in ids(row.items)} == {row.tag}
    assert [row.kind for row in page].count("tag") == 2
    assert ids(page[0].items) == ids(large.recommend("ann", now=NOW))


def test_new_videos_that_were_followed_change_by_change_are_those_of_a_fresh_start():
    chance, videos = random.Random(0), {}

    def upload(n):
        videos[n] = Video(str(n), published_at=NOW + chance.uniform(-30, 2) * DAY, updated_at=NOW - n)
        return videos[n]

    def known(engine):
        source, request = engine.sources["new"], request_of(engine, UserSequence(), 500)
        rows = engine.store.live.nonzero()[0]
        named = [engine.videos[row].video_id for row in source.recommend(request)[0]]
        return named, {engine.videos[row].video_id for row in rows[source.newness(request, rows) > 0]}

    engine = engine_with(map(upload, range(3000)))
    for _ in range(300):
        n = chance.randrange(3200)
        if chance.random() < 0.4:
            videos.pop(n, None)
            engine.remove_video(str(n))
        else:
            engine.put_video(upload(n))
        if n % 3 == 0:
            known(engine)
    assert known(engine) == known(engine_with(videos.values()))
