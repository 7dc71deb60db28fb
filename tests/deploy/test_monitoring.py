"""The alerts and the dashboard, on a real Prometheus that scrapes a running system.

When each alert fires is in alerts_test.yaml, which .ci/run gives to promtool.
"""

import json
import re
import time
from typing import get_args

import httpx
import pytest
import yaml

from nextreel.services.local.ports import accepts_connections, free_port
from nextreel.streams.problems import ProblemKind
from tests.support.kubernetes import CHART, DEPLOY, Program
from tests.support.system import eventually

ALERTS = CHART / "files/alerts.yaml"
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
PANELS = json.loads((CHART / "files/dashboard.json").read_text())["panels"]


@pytest.fixture(scope="module")
def prometheus(system, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("prometheus"), free_port()
    targets = [
        {"targets": [role.url.removeprefix("http://")], "labels": {"role": name}}
        for name, role in system.roles.items()
    ]
    config = {
        "global": {"scrape_interval": "200ms"},
        "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "nextreel", "static_configs": targets}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:

        def ready():
            return accepts_connections(port) and client.get("/-/ready").is_success

        with Program("prometheus", [f"--web.listen-address=127.0.0.1:{port}"], folder, ready):
            yield (
                lambda path, **query: (
                    client.get(f"/api/v1/{path}", params=query).raise_for_status().json()["data"]
                )
            )


def test_every_panel_shows_something(system, prometheus):
    system.post("/v1/videos", [{"video_id": "monitored"}, {"video_id": "monitored before"}])
    # Only a play that follows another counts towards the hit rate.
    earlier = {"video_id": "monitored before", "watched": 1, "timestamp": time.time() - 60}
    system.post("/v1/events", {"user_id": "monitored", **earlier})
    system.wait_until_caught_up()
    offered = system.get("/v1/users/monitored/recommendations")["id"]
    play = {"user_id": "monitored", "video_id": "monitored", "watched": 1, "recommendation_id": offered}
    system.post("/v1/events", play)
    system.client.post("/v1/events", json={"user_id": "monitored"})
    system.produce("playback", [b"not JSON"])
    system.wait_until_caught_up()

    def empty_panels():
        def shows(target):
            query = target["expr"].replace("$namespace", ".*").replace("$__rate_interval", "1m")
            return prometheus("query", query=query)["result"]

        return [panel["title"] for panel in PANELS if not all(map(shows, panel["targets"]))]

    eventually(lambda: not empty_panels(), empty_panels)


def test_the_alerts_load_and_every_metric_that_is_named_anywhere_exists(system, prometheus):
    (group,) = prometheus("rules")["groups"]
    assert len(group["rules"]) == len(RULES)
    files = [DEPLOY.parent / "README.md", *DEPLOY.parent.glob("docs/*.md"), *CHART.glob("*/*")]
    named = {name for file in files for name in re.findall(r"\bnextreel_[a-z_]+", file.read_text())}
    families = {re.sub(r"_(bucket|count)$", "", name) for name in named - {"nextreel_client"}}  # a package
    assert {"nextreel_lag", "nextreel_list_plays_total"} <= families
    # From the roles themselves, because Prometheus knows a counter with labels only once it has counted.
    served = "".join(httpx.get(f"{role.url}/metrics", trust_env=False).text for role in system.roles.values())
    assert families - set(re.findall(r"^# TYPE (\w+)", served, re.MULTILINE)) == set()
    eventually(lambda: len(prometheus("query", query="up == 1")["result"]) == 4)


def test_the_manual_lists_each_kind_of_problem():
    section = (DEPLOY.parent / "docs/monitoring.md").read_text().split("## Problems")[1].split("\n## ")[0]
    assert set(get_args(ProblemKind)) == set(re.findall(r"^\| `([a-z_]+)` \|", section, re.MULTILINE))


def test_the_manual_says_what_to_do_about_each_alert():
    manual = (DEPLOY.parent / "docs/monitoring.md").read_text()
    assert [rule["alert"] for rule in RULES if f"| `{rule['alert']}` |" not in manual] == []
