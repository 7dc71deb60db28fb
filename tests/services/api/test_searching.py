"""Search over HTTP: tokens, the console's search, and pictures."""

from PIL import Image
from skimage import data

from tests.support.api import ids, path
from tests.support.system import eventually


def test_an_upload_is_found_and_a_token_finds_only_what_it_may_see(shelf):
    title = f"Marmalade {shelf.tag}"
    shelf.system.get("/v1/search", q=title)  # a miss, which must not be cached
    videos = [
        {"video_id": f"{shelf.tag}-{age}", "title": title, "attributes": {"age": age}} for age in (6, 18)
    ]
    shelf.send("POST", "/v1/videos", videos)
    both = sorted(video["video_id"] for video in videos)
    eventually(lambda: sorted(ids(shelf.system.get("/v1/search", q=title))) == both)

    token = shelf.token(filter={"attributes": {"age": {"max": 6}}})
    answer = shelf.client.get("/v1/search", params={"q": title, "details": True}, headers=token).json()
    assert ids(answer) == [f"{shelf.tag}-6"] and answer["items"][0]["video"]["title"] == title
    assert shelf.client.get("/v1/search?q=x&user_id=other", headers=token).status_code == 403
    assert "`q`" in shelf.client.get("/v1/search", params={"q": "x" * 513}).text.replace("$.", "")


def test_the_console_finds_hidden_videos_by_title_and_any_by_part_of_its_id(shelf):
    video_id = f"{shelf.tag}-9f3c2ab7"
    shelf.send("POST", "/v1/videos", [{"video_id": video_id, "title": f"Quince {shelf.tag}, The (1999)"}])
    shelf.send("PATCH", path("videos", video_id), {"hidden": True})
    typed = f"the quince {shelf.tag}"
    eventually(lambda: ids(shelf.system.get("/v1/videos", search=typed))[:1] == [video_id])
    assert ids(shelf.system.get("/v1/videos", search="3c2ab")) == [video_id]
    assert video_id not in ids(shelf.system.get("/v1/search", q=typed))


def test_an_untagged_video_is_found_by_words_that_no_tag_has(system, tmp_path):
    pictures = {"pictured-1": data.chelsea(), "pictured-2": data.coffee(), "pictured-3": data.rocket()}
    for video_id, pixels in pictures.items():
        Image.fromarray(pixels).save(file := tmp_path / f"{video_id}.png")
        system.post("/v1/videos", {"video_id": video_id, "uri": str(file), "owner_id": "pictured"})
    system.wait_until_caught_up()

    def found(text):
        return ids(system.get("/v1/search", q=text, filter='{"owner_id": ["pictured"]}'))

    assert eventually(lambda: found("a tabby kitten's whiskers"), system.logs) == ["pictured-1"]
    assert eventually(lambda: found("an espresso on a saucer"), system.logs) == ["pictured-2"]
    assert found("a submarine under polar ice") == []
