"""The routes that take video files and give them to players."""

import gzip
import http.client
import re
import shutil

import httpx
import pytest
from PIL import Image

from nextreel.models.vision.playability import first_look
from nextreel.services.api.routes.uploads import MAX_FILE_BYTES
from tests.support.api import ADMIN_KEY, READ_KEY, WRITE_KEY, bearer, path
from tests.support.media import film, write_hls, write_sound, write_video
from tests.support.pages import adding, card_of
from tests.support.system import eventually


def test_a_file_is_served_whole_and_by_ranges(site, media):
    whole = (media / "long.mp4").read_bytes()
    size, url = len(whole), site.url + card_of(site, "harbour")["file"]
    for wanted, status, content_range, content in (
        ("", 200, None, whole),
        ("bytes=0-", 206, f"bytes 0-{size - 1}/{size}", whole),
        ("bytes=10-19", 206, f"bytes 10-19/{size}", whole[10:20]),
        ("bytes=-5", 206, f"bytes {size - 5}-{size - 1}/{size}", whole[-5:]),
        (f"bytes={size - 2}-{size * 2}", 206, f"bytes {size - 2}-{size - 1}/{size}", whole[-2:]),
        (f"bytes={size}-", 416, f"bytes */{size}", b""),
        ("bytes=9-3", 200, None, whole),
        ("bytes=0-1,5-6", 200, None, whole),
    ):
        answer = httpx.get(url, headers={"Range": wanted}, trust_env=False)
        assert (answer.status_code, answer.headers.get("Content-Range")) == (status, content_range)
        assert answer.content == content
        assert answer.headers["Content-Type"] == "video/mp4"
    assert site.client.get(card_of(site, "bread-0")["poster"]).content == (media / "poster.png").read_bytes()


def test_a_file_needs_its_own_signature_or_the_admin_key(site):
    def status(url, credential="none"):
        return site.client.get(url, headers=bearer(credential)).status_code

    card, file = card_of(site, "harbour"), "/v1/videos/harbour/file"
    token = site.client.post("/v1/tokens", json={"user_id": "u"}).json()["token"]
    assert [status(file, key) for key in ("none", token, READ_KEY, ADMIN_KEY)] == [401, 403, 403, 200]
    for other in (card["previews"][0], card_of(site, "gulls")["file"]):
        assert status(f"{file}?{other.partition('?')[2]}") == 401
    for url in ("videos", "users", "traffic", "dead-letters", "maps/tags", "maps/cohorts"):
        assert [status(f"/v1/{url}", key) for key in (token, READ_KEY, WRITE_KEY)] == [403] * 3


def test_only_media_under_the_roots_is_served(site, media, tmp_path):
    shutil.copy(media / "short.mp4", tmp_path / "outside.mp4")
    (media / "link.mp4").symlink_to(tmp_path / "outside.mp4")
    uris = [tmp_path / "outside.mp4", media / "link.mp4", media / "missing.mp4", media / "page.html"]
    videos = [{"video_id": f"barred-{n}", "uri": str(uri)} for n, uri in enumerate(uris)]
    videos.append({"video_id": "barred-hidden", "uri": str(media / "short.mp4")})
    site.post("/v1/videos", videos)
    eventually(lambda: len(site.get("/v1/videos", search="barred-")["items"]) == len(videos))
    site.client.patch("/v1/videos/barred-hidden", json={"hidden": True}).raise_for_status()
    eventually(lambda: site.get("/v1/videos/barred-hidden")["hidden"])
    for video in videos:
        assert site.client.get(path("videos", video["video_id"], "file")).status_code == 404, video
    site.post("/v1/videos", [{"video_id": video["video_id"], "deleted": True} for video in videos])


def test_a_wrong_upload_is_refused_and_leaves_nothing(site, media):
    def refusal(name, content=b"x", **headers):
        answer = site.client.post("/v1/files", params={"name": name}, content=content, headers=headers)
        return answer.status_code

    before = set(media.glob("uploads/*"))
    assert refusal("notes.txt") == refusal("list.m3u8") == refusal("") == 415
    assert refusal("a.mp4", **{"Content-Type": "multipart/form-data; boundary=x"}) == 415
    assert refusal("a.mp4", (media / "poster.png").read_bytes()) == 415
    assert refusal("a.mp4", b"") == 400
    assert refusal("a.mp4", **bearer(READ_KEY)) == 403
    connection = http.client.HTTPConnection("127.0.0.1", site.settings.port)
    too_long = bearer(WRITE_KEY) | {"Content-Length": str(MAX_FILE_BYTES + 1)}
    connection.request("POST", "/v1/files?name=a.mp4", headers=too_long)
    assert connection.getresponse().status == 413
    assert set(media.glob("uploads/*")) <= before


@pytest.mark.parametrize(
    ("name", "options", "warning"),
    [
        ("a.mp4", {"sound_tracks": 1}, None),
        ("a.webm", {"codec": "libvpx-vp9"}, None),
        ("a.mp4", {"codec": "mpeg4", "format": "avi"}, "Browsers do not play AVI files."),
        (
            "a.mp4",
            {"codec": "libx265", "pix_fmt": "yuv420p10le"},
            "Many browsers do not play its codec, HEVC.",
        ),
        (
            "a.mkv",
            {"pix_fmt": "yuv420p10le"},
            "Many browsers do not play H.264 with its pixel format, yuv420p10le.",
        ),
    ],
)
def test_a_first_look_warns_of_a_video_that_browsers_do_not_play(tmp_path, name, options, warning):
    assert first_look(str(write_video(tmp_path / name, film(6), **options))) == (None, warning)


def test_a_first_look_finds_what_is_no_video(tmp_path):
    file = tmp_path / "a.mp4"
    for kind in ("PNG", "JPEG", "GIF", "WEBP"):
        Image.linear_gradient("L").save(file, kind)
        assert first_look(str(file)) == ("it is a still picture", None)
    assert first_look(str(write_video(file, film(1))))[0] == "it is a still picture"
    assert first_look(str(write_sound(file)))[0] == "it has no picture, only sound"
    file.write_text("#EXTM3U\n#EXTINF:1,\n../secret\n")
    assert "not a video" in first_look(str(file))[0]


def test_the_server_removes_an_upload_that_proves_bad_but_not_one_that_cannot_be_found(site, media, tmp_path):
    whole = write_video(tmp_path / "a.mkv", film(48, 48)).read_bytes()
    answer = site.client.post("/v1/files?name=half.mkv", content=whole[: len(whole) * 3 // 4])
    video_id = answer.raise_for_status().json()["video_id"]
    eventually(lambda: not (media / "uploads" / video_id).exists())
    assert site.client.get(path("videos", video_id)).status_code == 404
    (letter,) = [each for each in site.get("/v1/dead-letters")["items"] if each.get("key") == video_id]
    assert "cut short" in letter["reason"]

    # As when the analyzers have another disk than the API.
    unseen = "upload-0123456789abcdef"
    with adding(site, [{"video_id": unseen, "uri": str(media / "uploads" / unseen / "video.mp4")}]):
        site.wait_until_caught_up()
        assert site.get(path("videos", unseen))["analysis"]["error"] == "there is no such file"


def test_a_streams_playlists_lead_back_to_the_api_and_to_nothing_else(site, media):
    folder = media / "relayed"
    write_hls(folder / "low" / "index.m3u8", film(48), hls_segment_type="fmp4")
    variant = (folder / "low" / "index.m3u8").read_text().replace("index0", "{$stem}0")
    variant = variant.replace("#EXTM3U", '#EXTM3U\n#EXT-X-DEFINE:IMPORT="stem"')
    (folder / "low" / "index.m3u8").write_bytes(gzip.compress(variant.encode()))
    (folder / "master.m3u8").write_text(
        '#EXTM3U\n#EXT-X-DEFINE:NAME="stem",VALUE="index"\n#EXT-X-STREAM-INF:BANDWIDTH=9\nlow/index.m3u8\n'
        '#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="outside",URI="../../outside.m3u8"\n'
    )

    def get(url):
        return httpx.get(site.url + url, trust_env=False)

    def links(url):
        return re.findall(r'/v1/[^"\n]+', get(url).raise_for_status().text)

    with adding(site, [{"video_id": "relayed", "uri": str(folder / "master.m3u8")}]):
        low, outside = links(card_of(site, "relayed")["file"])
        parts = links(low)
        names = ("init.mp4", "index0.m4s", "index1.m4s")
        assert [get(part).content for part in parts] == [
            (folder / "low" / name).read_bytes() for name in names
        ]
        assert "outside NEXTREEL_MEDIA_ROOTS" in get(outside).json()["detail"]
        assert site.client.get(parts[1].replace("index0", "index1")).status_code == 403
        assert get(parts[1].replace("/videos/relayed/", "/videos/harbour/")).status_code == 401
        site.client.patch("/v1/videos/relayed", json={"hidden": True}).raise_for_status()
        eventually(lambda: get(parts[1]).status_code == 404)


def test_the_ids_of_dots_have_a_spelling_that_browsers_keep(site):
    with adding(site, [{"video_id": each, "title": f"<{each}>"} for each in (".", "..", "=.")]):
        titles = [site.get(f"/v1/videos/{each}")["title"] for each in ("=.", "=..", "%3D.")]
        assert titles == ["<.>", "<..>", "<=.>"]
