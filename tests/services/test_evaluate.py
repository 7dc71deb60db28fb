import json
import subprocess
import sys
import tracemalloc
from collections import Counter

import pytest
from playwright.sync_api import sync_playwright
from typer.testing import CliRunner

from nextreel.services.cli import app
from nextreel.services.evaluation.sampling import ViewerSample
from nextreel.services.importing import ReadOptions, Tally
from nextreel.services.importing.list_rows import read_lists
from nextreel.streams.errors import OperatorError
from tests.support.browser import launch
from tests.support.tastes import START, catalogue, genre_of, viewing_log

REPORT = "nextreel-report.html"
HOSTILE = {"drama": "</svg><b id=x>", "comedy": r"$\frac{$ & 喜劇", "sport": "_sport", "nature": "\x01[/red]"}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, records):
    with open(name, "w") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
    return name


def evaluate(events, *options):
    arguments = ["evaluate", "--events", saved("events.jsonl", events), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def play(user_id, video_id, at, **fields):
    return {"user_id": user_id, "video_id": video_id, "timestamp": START + at, **(fields or {"watched": 1})}


def test_the_command_prints_one_object_and_writes_a_report_that_stands_alone(tmp_path):
    videos = [video | {"tags": [HOSTILE[genre_of(video["video_id"])]]} for video in catalogue("embeddings")]
    videos = [video | {"title": f"<img id=x> {video['video_id']}"} for video in videos]
    files = ["--videos", saved("videos.jsonl", videos), "--events"]
    files.append(saved("<i id=x>.jsonl", [*viewing_log(videos, viewers=32, plays=14), {"user_id": "lost"}]))
    done = subprocess.run(
        [sys.executable, "-m", "nextreel.services", "evaluate", *files, "--json"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert len(result["recommenders"]) == 10
    assert result["log"]["refused_rows"] == 1
    assert "1 refused" in done.stderr
    assert result["pictures"]["videos"] == 80

    with sync_playwright() as playwright:
        page = launch(playwright, "chromium").new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((tmp_path / REPORT).as_uri())
        assert (len(requests), complaints) == (1, [])
        assert page.locator("#x, script").count() == 0
        assert page.inner_text("h1") == "nextreel on <i id=x>.jsonl"
        legend = page.text_content("#map-of-viewers")
        assert all(tag.strip("\x01") in legend for tag in HOSTILE.values())
        assert f"{result['recommenders']['nextreel']['ndcg']:.4f}" in page.inner_text("#next-play tr.ours")
        assert page.inner_text("h1 + p") == result["summary"]
        assert result["samples"][0]["lists"]["nextreel"][0]["title"] in page.inner_text("#sample-lists")
        for link in page.locator("nav a:not([href='#sample-lists'])").all()[:-1]:
            assert page.locator(f"{link.get_attribute('href')} svg").first.bounding_box()["height"] > 150


def test_a_log_alone_gives_tables_and_says_what_it_could_not_compare(tmp_path):
    printed = evaluate(viewing_log(catalogue(None), viewers=24))
    assert printed.startswith("On this log, nextreel picks videos that viewers go on to like")
    for words in (
        "Taste:",
        "Next play:",
        "EASE",
        "ALS",
        "NDCG@10",
        "Popularity",
        "Cohort",
        "New viewers",
        "MAE/RMSE",
        "baselines are left out",
    ):
        assert words in " ".join(printed.split())
    assert "no λ to sweep" in (tmp_path / REPORT).read_text()


@pytest.mark.parametrize(
    "events",
    [
        [play("u", "a", 0), play("u", "b", 1)],
        [play("u", "a", 0), play("v", "a", 1, watched=0.1), play("u", "a", 9999)],
        [play(user, video, 10 * user + video, type="start") for user in range(3) for video in range(3)],
        [play(user, video, 10 * user + video, type="like") for user in range(3) for video in range(3)],
    ],
    ids=["two plays", "one video", "only starts", "only likes"],
)
def test_a_tiny_log_gives_a_report_that_says_how_rough_it_is(events, tmp_path):
    result = json.loads(evaluate(events, "--json"))
    assert 1 <= result["log"]["queries"] <= len(events)
    assert result["log"]["every_play_counts"] == (events[0].get("type") == "start")
    assert "every figure is rough" in (tmp_path / REPORT).read_text()


@pytest.mark.parametrize(
    "events, options, cause",
    [
        ([play("u", "a", 0), play("u", "b", 0)], [], "the same time"),
        ([play("u", "a", 0, type="impression")], [], "no play"),
        ([play("u", "a", 0, watched=-1)], [], "no events that can be used"),
        ([play("u", video, video) for video in range(20)], ["--max-events", "10"], "--max-events"),
        ([], ["--videos", "absent.csv"], "absent.csv does not exist"),
        ([], ["--report", "absent/report.html"], "cannot be written"),
        ([], ["--report", "events.jsonl"], "would overwrite"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_with_its_cause(events, options, cause, tmp_path):
    with pytest.raises(OperatorError, match=cause):
        evaluate(events, *options)
    assert not (tmp_path / REPORT).exists()


@pytest.mark.parametrize(
    "text",
    [
        "user_id,video_id,rank\nu,c,10\nu,b,2\n",
        "User ID;Item ID;Score\nu;c;0,25\nu;b;0,5\n",
        "user,item_id\nu,b\nu,c\n",
        "user_id,recommendations\nu,b|c\n",
        '{"user_id": "u", "items": [{"video_id": "b"}, {"video_id": "c"}]}\n',
    ],
)
def test_another_systems_lists_are_read_in_their_usual_layouts(text, tmp_path):
    (path := tmp_path / "lists").write_text(text)
    rows = sorted(read_lists(path, Tally(), ReadOptions()), key=lambda row: row[3])
    assert [row[:2] for row in rows] == [("u", "b"), ("u", "c")]


def test_another_systems_lists_open_the_report_unless_their_ids_are_not_the_logs(tmp_path):
    events = viewing_log(catalogue(None), viewers=24)
    future = [{"user_id": event["user_id"], "video_id": event["video_id"]} for event in events]
    printed = " ".join(evaluate(events, "--lists", saved("lists.jsonl", future)).split())
    assert "worse than the other system." in printed.partition("Taste:")[0]
    assert "they score too high" in printed
    assert "<h2>The other system</h2>" in (tmp_path / REPORT).read_text()
    with pytest.raises(OperatorError, match="No `video_id` is in the catalogue"):
        evaluate(events, "--lists", saved("lists.jsonl", [row | {"video_id": "?"} for row in future]))


def test_a_long_log_is_sampled_and_the_output_says_so():
    printed = evaluate(viewing_log(catalogue(None), viewers=200), "--max-events", "100")
    assert "took 99 of 1,800 events" in printed


def test_a_sample_holds_whole_viewers_in_order_and_in_bounded_memory():
    def log(viewers):
        for at in range(10 * viewers):
            yield play(at % viewers, "v", at)
            yield play("bot", "v", at)

    tracemalloc.start()
    sample = ViewerSample(log(5000), 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
    assert sample.events_in_log == 100_000
    assert list(Counter(record["user_id"] for record in sample).values()) == [10] * 100
    times = [record["timestamp"] for record in sample]
    assert times == sorted(times)
    assert list(ViewerSample(log(50), 1000)) == list(log(50))


def test_the_reading_options_reach_the_reader():
    events = [{"who": "u", "video_id": n, "timestamp": f"0{n}/01/2026", "type": "saw"} for n in (1, 2, 3)]
    options = ["--column", "who=user_id", "--type", "saw=start", "--dates", "day-first", "--json"]
    assert json.loads(evaluate(events, *options))["log"]["refused_rows"] == 0
