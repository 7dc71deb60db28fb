"""The console's own pages: the overview, viewers and videos."""

import re

from playwright.sync_api import expect

from nextreel.models.sources.registry import registered_sources
from tests.support.pages import adding, in_firefox_when_long, region
from tests.support.system import eventually

pytestmark = in_firefox_when_long


def look_up(page, text):
    page.get_by_role("link", name="Viewers").click()
    page.get_by_label("Viewer’s id").fill(text)
    page.keyboard.press("Enter")


def test_the_console_explains_the_system_a_video_and_a_list(site, page, visit):
    site.produce("playback", [b'{"user_id": "u", "video_id": "v", "type": "seek", "position_s": -4}'])
    site.wait_until_caught_up()
    visit("console")
    expect(region(page, "Dead letters").get_by_role("row").nth(1)).to_contain_text("$.position_s")
    expect(region(page, "Map of tags").locator("text", has_text="boats")).to_be_visible()
    expect(page.get_by_label("Status")).to_contain_text(re.compile(r"Events a second\d"))

    page.goto(f"{site.url}/#/console/videos/harbour")
    expect(region(page, "Shots")).to_contain_text("2 shots, cut at 10.0 s")
    expect(region(page, "Visual features").get_by_role("row")).to_have_count(11)
    expect(region(page, "Neighbours")).to_contain_text("Gulls")

    page.get_by_role("link", name="Viewers").click()
    page.get_by_label("Viewer’s id").fill("baker-3")
    page.keyboard.press("Enter")
    expect(region(page, "History").get_by_role("row")).to_have_count(5)
    expect(page.locator("summary").first.locator(".up").first).to_contain_text("+")
    page.locator("summary").first.press("Enter")
    signals = site.get("/v1/users/baker-3/signals")["signals"]
    expect(page.locator("details[open] dt")).to_have_count(len(signals))


def test_the_console_pages_through_records_that_were_refused_over_http(site, page, visit):
    records = [{"user_id": f"refused-{n:02}", "video_id": "v", "watched": -1} for n in range(25)]
    assert site.client.post("/v1/events", json=records).status_code == 400
    visit("console")
    letters = region(page, "Dead letters")
    newest = letters.get_by_role("row").nth(1)
    expect(newest).to_contain_text(re.compile("watched.*over HTTP.*refused-24"))
    letters.get_by_role("button", name="Older").click()
    expect(newest).to_contain_text("refused-04")
    letters.get_by_role("button", name="Newer").click()
    expect(newest).to_contain_text("refused-24")


def test_a_dead_letter_names_the_attribute_that_is_wrong(site, page, visit):
    record = {"video_id": "odd", "attributes": {"age": 6, "crew": {"director": ["Ana"]}}}
    assert site.client.post("/v1/videos", json=record).status_code == 400
    visit("console")
    expect(region(page, "Dead letters").locator(".fault").first).to_contain_text("crew")


def test_the_search_finds_titles_as_people_type_them_and_back_returns_to_it(site, page, visit):
    typed = {
        "The Matrix": "Matrix, The (1999)",
        "Toy Story 1995": "Toy Story (1995)",
        "star wars empire": "Star Wars: Episode V - The Empire Strikes Back (1980)",
        "leon": "Léon: The Professional (1994)",
        "Up": "Up (2009)",
    }
    titles = [*(f"Growing Up, Part {n}" for n in range(30)), "Toy Story 2 (1999)", *typed.values()]
    with adding(site, [{"video_id": f"film-{n}", "title": title} for n, title in enumerate(titles)]):
        visit("console/videos")
        box, first = page.get_by_label("Id, title or tag"), page.locator(".card .title").first
        for text, title in typed.items():
            box.fill(text)
            expect(first).to_have_text(title)
        page.get_by_role("button", name="Next").click()
        expect(first).to_contain_text("Growing Up")
        title = first.text_content()
        first.click()
        expect(region(page, "Tags and metadata")).to_be_visible()
        page.go_back()
        expect(box).to_have_value("Up")
        expect(first).to_have_text(title)
        page.get_by_role("button", name="Previous").click()
        expect(first).to_have_text("Up (2009)")


def test_a_history_says_how_long_it_is_and_gives_time_where_the_length_is_unknown(
    site, archive, page, visit, name
):
    site.post("/v1/events", [{"user_id": name, "video_id": each, "watched": 1} for each in archive])
    start = site.get("/v1/traffic")["time"] - 3600
    report = {"user_id": name, "video_id": "bread-1", "type": "progress"}
    site.post(
        "/v1/events", [report | {"position_s": s, "timestamp": start + s + 1} for s in range(0, 3601, 30)]
    )
    site.wait_until_caught_up()
    visit(f"console/viewers/{name}")
    history = region(page, "History")
    expect(history.get_by_role("row", name="Bread 1")).to_contain_text("1:00:00")
    for shown in ("1 to 50 of 120", "51 to 100 of 120"):
        expect(history).to_contain_text(shown)
        history.get_by_role("link", name="Older").click()
    expect(history.get_by_role("row")).to_have_count(1 + 20)


def test_the_ranking_moves_while_an_item_is_open_and_its_videos_are_links(site, page, visit, name):
    site.post("/v1/events", {"user_id": name, "video_id": "bread-2", "watched": 1})
    site.wait_until_caught_up()
    visit(f"console/viewers/{name}")
    links = page.locator(".ranking summary a")
    first, second = (links.nth(at).get_attribute("href") for at in (0, 1))
    page.locator("summary").nth(1).press("Enter")
    site.post("/v1/events", {"user_id": name, "video_id": first.rpartition("/")[2], "watched": 1})
    expect(page.locator(f".ranking a[href='{first}']")).to_have_count(0)
    opened = page.locator("details[open] summary")
    expect(opened).to_be_focused()
    expect(opened.locator("a")).to_have_attribute("href", second)
    opened.locator("a").click()
    expect(region(page, "Tags and metadata")).to_contain_text(second.rpartition("/")[2])


def test_every_built_in_signal_is_explained(page, visit):
    names = [name for source in registered_sources() for name in source.features]
    visit("console/viewers/baker-1")
    page.locator("summary").first.press("Enter")
    expect(page.locator("details[open] dt", has_text="begun_100Its")).to_contain_text("has had 100 more")
    unexplained = """async (names) => {
        const { explanation } = await import("/static/console/signals.js");
        return names.filter(name => !explanation(name));
    }"""
    assert page.evaluate(unexplained, names) == [], "Describe each in static/console/signals.js."


def test_an_id_is_shown_as_unknown_merged_or_itself_whatever_it_is(site, page, visit, name):
    plays = [{"user_id": ".", "video_id": ".."}, {"user_id": "..", "video_id": "gulls"}]
    plays.append({"user_id": name, "anonymous_id": f"{name}-tv", "video_id": "harbour"})
    with adding(site, [{"video_id": "..", "title": "Two dots"}]):
        site.post("/v1/events", [play | {"watched": 1} for play in plays])
        site.wait_until_caught_up()
        visit("console")
        look_up(page, "bakr-3")
        expect(page.locator("main")).to_contain_text("There is no viewer “bakr-3”")
        expect(region(page, "History")).to_be_hidden()
        look_up(page, f"{name}-tv ")
        expect(page.locator(".notices")).to_contain_text(f"merged into the account {name},")
        for user_id, title in (("..", "Gulls"), (".", "Two dots")):
            look_up(page, user_id)
            expect(region(page, "History")).to_contain_text(title)
        expect(page.locator(".notices")).to_be_hidden()
        region(page, "History").get_by_role("link", name="Two dots").click()
        expect(page.get_by_role("heading", name="Two dots")).to_be_visible()


def test_a_video_that_no_list_offers_says_why(site, page, visit):
    videos = [
        {"video_id": "lapsed", "title": "Vault lapsed", "available_until": "2020-01-01T00:00:00Z"},
        {"video_id": "early", "title": "Vault early", "available_from": "2099-01-01T00:00:00Z"},
        {"video_id": "pulled", "title": "Vault pulled"},
    ]
    with adding(site, videos):
        site.client.patch("/v1/videos/pulled", json={"hidden": True}).raise_for_status()
        eventually(lambda: site.get("/v1/videos/pulled")["hidden"])
        visit("console/videos?q=vault")
        for title, state, why in (
            ("lapsed", "Expired", "It has expired"),
            ("early", "Not yet available", "not available yet"),
            ("pulled", "Hidden", "It is hidden"),
        ):
            card = page.locator(".card", has_text=title)
            expect(card.locator(".state")).to_have_text(state)
            card.click()
            expect(page.locator(".notices")).to_contain_text(why)
            page.go_back()
