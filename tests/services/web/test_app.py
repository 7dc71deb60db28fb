"""The app in Chromium and its routes, on all four roles with keys set."""

import re
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

from nextreel.services.demo.catalogue import samples
from nextreel.services.local.process import stop_together
from tests.support.api import ADMIN_KEY, READ_KEY, path
from tests.support.media import SIZE, film, write_video
from tests.support.pages import MARKUP, NOTHING_SCROLLS_SIDEWAYS, ODD_ID, play_of, region
from tests.support.system import eventually
from tests.support.web import WebServer


def delete_upload(site, media, panel):
    """Other tests expect an empty folder, and lists would offer this copy in place of its original."""
    video_id = panel.locator(".card").get_attribute("href").rpartition("/")[2]
    site.client.delete(path("videos", video_id)).raise_for_status()
    eventually(lambda: not (media / "uploads" / video_id).exists())


def test_only_the_admin_key_opens_the_app(site, page):
    page.goto(f"{site.url}/#/console")
    for key, refusal in (("wrong", "not valid"), (READ_KEY, "right to admin")):
        page.get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(refusal)
    page.get_by_label("Key", exact=True).fill(ADMIN_KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Status")).to_contain_text("none waits for analysis")
    assert ADMIN_KEY not in page.content() + page.url


def test_a_new_viewer_watches_by_keyboard_and_their_profile_and_list_follow(site, page, visit):
    site.wait_until_caught_up()
    earlier_plays = site.get("/v1/videos/gulls")["plays"]
    visit()
    expect(page.locator("#viewer")).to_be_visible()  # `press` does not wait for that
    page.locator("#viewer").press("Enter")
    page.get_by_label("A new name").fill("Zoë")
    page.keyboard.press("Enter")
    expect(region(page, "Tag profile")).to_contain_text("No tags yet")
    expect(region(page, "Top pick")).to_contain_text("Bread")

    page.get_by_role("link", name="Console").press("Enter")
    page.get_by_role("link", name="Videos").press("Enter")
    page.get_by_label("Id, title or tag").fill("GULL")
    expect(page.locator(".card")).to_have_count(1)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Play").press("Enter")

    expect(page.locator(".standing")).to_contain_text("Watched 100%")
    expect(region(page, "Tag profile")).to_contain_text("boats")
    expect(region(page, "Up next").locator(".title").first).to_have_text(re.compile("Harbour|bold"))
    for name, field in (("Like", "liked"), ("Dislike", "disliked")):
        page.get_by_role("button", name=name, exact=True).press("Space")
        expect(page.get_by_role("button", name=name, exact=True, pressed=True)).to_be_visible()
        assert play_of(site, "Zoë", "gulls")[field]
    site.wait_until_caught_up()
    assert site.get("/v1/videos/gulls")["plays"] == earlier_plays + 1


def test_every_card_has_a_picture_and_a_reason_and_plays_its_frames(site, page, visit):
    site.post("/v1/events", {"user_id": "sailor", "video_id": "gulls", "watched": 1})
    site.wait_until_caught_up()
    visit(viewer="sailor")
    # In one look, because the page deals its cards again every so often.
    complete = """cards => cards.length > 8 && cards.every(
        card => card.querySelector(".reason").textContent && card.querySelector("img").naturalWidth
    )"""
    eventually(lambda: page.locator(".card").evaluate_all(complete))
    filmed = page.locator(".card:has(img[src*='/previews/'])").first
    filmed.hover()
    expect(filmed.locator("img.frame").nth(1)).to_be_visible()
    page.mouse.move(0, 0)
    expect(page.locator("img.frame")).to_have_count(0)


def test_markup_stays_text_on_every_page_at_a_phones_width(site, page, visit):
    site.post("/v1/events", {"user_id": MARKUP, "video_id": ODD_ID, "watched": 0.6})
    site.produce("playback", [MARKUP.encode()])
    site.wait_until_caught_up()
    page.set_viewport_size({"width": 360, "height": 740})
    visit(viewer=MARKUP)
    video, viewer = quote(ODD_ID, safe=""), quote(MARKUP, safe="")
    for address, name in (
        ("", "Continue watching"),
        ("console", "Dead letters"),
        ("console/videos", "Videos"),
        (f"console/videos/{video}", "Tags and metadata"),
        (f"console/viewers/{viewer}", "History"),
        (f"watch/{video}", "Tag profile"),
        ("history", "Watched"),
        ("interests", "What do you like to watch?"),
        (f"search?q={viewer}", "Results"),
    ):
        page.goto(f"{site.url}/#/{address}")
        expect(region(page, name)).to_contain_text(MARKUP)
        assert page.locator("img[src=x], b:text-is('bold')").count() == 0
        assert page.evaluate(NOTHING_SCROLLS_SIDEWAYS), address


def test_a_dropped_file_is_analysed_and_recommended_and_goes_with_its_video(
    site, page, visit, media, tmp_path
):
    # Photographs, because lists would take more coloured blobs for a second upload of the others.
    photographs = [samples().pictures[name].load().resize(SIZE) for name in ("cat", "rocket", "dahlia")]
    write_video(tmp_path / "clip.mp4", [np.asarray(each) for each in photographs for _ in range(12)])
    visit()
    expect(region(page, "Top pick")).to_be_visible()
    files = page.evaluate_handle(
        """(bytes) => {
            const files = new DataTransfer();
            files.items.add(new File([new Uint8Array(bytes)], "My_holiday.mp4"));
            files.items.add(new File(["no video"], "broken.mp4"));
            return files;
        }""",
        list((tmp_path / "clip.mp4").read_bytes()),
    )
    page.dispatch_event("main", "drop", {"dataTransfer": files})
    uploads = region(page, "Uploads")
    expect(uploads).to_contain_text("Analysed: 3 shots")
    expect(uploads.locator(".card")).to_contain_text(re.compile(r"My holidayNo\. \d+ for guest"))
    expect(uploads).to_contain_text("The file is no video")

    (card,) = site.get("/v1/videos", search="my holiday")["items"]
    assert site.client.get(card["file"]).content == (tmp_path / "clip.mp4").read_bytes()
    site.client.delete(path("videos", card["video_id"])).raise_for_status()
    eventually(lambda: not any((media / "uploads").iterdir()))


def test_an_upload_is_told_that_it_will_not_play_or_why_it_was_removed(site, page, visit, media, tmp_path):
    old, torn = write_video(tmp_path / "old.avi", film(12), "mpeg4"), tmp_path / "torn.mkv"
    whole = write_video(torn, film(48, 48)).read_bytes()
    torn.write_bytes(whole[: len(whole) * 3 // 4])
    visit()
    page.locator("input[type=file]").set_input_files([old, torn])
    panels = region(page, "Uploads").locator("article")
    expect(panels.first).to_contain_text(re.compile("Browsers do not play AVI files.*Analysed"))
    expect(panels.last).to_contain_text("It cannot be analysed: it is cut short")
    delete_upload(site, media, panels.first)


def test_the_heartbeat_script_works_on_another_origin_with_a_token_and_outlasts_an_outage(site, page, media):
    token = site.client.post("/v1/tokens", json={"user_id": "elsewhere"}).json()["token"]
    options = {"url": site.url, "token": token, "userId": "elsewhere", "videoId": ODD_ID}
    (media / "player.html").write_text('<!DOCTYPE html><video src="other.mp4" muted></video>')
    page.route("**/v1/events", lambda route: route.abort(), times=2)
    with WebServer(media) as own_site:
        page.goto(f"{own_site.url}/player.html")
        page.locator("video").evaluate(
            """async (video, options) => {
                (await import(`${options.url}/static/heartbeat.js`)).trackPlayback(video, options);
                video.play();
            }""",
            options,
        )
        # Playwright handles the page's requests only while it is called.
        eventually(lambda: page.title() or play_of(site, "elsewhere", ODD_ID).get("watched", 0) > 0.98)


def test_a_search_pages_through_every_match_once(site):
    found, cursor = [], 0
    while cursor is not None:
        answer = site.get("/v1/videos", search="BAKING", k=5, cursor=cursor)
        found, cursor = found + [card["video_id"] for card in answer["items"]], answer["cursor"]
    assert sorted(found) == sorted(f"bread-{n}" for n in range(12))


def test_influences_name_the_signal_that_sets_a_video_apart(site):
    site.post("/v1/events", {"user_id": "curious", "video_id": "bread-5", "watched": 1})
    site.wait_until_caught_up()
    asked = {"video_ids": ["bread-6", "bread-11", "unknown"]}
    videos = site.client.post("/v1/users/curious/influences", json=asked).raise_for_status().json()["videos"]
    assert max(videos["bread-6"], key=videos["bread-6"].get) == "cowatch"
    assert videos["bread-11"]["cowatch"] == pytest.approx(-videos["bread-6"]["cowatch"], abs=1e-4)
    assert site.client.post("/v1/users/stranger/influences", json=asked).json() == {"videos": {}}


def test_an_upload_that_waits_for_an_analyzer_says_why_and_is_kept_until_one_runs(site, page, visit, media):
    stop_together([site.roles["analyzer"]])
    visit()
    page.locator("input[type=file]").set_input_files(media / "other.mp4")
    try:
        expect(region(page, "Uploads")).to_contain_text("No analyzer is running")
    finally:
        site.roles["analyzer"].start()
    expect(region(page, "Uploads")).to_contain_text("Analysed: 3 shots")
    delete_upload(site, media, region(page, "Uploads"))


def test_a_tiny_figure_is_written_short(page, visit):
    visit("console/scenarios")
    written = 'async (numbers) => numbers.map((await import("/static/words.js")).figure)'
    assert page.evaluate(written, [-1.78e-16, 0.00124, 0, 1390]) == ["-1.78E-16", "0.00124", "0", "1,390"]
