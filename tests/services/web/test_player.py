"""The player, in Chromium and in Firefox."""

import re

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7
from playwright.sync_api import expect

from tests.support.media import film, write_hls
from tests.support.pages import adding, in_firefox_too, in_firefox_when_long, play_of, play_until, region
from tests.support.system import eventually


def encrypt(playlist):
    """With AES-128, each segment's number being its initialisation vector."""
    key = bytes(range(16))
    (playlist.parent / "key").write_bytes(key)
    for number, segment in enumerate(sorted(playlist.parent.glob("*.ts"))):
        padder = PKCS7(128).padder()
        encryptor = Cipher(algorithms.AES128(key), modes.CBC(number.to_bytes(16))).encryptor()
        segment.write_bytes(encryptor.update(padder.update(segment.read_bytes()) + padder.finalize()))
    tag = '#EXT-X-KEY:METHOD=AES-128,URI="key"\n#EXTINF'
    playlist.write_text(playlist.read_text().replace("#EXTINF", tag, 1))


@pytest.fixture(scope="module")
def streams(site, media):
    folder, frames = media / "streams", film(48, 48)
    encrypt(write_hls(folder / "locked" / "index.m3u8", frames))
    (folder / "master.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=90000\nlocked/index.m3u8\n")
    running = write_hls(folder / "running" / "index.m3u8", film(240), hls_segment_type="fmp4")
    running.write_text(re.sub("#EXT-X-(ENDLIST|PLAYLIST-TYPE).*\n", "", running.read_text()))
    videos = [
        {"video_id": "stream", "uri": str(folder / "master.m3u8")},
        {"video_id": "match", "title": "Rovers v United", "uri": str(running), "asset_type": "live"}
        | {"starts_at": "2099-01-01T15:00:00Z"},
    ]
    with adding(site, videos):
        yield


def position(page):
    return page.locator("video").evaluate("video => video.currentTime")


def paused(page):
    return page.locator("video").evaluate("video => video.paused")


@in_firefox_too
def test_a_seek_is_not_watching_and_the_play_resumes_where_it_stopped(site, page, visit, name):
    visit("watch/harbour", name)
    before = play_until(page, 2)
    page.locator("video").evaluate("video => { video.ontimeupdate = null; video.currentTime = 10 }")
    stopped = play_until(page, 12)
    eventually(lambda: play_of(site, name, "harbour").get("position_s") == pytest.approx(stopped, abs=0.1))
    assert play_of(site, name, "harbour")["watched"] == pytest.approx((before + stopped - 10) / 20, abs=0.02)

    page.get_by_role("link", name="Watch", exact=True).click()
    region(page, "Continue watching").get_by_role("link", name="Harbour").click()
    expect(page.locator(".reports")).to_contain_text(re.compile(r"start 0:1[2-4]"))
    assert "?list=default." in page.url


@in_firefox_when_long
def test_a_rewatch_resumes_too(site, page, visit, name):
    site.post("/v1/events", {"user_id": name, "video_id": "harbour", "watched": 1, "timestamp": 1.7e9})
    site.wait_until_caught_up()
    visit("watch/harbour", name)
    expect(page.locator(".reports")).to_contain_text("start 0:00")
    page.locator("video").evaluate("video => { video.playbackRate = 2 }")
    stopped = play_until(page, 6)
    eventually(lambda: play_of(site, name, "harbour").get("position_s") == pytest.approx(stopped, abs=0.1))
    page.get_by_role("link", name="Watch", exact=True).click()
    region(page, "Continue watching").get_by_role("link", name="Harbour").click()
    expect(page.locator(".reports")).to_contain_text(f"start 0:{int(stopped):02}")


@in_firefox_when_long
def test_space_pauses_and_does_not_scroll(page, visit, name):
    page.set_viewport_size({"width": 375, "height": 600})
    visit("watch/harbour", name)
    expect(page.locator(".reports")).to_contain_text("start")
    page.keyboard.press("Space")
    expect(page.locator(".reports")).to_contain_text("pause")
    assert paused(page)
    page.keyboard.press("Space")
    eventually(lambda: not paused(page))
    assert page.evaluate("scrollY") == 0


@in_firefox_when_long
def test_failed_requests_for_the_file_are_tried_again_from_the_same_place(site, page, visit, media, name):
    report = {"user_id": name, "video_id": "harbour", "duration_s": 20}
    site.post("/v1/events", [report | {"type": "start", "position_s": 0}, report | {"watched": 0.4}])
    site.wait_until_caught_up()
    page.route(re.compile("/harbour/file"), lambda route: route.fulfill(status=503), times=2)
    visit("watch/harbour", name)
    expect(page.locator(".reports")).to_contain_text("start 0:08")


@in_firefox_too
def test_an_encrypted_hls_stream_plays_to_its_end(site, streams, page, visit, name):
    page.route(re.compile(r"/file\.m3u8"), lambda route: route.fulfill(status=404), times=1)
    visit("watch/stream", name)
    expect(page.locator(".reports")).to_contain_text("end 0:04")
    eventually(lambda: play_of(site, name, "stream").get("watched", 0) > 0.9)
    assert page.locator("video").evaluate("video => [video.videoWidth, video.src.slice(0, 5)]") == [
        160,
        "blob:",
    ]


@in_firefox_when_long
def test_a_live_event_waits_for_its_start_plays_and_becomes_a_replay(site, streams, page, visit, name):
    def schedule(**times):
        site.client.patch("/v1/videos/match", json=times).raise_for_status()
        site.wait_until_caught_up()

    schedule(starts_at="2099-01-01T15:00:00Z", ends_at=None)
    visit("watch/match", name)
    expect(page.locator(".names")).to_contain_text("Upcoming")
    expect(page.locator(".screen")).to_contain_text(re.compile("Starts .*2099"))
    page.get_by_role("button", name="My list").click()
    expect(page.get_by_role("button", name="My list", pressed=True)).to_be_visible()

    schedule(starts_at=1.7e9, ends_at="2099-01-01T15:00:00Z")
    expect(page.locator(".names")).to_contain_text("Live")
    expect(page.locator(".reports")).to_contain_text("progress")
    assert page.locator("video").evaluate("video => video.duration === Infinity")
    eventually(lambda: play_of(site, name, "match").get("watched_s", 0) > 1)

    schedule(ends_at=1.7e9 + 6000)
    page.get_by_role("link", name="My list").click()
    expect(region(page, "My list").locator(".state")).to_have_text("Replay")
