import itertools
import os
import signal
import subprocess
from collections import Counter

import psutil
import pytest
from confluent_kafka.admin import AdminClient
from playwright.sync_api import expect

from nextreel.models.schema.events import convert_event
from nextreel.services.demo import audience
from nextreel.services.demo.catalogue import by_subject, own_videos, samples
from nextreel.services.demo.running import demo_settings, run_demo
from nextreel.services.local.roles import environment_for, nextreel_command
from nextreel.streams.config.settings import Settings
from nextreel.streams.errors import OperatorError
from tests.support.media import film, write_video
from tests.support.processes import until_gone
from tests.support.system import api_client, eventually


@pytest.fixture(scope="module")
def demo(new_settings, tmp_path_factory):
    """Beside a real installation's settings, and with a picture model that cannot be fetched."""
    settings, folder = new_settings(), tmp_path_factory.mktemp("demo")
    real = f'[topics]\nplayback = "{settings.namespace}-real"\n[lists]\nfilter = {{ tags = ["none"] }}\n'
    (folder / "real.toml").write_text(real)
    environment = environment_for(settings) | {"NEXTREEL_CONFIG": str(folder / "real.toml")}
    environment |= {"HF_HOME": str(folder), "HF_HUB_CACHE": str(folder), "HF_HUB_OFFLINE": "1"}
    command = [*nextreel_command(), "demo"]
    with psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "is ready" in process.stdout.readline()
            yield process, settings
        finally:
            if process.poll() is None:
                process.terminate()


def test_the_demo_shows_everything_keeps_to_itself_and_stops_cleanly(demo, page, kafka):
    process, settings = demo
    url = f"http://127.0.0.1:{settings.port}"
    page.goto(url)
    expect(page.locator("#viewer")).to_contain_text("Adasimulated")
    for row in ("Continue watching", "For you", "Trending now"):
        expect(page.get_by_role("region", name=row)).to_be_visible()
    expect(page.get_by_role("region", name="Continue watching")).to_contain_text(
        "Deep FieldS1 E2 · Island Universes"
    )
    # In one look, because the page deals its cards again every so often.
    widths = "cards => cards.map(card => card.querySelector(`img[src$='/poster']`)?.naturalWidth)"
    eventually(lambda: len(seen := page.locator(".card").evaluate_all(widths)) >= 20 and set(seen) == {960})
    page.get_by_role("link", name="Play").click()
    expect(page.locator(".reports")).to_contain_text("progress")

    page.get_by_role("link", name="Console").click()
    expect(page.get_by_label("Status")).to_contain_text("for trending")
    expect(page.get_by_role("region", name="Map of cohorts").locator("circle").nth(100)).to_be_attached()
    expect(page.get_by_role("region", name="Dead letters")).to_contain_text("simulated-faulty-player")
    page.goto("about:blank")
    with api_client(url) as client:
        status = client.get("/v1/status").json()
        assert status["analyses_pending"] == status["videos"] - len(samples().shows) >= 30
        sent = client.get("/v1/traffic").json()["playback_records"]
        eventually(lambda: client.get("/v1/traffic").json()["playback_records"] > sent + 1)

    topics = AdminClient({"bootstrap.servers": kafka.address}).list_topics().topics
    own = {topic.partition(".")[0] for topic in topics if topic.startswith(settings.namespace)}
    assert own == {f"{settings.namespace}-demo"}
    assert os.listdir(settings.data_dir) == ["demo"]
    family = process.children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    until_gone(family)


def test_a_folder_of_ones_own_gets_titles_posters_and_a_place_of_its_own(tmp_path):
    (folder := tmp_path / "films" / "cats").mkdir(parents=True)
    write_video(folder / "first_steps.mp4", film(12))
    (folder.parent / "dog2.mp4").write_text("no video")
    subjects = by_subject(own_videos(folder.parent, tmp_path))
    assert {
        name: [(video["title"], "attributes" in video) for video in videos]
        for name, videos in subjects.items()
    } == {
        "cats": [("First steps", True)],
        "dog": [("Dog2", False)],
    }
    settings = Settings(data_dir=tmp_path, redis_url="redis://127.0.0.1")
    own, samples = demo_settings(settings, folder), demo_settings(settings, None)
    assert len({own.namespace, samples.namespace, settings.namespace}) == 3
    assert len({own.data_dir, samples.data_dir, settings.data_dir}) == 3
    with pytest.raises(OperatorError, match="not a folder with video files"):
        run_demo(settings, tmp_path / "missing")


@pytest.mark.parametrize("count", [1, 2, 40])
def test_simulated_viewers_send_only_good_records_whatever_the_catalogue(count):
    lengths = itertools.cycle([{}, {"duration_s": 0.5}, {"duration_s": 12}, {"duration_s": 7200}])
    subjects = by_subject((f"s{n % 4}", {"video_id": f"v{n}"} | next(lengths)) for n in range(count))
    people = audience.crowd(subjects)
    heartbeats = itertools.islice(audience.live(people, 6, 1.8e9), 500)
    reports = list(itertools.chain.from_iterable(heartbeats))
    for record in [*audience.past(people, subjects, 1.8e9), *reports]:
        assert convert_event(record, 1.8e9).user_id.startswith("simulated-")
    kinds = Counter(report["type"] for report in reports)
    assert 0 <= kinds["start"] - kinds["end"] - kinds["pause"] <= 6 < kinds["start"]
    assert {report["user_id"] for report in reports}.isdisjoint(audience.FEATURED)
