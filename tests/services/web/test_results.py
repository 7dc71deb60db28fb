"""The console's page of results."""

import time

import msgspec
from playwright.sync_api import expect

from tests.support.analytics import served
from tests.support.pages import MARKUP, NOTHING_SCROLLS_SIDEWAYS, region

SHARES = {"calm": 0.5, "bold": 0.5}


def test_an_experiment_shows_its_verdict_its_days_and_its_rows(site, visit, page):
    for name, rules in (("scenarios/calm", {}), ("scenarios/bold", {}), ("experiments/pace", SHARES)):
        answer = site.client.put(f"/v1/{name}", json=rules)
        assert answer.is_success, answer.text
    lists, plays = [], []
    for n in range(300):
        scenario, rows = ("calm", "bold", "bold")[n % 3], {"for_you": ["unlisted-1"], MARKUP: ["unlisted-2"]}
        lists.append(
            served(f"l{n}", f"pace-{n}", scenario, time.time() - n % 4 * 86400, "pace", SHARES, **rows)
        )
        # The videos are not in the catalogue, so that these plays change no other test's lists.
        watched = {
            "watched": 0.5 if scenario == "calm" else 1,
            "duration_s": 60,
            "recommendation_id": f"l{n}",
        }
        plays.append({"user_id": f"pace-{n}", "video_id": "unlisted-1"} | watched)
    site.produce("served", map(msgspec.json.encode, lists))
    site.post("/v1/events", plays)

    visit("console/results")
    page.get_by_label("Experiment").select_option("pace")
    verdict = region(page, "Verdict")
    expect(verdict.get_by_role("row").nth(2)).to_contain_text("bold50%20020020060 s+100%")
    expect(verdict).to_contain_text("Viewers watch more under bold than under calm.")
    expect(verdict.get_by_role("alert")).to_contain_text("calm has 33.3% and should have 50.0%")
    expect(verdict.locator(".interval.better")).to_have_count(1)
    expect(page.get_by_role("group", name="Totals")).to_contain_text("4.17 h")
    rows = region(page, "By row").get_by_role("row")
    expect(rows.nth(1)).to_have_text("home › for_you300100%30066.7%4.17 h")
    expect(rows.nth(2)).to_have_text(f"home › {MARKUP}3000%0–0 s")
    expect(page.get_by_role("img", name="Plays by day").locator("circle")).to_have_count(8)

    page.get_by_label("A line for each").select_option("Row")
    expect(region(page, "By day").locator(".key li")).to_have_text([MARKUP, "for_you"])
    expect(page.get_by_label("Experiment")).to_have_value("pace")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate(NOTHING_SCROLLS_SIDEWAYS)


def test_an_unknown_experiment_is_named(visit, page):
    visit("console/results/absent?days=nonsense")
    expect(region(page, "Verdict")).to_contain_text("There is no experiment 'absent'.")
    expect(region(page, "By day")).to_contain_text("No list was served in this period.")
