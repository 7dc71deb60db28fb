import functools
import secrets
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.support.api import ADMIN_KEY, EDITOR_KEY, READ_KEY, WRITE_KEY
from tests.support.browser import launch
from tests.support.media import film, write_video
from tests.support.pages import MARKUP, ODD_ID, adding, sign_in
from tests.support.system import PATIENCE_S, System

expect.set_options(timeout=PATIENCE_S * 1000)


# Not for longer than a module: Playwright holds this thread's event loop, and other tests run their own.
@pytest.fixture(scope="module")
def browsers():
    """Gives a browser by its name, and starts it when it is first asked for."""
    with sync_playwright() as playwright:
        yield functools.cache(functools.partial(launch, playwright))


@pytest.fixture
def browser(browsers, request):
    """Chromium, unless the test is marked `in_firefox_too`."""
    return browsers(getattr(request, "param", "chromium"))


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a breach of the page's policy, or a request to another site."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        own = ("http://127.0.0.1:", "blob:http://127.0.0.1:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture(scope="session")
def media(tmp_path_factory):
    folder = tmp_path_factory.mktemp("media")
    write_video(folder / "long.mp4", film(240, 240, seed=1))
    write_video(folder / "short.mp4", film(12, 12, seed=2))
    write_video(folder / "other.mp4", film(12, 12, 12, seed=3))
    Image.linear_gradient("L").save(folder / "poster.png")
    shutil.copy(folder / "short.mp4", folder / "page.html")
    return folder


@pytest.fixture(scope="package")
def site(new_settings, media):
    """All four roles with keys set, shared by the pages' tests in any order.

    Each names viewers, scenarios and experiments of its own, and deletes the videos that it adds.
    """
    keys = {"api_key": ADMIN_KEY, "read_keys": [READ_KEY], "write_keys": [WRITE_KEY]}
    keys["editor_keys"] = [EDITOR_KEY]
    settings = new_settings(media_roots=[str(media)], upload_folder=str(media / "uploads"), **keys)
    files = [("harbour", "Harbour", "long"), ("gulls", "Gulls", "short"), (ODD_ID, MARKUP, "other")]
    videos = [
        {"video_id": video_id, "title": title, "uri": str(media / f"{file}.mp4")}
        | {"tags": ["sea", "boats", "coast", *[MARKUP] * (video_id == ODD_ID)]}
        for video_id, title, file in files
    ]
    videos += [{"video_id": f"bread-{n}", "title": f"Bread {n}", "tags": ["baking"]} for n in range(12)]
    videos[3]["attributes"] = {"poster": str(media / "poster.png")}
    with System(settings) as system:
        system.post("/v1/videos", videos)
        plays = [(f"baker-{n}", f"bread-{(n + step) % 12}") for n in range(20) for step in range(4)]
        system.post("/v1/events", [{"user_id": u, "video_id": v, "watched": 1} for u, v in plays])
        system.wait_until_caught_up()
        yield system


@pytest.fixture
def archive(site):
    """The ids of more videos than a viewer's latest plays hold."""
    video_ids = [f"old-{n}" for n in range(119)]
    with adding(site, [{"video_id": video_id} for video_id in video_ids]):
        yield video_ids


@pytest.fixture
def name():
    """A viewer's id that no other test has."""
    return f"viewer-{secrets.token_hex(4)}"


@pytest.fixture
def visit(site, page):
    """Opens an address of the app, signed in and as a viewer."""

    def go(address="", viewer="guest"):
        sign_in(page, viewer)
        page.goto(f"{site.url}/#/{address}")

    return go
