"""What the tests of the web app's pages share."""

import contextlib

import pytest

from tests.support.api import ADMIN_KEY, path
from tests.support.system import eventually

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
ODD_ID = "films/ça va? #1 100%"
NOTHING_SCROLLS_SIDEWAYS = "document.documentElement.scrollWidth <= innerWidth"

in_firefox_too = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)
in_firefox_when_long = pytest.mark.parametrize(
    "browser", ["chromium", pytest.param("firefox", marks=pytest.mark.long)], indirect=True
)


@contextlib.contextmanager
def adding(site, videos):
    """The shared system has these videos only meanwhile."""
    site.post("/v1/videos", videos)
    site.wait_until_caught_up()
    try:
        yield
    finally:
        site.post("/v1/videos", [{"video_id": video["video_id"], "deleted": True} for video in videos])
        site.wait_until_caught_up()


def sign_in(page, viewer="guest"):
    """The key goes to every tab, and the viewer only to this one."""
    in_the_app = "if (location.protocol === 'http:')"  # Firefox gives a blank page no storage
    page.context.add_init_script(f"{in_the_app} sessionStorage.setItem('key', {ADMIN_KEY!r})")
    page.add_init_script(f"{in_the_app} sessionStorage.viewer ??= {viewer!r}")


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def play_of(site, user_id, video_id):
    history = site.client.get(path("users", user_id)).json().get("history", [])
    return next((play for play in history if play["video_id"] == video_id), {})


def card_of(site, video_id):
    return site.client.post("/v1/cards", json={"video_ids": [video_id]}).json()["items"][0]


def play_until(page, seconds):
    """Returns where it paused."""
    video = page.locator("video")
    video.evaluate(
        """(video, until) => {
            video.ontimeupdate = () => video.currentTime >= until && video.pause();
            video.play();
        }""",
        seconds,
    )
    eventually(
        lambda: video.evaluate("(video, until) => video.paused && video.currentTime >= until", seconds)
    )
    return video.evaluate("video => video.currentTime")
