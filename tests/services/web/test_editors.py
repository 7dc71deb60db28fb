"""An editor's work in the console, with an editor's key and no JSON."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.api import ADMIN_KEY, EDITOR_KEY
from tests.support.pages import MARKUP, NOTHING_SCROLLS_SIDEWAYS, region


@pytest.fixture
def edit(site, page):
    def go(address):
        page.add_init_script(f"sessionStorage.setItem('key', {EDITOR_KEY!r})")
        page.goto(f"{site.url}/#/console/{address}")

    return go


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def choose_video(scope, label, title):
    scope.get_by_label(label).fill(title)
    scope.locator(".found button").first.filter(has_text=title).filter(has=scope.page.locator("img")).click()


def publish(page, version):
    press(page, "Publish")
    expect(page.get_by_text(f"Version {version} is published")).to_be_visible()


def test_an_editor_is_offered_only_what_the_key_may_do(site, page):
    page.goto(site.url)
    page.evaluate("sessionStorage.clear()")
    page.reload()
    page.get_by_label("Key", exact=True).fill(EDITOR_KEY)
    press(page, "Open")
    expect(page.get_by_label("Name of a new one")).to_be_visible()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Scenarios", "Experiments"])
    expect(page.get_by_role("banner").get_by_role("button")).to_have_text(["Use another key"])
    expect(page.get_by_role("search")).to_be_hidden()

    page.goto(f"{site.url}/#/console/experiments/untried")
    expect(region(page, "Split of viewers")).to_be_visible()
    expect(page.get_by_text("See the results")).to_be_hidden()
    page.goto(f"{site.url}/#/console/viewers/baker-1")
    expect(page.get_by_label("Name of a new one")).to_be_visible()

    press(page, "Use another key")
    page.get_by_label("Key", exact=True).fill(ADMIN_KEY)
    press(page, "Open")
    expect(page.get_by_role("link", name="Results")).to_be_visible()
    expect(page.get_by_role("button", name="Use another key")).to_be_hidden()


def test_an_editor_builds_a_page_previews_it_at_a_date_and_publishes_it(site, page, edit):
    edit("scenarios")
    page.get_by_label("Name of a new one").fill("autumn")
    press(page, "Create")
    rows, pins, preview = (region(page, name) for name in ("Home page", "Pins", "Preview"))

    rows.get_by_label("Kind of row").select_option(label="For you")
    press(rows, "Add a row")
    press(rows, "Add a condition")
    rows.get_by_label("Value").fill('baking, "cakes, tarts"')
    rows.get_by_label("Kind of row").select_option(label="Collection")
    press(rows, "Add a row")
    picks = rows.get_by_role("group", name="row", exact=True).last
    picks.get_by_label("Title", exact=True).fill(MARKUP)
    for title in ("Gulls", "Harbour"):
        choose_video(picks, "Add a video", title)
    picks.get_by_role("button", name="Move video up").last.click()
    press(picks, "Add a translation")
    picks.get_by_label("Language", exact=True).fill("fr")
    picks.get_by_label("Title in that language").fill("Notre choix")
    press(picks, "Move row up")
    press(pins, "Pin a video")
    choose_video(pins, "Video to pin", "Bread 11")
    pins.get_by_label("From").fill("2099-03-01T20:00")

    preview.get_by_label("Viewer’s id").fill("baker-1")
    expect(preview.locator("h3")).to_have_text([MARKUP, "For you"])
    expect(region(preview, MARKUP).locator(".title")).to_have_text(["Harbour", "Gulls"])
    expect(region(preview, "For you")).not_to_contain_text("Featured")
    preview.get_by_label("At", exact=True).fill("2099-03-02T08:00")
    preview.get_by_label("Viewer’s language").fill("fr")
    expect(preview.locator("h3").first).to_have_text("Notre choix")
    expect(region(preview, "For you").locator("li").first).to_contain_text("Bread 11Featured")
    assert site.client.get("/v1/scenarios/autumn").status_code == 404

    page.reload()  # which keeps the draft
    page.get_by_label("Note").fill("Ann: autumn")
    publish(page, 1)
    starts = page.evaluate("new Date('2099-03-01T20:00').toJSON().replace('.000', '')")
    assert site.get("/v1/scenarios/autumn") == {
        "rows": [
            {"kind": "collection", "title": MARKUP, "video_ids": ["harbour", "gulls"]}
            | {"titles": {"fr": "Notre choix"}},
            {"kind": "for_you", "filter": {"tags": {"any": ["baking", "cakes, tarts"]}}},
        ],
        "pins": [{"video_id": "bread-11", "from": starts}],
    }
    expect(region(page, "Versions")).to_contain_text("Ann: autumn")
    page.set_viewport_size({"width": 375, "height": 700})
    rows.locator("summary").first.click()
    assert page.evaluate(NOTHING_SCROLLS_SIDEWAYS)


def test_an_editor_adds_a_row_of_another_list(site, page, edit):
    site.client.put("/v1/scenarios/autoplay", json={})
    edit("scenarios/autoplay")
    rows = region(page, "Home page")
    rows.get_by_label("Kind of row").select_option(label="Another list")
    press(rows, "Add a row")
    rows.get_by_label("Title", exact=True).fill("Up next")
    rows.get_by_label("List", exact=True).fill("next")
    expect(region(page, "Preview").locator("h3")).to_have_text(["Up next"])
    publish(page, 2)
    assert site.get("/v1/scenarios/autoplay") == {
        "rows": [{"kind": "list", "title": "Up next", "list": "next"}]
    }


def test_an_editor_is_told_of_anothers_change_and_can_roll_back(site, page, edit):
    written = {
        "filter": {"tags": "baking", "attributes": {"age": {"max": 12, "none": [7]}}},
        "boosts": [{"filter": {"live": ["live"]}, "factor": 2, "from": 1_900_000_000}],
        "caps": [{"per": "series", "max": 2}, {"filter": {"duration_s": {"min": 60}}, "max": 1}],
        "rewatch": False,
    }
    site.client.put("/v1/scenarios/shared", json=written)
    edit("scenarios/shared")
    page.get_by_label("Diversity").fill("0.5")
    publish(page, 2)
    assert site.get("/v1/scenarios/shared") == written | {"diversity": 0.5}

    page.get_by_label("Resume from").fill("0.95")
    press(page, "Publish")
    expect(page.get_by_role("alert").filter(has_text="continue_until")).to_be_visible()
    page.get_by_label("Resume from").fill("0.2")
    site.client.put("/v1/scenarios/shared?note=Bo", json={"rewatch": True})
    press(page, "Publish")
    expect(page.get_by_text("Their note: “Bo”")).to_be_visible()
    assert site.get("/v1/scenarios/shared") == {"rewatch": True}
    press(page, "Publish mine over theirs")
    expect(page.get_by_text("Version 4 is published")).to_be_visible()

    press(region(page, "Versions").get_by_role("row", name="Version 1"), "Roll back to this")
    expect(page.get_by_text("Version 5 is published")).to_be_visible()
    expect(page.get_by_label("Diversity")).to_have_value("")
    assert site.get("/v1/scenarios/shared") == written


def test_an_editor_loads_a_file_sets_up_an_experiment_and_downloads_the_rules(site, page, edit):
    edit("scenarios")
    content = json.dumps({"scenarios": {"loaded": {"diversity": 1}}}).encode()
    page.get_by_label("Load a rules file").set_input_files(
        {"name": "staging.json", "mimeType": "application/json", "buffer": content}
    )
    expect(page.get_by_text("This would change scenarios.loaded")).to_be_visible()
    press(page, "Publish the file")
    expect(page.get_by_role("link", name="loaded")).to_be_visible()

    edit("experiments/wider")
    for _ in range(2):
        press(page, "Add a variant")
    page.get_by_label("Scenario", exact=True).last.select_option(label="loaded")
    page.get_by_label("Share").first.fill("150")
    expect(region(page, "Split of viewers")).to_contain_text("default 75%loaded 25%")
    publish(page, 1)

    edit("scenarios")
    with page.expect_download() as saved:
        press(page, "Download all rules")
    assert json.loads(saved.value.path().read_text())["experiments"]["wider"] == {
        "default": 150,
        "loaded": 50,
    }
    edit("experiments/wider")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.get_by_text("Not published")).to_be_visible()
    assert site.client.get("/v1/experiments/wider").status_code == 404
