"""The Watch app as a viewer meets it: shows, My list, opinions, history, interests and search."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from nextreel.services.demo.catalogue import samples
from tests.support.api import path
from tests.support.media import SIZE, write_video
from tests.support.pages import (
    NOTHING_SCROLLS_SIDEWAYS,
    adding,
    in_firefox_when_long,
    play_of,
    region,
)
from tests.support.system import eventually

pytestmark = [in_firefox_when_long, pytest.mark.usefixtures("shows")]


@pytest.fixture(scope="module")
def shows(site, media):
    # A photograph, because lists would take more coloured blobs for a second upload of the others.
    clip = write_video(
        media / "tides.mp4", [np.asarray(samples().pictures["coffee"].load().resize(SIZE))] * 24
    )
    episode = {"series_id": "tides", "season": 1, "uri": str(clip), "owner_id": "Coast TV"}
    videos = [
        {"video_id": "tides", "asset_type": "series", "title": "The Tides", "tags": ["moon"]},
        episode | {"video_id": "ebb", "title": "Ebb", "episode": 1},
        episode | {"video_id": "flood", "title": "Flood", "episode": 2},
        episode | {"video_id": "neap", "title": "Neap", "episode": 4},
        {"video_id": "kelp", "title": "Kelp", "tags": ["diving"], "owner_id": "Coast TV"},
        {"video_id": "teaser", "title": "Harbour: first look", "uri": str(media / "other.mp4")}
        | {"asset_type": "trailer", "trailer_of": "harbour"},
    ]
    with adding(site, videos):
        yield


def watched(site, user_id, *video_ids):
    site.post("/v1/events", [{"user_id": user_id, "video_id": each, "watched": 1} for each in video_ids])
    site.wait_until_caught_up()


def offered(site, user_id):
    return {item["video_id"] for item in site.get(path("users", user_id, "recommendations"), k=100)["items"]}


def search(page, text):
    page.get_by_role("searchbox", name="Search").fill(text)
    return region(page, "Results")


def choose(page, title, choice):
    page.get_by_role("button", name=f"More for {title}", exact=True).first.click()
    page.get_by_role("dialog").get_by_role("button", name=choice).click()


def become(page, text):
    page.locator("#viewer").click()
    page.get_by_label("A new name").fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_show_plays_under_its_title_and_leads_from_episode_to_episode(site, page, visit, name):
    page.clock.install()
    visit("watch/tides", name)
    expect(page.locator(".names")).to_have_text("The TidesS1 E1 · Ebb")
    expect(region(page, "Next episode")).to_contain_text(re.compile(r"S1 E2 · FloodStarts in \d+ s"))
    page.clock.run_for(10_000)
    expect(page.locator(".names")).to_have_text("The TidesS1 E2 · Flood")

    # Episode 3 is missing, which it says, and then it waits to be asked.
    prompt = region(page, "Next episode")
    expect(prompt).to_contain_text("S1 E4 · Neap")
    expect(prompt.locator(".fault")).to_be_visible()
    expect(prompt).not_to_contain_text("Starts in")
    prompt.get_by_role("button", name="Cancel").click()
    expect(prompt).to_have_count(0)
    page.get_by_role("link", name="Watch", exact=True).click()
    expect(region(page, "Continue watching").locator(".card")).to_contain_text("The TidesS1 E4 · Neap")
    expect(page.locator(".title", has_text="The Tides")).to_have_count(1)
    choose(page, "The Tides", "Remove from Continue watching")
    expect(region(page, "Continue watching")).to_have_count(0)


def test_a_trailer_leads_to_its_film(page, visit, name):
    visit("watch/teaser", name)
    expect(page.locator(".names")).to_contain_text("Trailer")
    expect(page.get_by_role("link", name="Watch Harbour")).to_be_visible()
    region(page, "Watch it in full").get_by_role("link", name="Play now").click()
    expect(page.locator(".names")).to_have_text("Harbour")


def test_a_search_is_found_again_by_back_and_a_click_on_it_is_reported(page, visit, name):
    visit(viewer=name)
    expect(region(page, "Top pick")).to_be_visible()
    expect(search(page, "zzzz")).to_contain_text("Nothing was found for “zzzz”")
    card = search(page, "kelp?").locator(".card").first
    expect(card).to_contain_text("Kelp")
    page.evaluate("""() => {
        const send = fetch;
        window.posted = [];
        window.fetch = (url, init) => (url === "/v1/events" && posted.push(init.body), send(url, init));
    }""")
    card.click()
    expect(page.locator(".names")).to_have_text("Kelp")
    (click,) = page.evaluate("posted.map(body => JSON.parse(body))")
    assert click.pop("recommendation_id") == page.url.partition("?list=")[2]
    assert click == {"user_id": name, "video_id": "kelp", "type": "click"}
    page.go_back()
    expect(page.get_by_role("searchbox", name="Search")).to_have_value("kelp?")
    expect(card).to_contain_text("Kelp")
    page.go_back()
    expect(region(page, "Top pick")).to_be_visible()


def test_my_list_holds_a_show_at_the_viewers_episode(site, page, visit, name):
    watched(site, name, "ebb")
    visit(viewer=name)
    choose(page, "The Tides", "Add to My list")
    search(page, "kelp")
    choose(page, "Kelp", "Add to My list")
    page.get_by_role("link", name="My list").click()
    cards = region(page, "My list").locator(".card")
    expect(cards).to_contain_text(["Kelp", "The TidesS1 E2 · Flood"])
    choose(page, "The Tides", "Remove from My list")
    expect(cards).to_have_count(1)
    page.get_by_role("button", name="Undo").click()
    expect(cards).to_contain_text(["The Tides", "Kelp"])


def test_an_opinion_is_taken_back_by_pressing_it_again(site, page, visit, name):
    visit("watch/kelp", name)
    for label, field in (("Like", "liked"), ("Dislike", "disliked")):
        for pressed in (True, False):
            page.get_by_role("button", name=label, exact=True).click()
            expect(page.get_by_role("button", name=label, exact=True, pressed=pressed)).to_be_visible()
            assert bool(play_of(site, name, "kelp").get(field)) is pressed


def test_not_interested_hides_a_video_a_show_or_a_channel_until_it_is_taken_back(site, page, visit, name):
    watched(site, name, "bread-0")
    both = {"kelp", "ebb"}
    for video_id, title, what, left, entry in (
        ("kelp", "Kelp", "video", {"ebb"}, "Kelp"),
        ("tides", "The Tides", "show", {"kelp"}, "The Tides"),
        ("kelp", "Kelp", "channel", set(), "Coast TV"),
    ):
        visit(f"search?q={video_id}", name)
        choose(page, title, f"Not interested in this {what}")
        eventually(lambda left=left: page.title() and offered(site, name) & both == left)
        if what == "show":
            page.get_by_role("button", name="Undo").click()
            eventually(lambda: page.title() and offered(site, name) >= both)
            choose(page, title, "Not interested in this show")
        page.get_by_role("link", name="History").click()
        region(page, "Not interested").get_by_role("button", name=f"Offer {entry} again").click()
        expect(region(page, "Not interested")).to_contain_text("Nothing is hidden")
        assert offered(site, name) >= both


def test_the_history_page_reaches_every_play_and_removes_one(site, archive, page, visit, name):
    watched(site, name, "ebb", *archive[:110], "kelp")
    page.set_viewport_size({"width": 375, "height": 700})
    visit("history", name)
    plays = region(page, "Watched")
    expect(plays).to_contain_text("1 to 50 of 112")
    plays.get_by_role("button", name="Remove Kelp").click()
    expect(plays).to_contain_text("1 to 50 of 111")
    for shown in ("51 to 100 of 111", "101 to 111 of 111"):
        plays.get_by_role("link", name="Older").click()
        expect(plays).to_contain_text(shown)
    expect(plays.get_by_role("listitem").last).to_contain_text(re.compile("The TidesS1 E1 · Ebb.*Finished"))
    assert page.evaluate(NOTHING_SCROLLS_SIDEWAYS)


def test_a_first_visit_asks_for_interests_once_and_they_shape_the_page(site, page, visit, name):
    visit(viewer=name)
    question = region(page, "What do you like to watch?")
    expect(region(page, "Top pick")).to_contain_text("Start here")
    question.get_by_role("button", name="diving").click()
    question.get_by_role("button", name="Done").click()
    expect(region(page, "Top pick")).to_contain_text("Kelp")
    expect(question).to_have_count(0)
    page.get_by_role("link", name="Choose interests").click()
    expect(question.get_by_role("button", pressed=True)).to_have_text("diving")

    page.get_by_role("link", name="Watch", exact=True).click()
    become(page, f"{name}-shy")
    question.get_by_role("button", name="Not now").click()
    page.reload()
    expect(region(page, "Top pick")).to_be_visible()
    expect(question).to_have_count(0)


def test_a_viewer_is_kept_in_a_new_tab_and_in_the_picker_and_gets_nobody_elses_play(site, page, visit, name):
    maya, noor = f"Maya{name}", f"Noor{name}"
    visit()
    become(page, maya)
    with page.context.expect_page() as opened:
        region(page, "Top pick").get_by_role("link", name="Play").click(modifiers=["ControlOrMeta"])
    expect(opened.value.locator("#viewer .name")).to_have_text(maya)
    opened.value.close()

    visit("watch/harbour")
    expect(page.locator(".reports")).to_contain_text("start")
    page.get_by_role("link", name="History").click()
    become(page, noor)
    page.go_back()
    eventually(lambda: page.locator("video").evaluate("video => video.readyState > 2"))
    assert page.locator("video").evaluate("video => video.paused")
    become(page, f" {maya.lower()} ")
    expect(page.locator("#viewer .name")).to_have_text(maya)
    expect(region(page, "Top pick")).to_be_visible()
    site.wait_until_caught_up()
    assert play_of(site, maya, "harbour")
    assert not play_of(site, noor, "harbour")
    page.locator("#viewer").click()
    expect(page.get_by_role("dialog").locator(".name")).to_contain_text([maya, noor])


def test_a_focused_card_comes_onto_a_phones_screen(page, visit, name):
    page.set_viewport_size({"width": 375, "height": 700})
    visit(viewer=name)
    region(page, "Popular with new viewers").locator(".card").first.focus()
    whole = """() => {
        const { left, right, top, bottom } = document.activeElement.closest("li").getBoundingClientRect();
        return left >= 0 && right <= innerWidth && top >= 0 && bottom <= innerHeight + 1;
    }"""
    for _ in range(10):
        page.keyboard.press("Tab")
        assert page.evaluate(whole)
