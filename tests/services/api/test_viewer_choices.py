"""Shows, My list, "not interested" and a profile's settings, over HTTP."""

import pytest

from nextreel.services.api.serving.known_filters import KnownFilters
from tests.support.api import ids, path

CHILD = {"attributes": {"age": {"max": 6}}}


def say(shelf, video_id, kind, **fields):
    shelf.send("POST", "/v1/events", {"user_id": shelf.user, "video_id": video_id, "type": kind} | fields)


def test_a_show_is_uploaded_patched_and_listed_under_its_title(shelf):
    show = f"{shelf.tag}-show"
    record = {"video_id": show, "asset_type": "series", "title": "Quay", "tags": [shelf.tag]}
    episodes = [
        {"video_id": f"{show}{n}", "series_id": show, "episode": n, "duration_s": 900} for n in (1, 2, 3)
    ]
    shelf.send("POST", "/v1/videos", [*episodes, record])
    (item,) = shelf.get(details=True)["items"]
    assert (item["video_id"], item["series_title"], item["video"]["series_title"]) == (
        f"{show}1",
        "Quay",
        "Quay",
    )
    assert ids(shelf.get("next", after=f"{show}1")) == [f"{show}2"]
    assert shelf.client.get(path("videos", show, "similar"), headers=shelf.token()).status_code == 200

    changes = {"order": "latest", "titles": {"French": "Le Quai"}, "people": {"Host": "Ann Lee"}}
    shelf.send("PATCH", path("videos", show), changes)
    shelf.send("PATCH", path("users", shelf.user), {"language": "fr"})
    assert [(item["video_id"], item["series_title"]) for item in shelf.get()["items"]] == [
        (f"{show}3", "Le Quai")
    ]
    stored = shelf.client.get(path("videos", show), headers=shelf.token()).json()
    assert (stored["titles"], stored["people"]) == ({"fr": "Le Quai"}, {"host": ["Ann Lee"]})
    assert "`serial` or `latest`" in shelf.client.patch(path("videos", show), json={"order": "any"}).text


def test_what_a_viewer_says_reaches_a_cached_list(shelf):
    first, second = shelf.stock(2)
    for _ in range(3):
        assert sorted(ids(shelf.get())) == [first, second] and not ids(shelf.get("saved"))
    say(shelf, first, "not_interested")
    say(shelf, second, "save")
    assert ids(shelf.get()) == ids(shelf.get("saved")) == [second]
    say(shelf, first, "unrate")
    assert sorted(ids(shelf.get())) == [first, second]


def test_a_token_sets_interests_and_cannot_lift_the_profiles_filter(shelf):
    mild, saw = shelf.stock(2, attributes={"age": 0})
    shelf.send("PATCH", path("videos", saw), {"attributes": {"age": 18}, "tags": [shelf.tag, "gore"]})
    shelf.watch(saw)
    shelf.send("PATCH", profile := path("users", shelf.user), {"filter": CHILD})
    token = shelf.token()
    for change in ({"filter": None}, {"territory": "FR"}, {"filter": {}, "language": "fr"}):
        assert shelf.client.patch(profile, json=change, headers=token).status_code == 403
        event = {"user_id": shelf.user, "type": "settings"} | change
        assert shelf.client.post("/v1/events", json=event, headers=token).status_code == 403
    assert (
        shelf.client.patch(path("users", "other"), json={"language": "fr"}, headers=token).status_code == 403
    )
    assert shelf.client.patch(profile, json={"interests": [shelf.tag]}, headers=token).status_code == 202
    shelf.system.wait_until_caught_up()

    stored = shelf.system.get(profile)
    assert (stored["interests"], stored["filter"], stored["user_id"]) == ([shelf.tag], CHILD, shelf.user)
    for url in (profile, f"{profile}/history", f"{profile}/home", f"{profile}/export", "/v1/tags?k=200"):
        answer = shelf.client.get(url, headers=token)
        assert answer.status_code == 200 and saw not in answer.text and "gore" not in answer.text, url
    assert {"tag": shelf.tag, "videos": 1} in answer.json()["items"]
    for url in (path("videos", saw), path("videos", saw, "similar")):
        assert shelf.client.get(url, headers=token).status_code == 404
    assert shelf.client.get(path("videos", mild), headers=token).status_code == 200
    assert ids(shelf.system.get(f"{profile}/history")) == [saw]  # a key sees it all


@pytest.mark.parametrize("body", [{}, [], {"interests": "drama"}, {"filter": {"age": 6}}, {"name": "Ann"}])
def test_a_wrong_change_to_a_profile_is_refused(shelf, body):
    assert shelf.client.patch(path("users", shelf.user), json=body).status_code == 400


def test_known_filters_are_bounded_and_forgotten_when_cleared(monkeypatch):
    monkeypatch.setattr("nextreel.services.api.serving.known_filters._MAX_VIEWERS", 4)
    known = KnownFilters()
    for user_id in "abcde":
        known.note(user_id, ("clause",))
    known.note("d", ())
    assert [user_id for user_id in "abcde" if known.of(user_id)] == ["b", "c", "e"]
