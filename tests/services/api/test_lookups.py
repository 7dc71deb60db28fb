"""Lists over HTTP: parameters, kept lists, long feeds and attribution."""

import itertools
import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import Redis

from nextreel.models import Recommender
from tests.support.api import find_json, ids, metric, path
from tests.support.system import eventually

KEPT = 'source="kept"'


def until_kept(shelf, ask):
    """Asks until the answer is a kept one, and returns that."""
    before = metric(shelf.system, KEPT)
    return eventually(lambda: (answer := ask()) and metric(shelf.system, KEPT) > before and answer)


def test_every_list_has_the_contracts_shape(shelf):
    videos = shelf.stock(6, title="A title")
    shelf.watch(videos[0])
    shelf.watch(videos[1], watched=0.5)
    urls = [path("users", shelf.user, name) for name in ("recommendations", "continue", "discover")]
    for url in [*urls, path("videos", videos[0], "similar"), "/v1/trending", "/v1/new"]:
        answer = shelf.system.get(url, tag=shelf.tag, k=50, now="2099-01-01T00:00:00Z", details=True)
        assert answer["id"].startswith("default.") and answer["cursor"] is None and answer["items"], url
        for item in answer["items"]:
            assert item["reason"] and item["score"] >= 0 and item["video"]["title"] == "A title"
    assert shelf.get("continue")["items"][0]["position_s"] == 50
    home = shelf.get("home", k=1)
    assert [row["kind"] for row in home["rows"]][:3] == ["continue", "for_you", "because_you_watched"]

    ranked = shelf.client.post(
        "/v1/rank", json={"user_id": shelf.user, "video_ids": [*videos[2:], "unknown"]}
    )
    assert sorted(ids(ranked.json())) == videos[2:]
    signals = shelf.get("signals")
    assert ids(signals) == ids(shelf.get())
    assert signals["signals"] and all(len(values) == 4 for values in signals["signals"].values())


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("tags=kids", "Did you mean `tag`"),
        ("tag=", "tag"),
        ("k=ten", "k"),
        ("k=1001", "k"),
        ("k=1&k=2", "twice"),
        ("user_id=other", "user_id"),
        ("diversity=nan", "diversity"),
        ("recommender=best", "Use one of learned, content"),
        ("scenario=missing", "plain, short"),
        ("now=tomorrow", "now"),
        ("now=nan", "now"),
        ("cursor=%25%25", "cursor"),
        ("filter=null", "filter"),
        ("filter=tags:kids", "filter"),
        ('filter={"tag":"kids"}', "tag"),
        ("tag=%ff", "UTF-8"),
    ],
)
def test_a_mistyped_parameter_is_refused(keyed, query, named):
    answer = keyed.client.get(f"/v1/users/someone/recommendations?{query}")
    assert answer.status_code == 400 and named in answer.json()["detail"]


def test_the_server_and_the_library_give_the_same_list(shelf):
    uploads = [
        {
            "video_id": f"{shelf.tag}-{n}",
            "tags": [shelf.tag],
            "series_id": f"{shelf.tag}-{n % 2}",
            "episode": n,
        }
        for n in range(8)
    ]
    event = {"user_id": shelf.user, "video_id": uploads[2]["video_id"], "watched": 1}
    shelf.send("POST", "/v1/videos", uploads)
    shelf.send("POST", "/v1/events", event)
    library = Recommender()
    library.add_videos(uploads)
    library.observe([event])
    expected = {item.video_id: item.kind for item in library.recommend(shelf.user)}
    assert {item["video_id"]: item["kind"] for item in shelf.get()["items"]} == expected
    assert expected.keys() == {f"{shelf.tag}-1", f"{shelf.tag}-4"}


def test_a_kept_list_is_repeated_only_until_anything_changes(shelf):
    videos = shelf.stock(4)
    fresh, kept = shelf.get(), until_kept(shelf, shelf.get)
    assert kept["items"] == fresh["items"] and kept["id"] != fresh["id"]

    shelf.watch(videos[3], user=f"{shelf.user}-fan")
    assert ids(shelf.get())[0] == videos[3]
    for change, expected in [
        (lambda: shelf.watch(videos[3]), videos[:3]),
        (lambda: shelf.send("PATCH", path("videos", videos[2]), {"hidden": True}), videos[:2]),
        (lambda: shelf.send("DELETE", path("videos", videos[1])), videos[:1]),
        (lambda: shelf.send("POST", "/v1/videos", {"video_id": "z", "tags": [shelf.tag]}), [videos[0], "z"]),
    ]:
        until_kept(shelf, shelf.get)
        change()
        assert sorted(ids(shelf.get())) == expected


def test_a_kept_list_ends_with_a_videos_window(shelf):
    def kept_before_it_closes():
        closes = time.time() + next(windows)
        shelf.stock(1, available_until=closes)
        return until_kept(shelf, shelf.get)["items"] and closes

    windows = itertools.count(1.5)  # a slow machine may need a longer one
    closes = eventually(kept_before_it_closes)
    time.sleep(max(closes - time.time(), 0))
    assert ids(shelf.get()) == []


def test_a_long_feed_has_short_cursors_that_can_be_asked_again_and_go_with_the_viewer(shelf):
    videos = shelf.stock(451)
    shelf.watch(videos[0])
    pages = [shelf.get(k=50)]
    while cursor := pages[-1]["cursor"]:
        assert len(cursor) < 1500
        pages.append(shelf.system.get(path("users", shelf.user, "recommendations"), k=50, cursor=cursor))
    assert sorted(video for page in pages for video in ids(page)) == sorted(videos[1:])

    other_way = shelf.get(k=7, cursor=pages[4]["cursor"])
    assert len(ids(shelf.get(k=1000, cursor=other_way["cursor"]))) == 450 - 257
    assert ids(shelf.get(k=50, cursor=pages[7]["cursor"])) == ids(pages[8])

    shelf.send("DELETE", path("users", shelf.user))
    answer = shelf.client.get(
        path("users", shelf.user, "recommendations"), params={"cursor": pages[7]["cursor"]}
    )
    assert answer.status_code == 410


def test_whatever_is_kept_expires(shelf):
    shelf.stock(200)
    until_kept(shelf, shelf.get)
    shelf.system.get("/v1/trending", k=150)
    settings = shelf.system.settings
    with Redis.from_url(settings.redis_url.get_secret_value()) as redis:
        lives = [redis.ttl(key) for key in redis.scan_iter(f"{settings.namespace}:*:[ckl]:*", count=10_000)]
    assert lives and -1 not in lives and max(lives) <= 1800


def test_the_same_long_page_takes_one_key_and_each_reader_goes_on_by_themselves(shelf):
    videos, settings = shelf.stock(260), shelf.system.settings
    pages = [shelf.system.get("/v1/trending", tag=shelf.tag, k=200)]
    with Redis.from_url(settings.redis_url.get_secret_value()) as redis:
        before = set(redis.scan_iter(f"{settings.namespace}:*:l:*", count=10_000))
        pages += [shelf.system.get("/v1/trending", tag=shelf.tag, k=200) for _ in range(20)]
        assert set(redis.scan_iter(f"{settings.namespace}:*:l:*", count=10_000)) <= before
    second = shelf.system.get("/v1/trending", k=30, cursor=pages[0]["cursor"])
    shelf.system.get("/v1/trending", tag=shelf.tag, k=200)
    third = shelf.system.get("/v1/trending", k=100, cursor=second["cursor"])
    assert sorted(ids(pages[0]) + ids(second) + ids(third)) == sorted(videos)


def test_a_video_or_a_next_episode_is_dismissed_until_it_is_played_again(shelf):
    film, first, second = shelf.stock(3)
    for number, video in enumerate((first, second)):
        shelf.send("PATCH", path("videos", video), {"series_id": shelf.tag, "episode": number})
    shelf.watch(film, watched=0.3)
    shelf.watch(first)
    assert ids(shelf.get("continue")) == [second, film]
    for video in (second, film):
        shelf.send("DELETE", path("users", shelf.user, "continue", video))
    assert ids(shelf.get("continue")) == []
    shelf.watch(film, watched=0.4)
    assert ids(shelf.get("continue")) == [film]


def test_an_experiment_serves_each_viewer_one_scenario_and_the_served_topic_says_which(shelf):
    shelf.stock(2)
    before = metric(shelf.system, 'scenario="short"')

    def ask(user):
        return shelf.system.get(path("users", user, "recommendations"), tag=shelf.tag, scenario="length")

    answers = {f"viewer{n}": ask(f"viewer{n}") for n in range(20)}
    seen = Counter(
        (each["id"].split(".")[0], each["scenario"], len(each["items"])) for each in answers.values()
    )
    assert seen.keys() == {("plain", "plain", 2), ("short", "short", 0)}
    assert all(ask(user)["scenario"] == answer["scenario"] for user, answer in answers.items())
    assert metric(shelf.system, 'scenario="short"') - before == 2 * seen["short", "short", 0]

    user, answer = next((user, answer) for user, answer in answers.items() if answer["items"])
    served = find_json(shelf.system.settings, "served", answer["id"].encode())
    expected = {"list": "recommendations", "experiment": "length", "user_id": user, "video_ids": ids(answer)}
    assert served.items() >= expected.items()


def test_a_filter_travels_as_json(shelf):
    shelf.stock(2, attributes={"age": 16})
    child = shelf.stock(1, attributes={"age": 6})
    assert ids(shelf.get(filter=json.dumps({"attributes": {"age": {"max": 12}}}))) == child


def test_an_operator_freezes_the_ranker_and_cannot_roll_back_the_fixed_blend(keyed):
    assert keyed.command("ranker", "freeze").returncode == 0
    keyed.wait_until_caught_up()
    assert keyed.command("ranker").stdout == "The fixed blend is serving.\nIt is frozen.\n"
    keyed.post("/v1/ranker/unfreeze", None)
    eventually(lambda: not keyed.get("/v1/ranker")["frozen"])
    assert keyed.client.post("/v1/ranker/rollback").status_code == 409


def test_lookups_at_the_same_time_each_get_their_own_viewer(shelf):
    videos = shelf.stock(12)
    reports = [
        {"user_id": f"{shelf.user}{n}", "video_id": video, "watched": 1} for n, video in enumerate(videos)
    ]
    shelf.send("POST", "/v1/events", reports)

    def left_out(n):
        answer = shelf.system.get(
            path("users", f"{shelf.user}{n % 12}", "recommendations"), tag=shelf.tag, k=20
        )
        return set(videos) - set(ids(answer))

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(left_out, range(120))) == [{video} for video in videos] * 10
