"""The manual's examples, run as they are printed, and the guards of a server that has no key."""

import csv
import json
import re
import subprocess
import tomllib
from pathlib import Path

import pytest

from nextreel.services.local.roles import environment_for, nextreel_command
from tests.support.api import find_json, metric
from tests.support.system import System, eventually

DOCS = Path(__file__).parents[3] / "docs"


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)
    return [(language, text) for language, text in found if language in languages]


@pytest.fixture(scope="module")
def keyless(new_settings):
    tables = tomllib.loads("".join(text for _, text in blocks("lists.md", "toml")))
    with System(new_settings(**tables), roles=("api", "processor")) as system:
        yield system


def run(system, script, folder):
    """What the script's last command printed. Any refusal fails it."""
    prelude = (
        'set -e; curl() { command curl -sS --noproxy "*" --fail-with-body -w "\\n" "$@"; }\n'
        f'nextreel() {{ command {" ".join(nextreel_command())} "$@"; }}\n'
    )
    script = prelude + script.replace("localhost:8000", f"localhost:{system.settings.port}")
    done = subprocess.run(
        ["bash", "-c", script],
        env=environment_for(system.settings),
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, script + done.stdout + done.stderr
    system.wait_until_caught_up()
    return done.stdout.strip().rpartition("\n")[2]


def cut_to(shown, answer):
    """The answer, less the fields that the manual leaves out."""
    if isinstance(shown, dict):
        return {name: cut_to(shown[name], value) for name, value in answer.items() if name in shown}
    if isinstance(shown, list) and len(shown) == len(answer):
        return list(map(cut_to, shown, answer))
    return answer


@pytest.mark.parametrize("page", ["lists.md", "api.md", "editors.md", "recipes.md"])
def test_the_examples_answer_as_printed(keyless, page, tmp_path):
    compared, printed = 0, ""
    for language, text in blocks(page, "sh", "json"):
        if language == "sh":
            printed = run(keyless, text, tmp_path)
        else:
            assert cut_to(json.loads(text), json.loads(printed)) == json.loads(text)
            compared += 1
    assert compared >= 5
    if page == "lists.md":
        with (tmp_path / "campaign.csv").open(encoding="utf-8-sig") as file:
            rows = sorted((row["user_id"], row["title"]) for row in csv.DictReader(file))
        assert rows == [("ann", "Otters"), ("ann", "Tides")]


def test_the_token_example(keyed, tmp_path):
    [(_, script)] = blocks("api.md", "bash")
    assert json.loads(run(keyed, script, tmp_path))["personal"] is False


def test_the_python_example():
    [(_, program)] = blocks("lists.md", "python")
    exec(program, {})


def test_the_manual_names_every_route(keyless):
    manual = "".join((DOCS / page).read_text() for page in ("api.md", "lists.md", "web.md", "editors.md"))
    for url in keyless.get("/openapi.json")["paths"]:
        last_word = [part for part in url.split("/") if not part.startswith("{")][-1]
        assert re.search(f"[/`]{last_word}", manual), url


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:8000"}, 200),
    ],
)
def test_with_no_key_no_other_sites_page_reads_or_writes(keyless, headers, status):
    before = metric(keyless, "nextreel_http_records")
    event = {"user_id": "visitor", "video_id": "none", "type": "impression"}
    read = keyless.client.get("/v1/trending", headers=headers)
    keyless.client.post("/v1/events", json=event, headers=headers)
    assert read.status_code == status and "access-control-allow-origin" not in read.headers
    assert metric(keyless, "nextreel_http_records") - before == (status == 200)


def test_a_stop_is_clean_and_loses_nothing_that_was_served(keyless):
    api = keyless.roles["api"]
    list_id = keyless.get("/v1/trending")["id"]
    api.child.ask_to_stop()
    assert eventually(lambda: api.child.exit_status is not None) and api.child.exit_status == 0
    api.kill()
    api.start()
    assert find_json(keyless.settings, "served", list_id.encode())["list"] == "trending"
    assert "Traceback" not in api.log.read_text()


def test_a_busy_port_or_a_wrong_scenario_is_named(keyless):
    assert "cannot listen" in keyless.command("run", "api").stderr
    done = keyless.command("export", keyless.settings.data_dir / "all.jsonl", "--scenario", "kidz")
    assert done.returncode and "kidz" in done.stderr and not list(keyless.settings.data_dir.glob("all.*"))
