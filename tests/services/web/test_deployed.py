"""The app as it is deployed: two replicas behind one address, Redis under Sentinel, and files on S3."""

import asyncio
import contextlib
import itertools
import re
import threading

import boto3
import pytest
import redis
from aiohttp import ClientError, ClientSession, web
from playwright.sync_api import expect
from yarl import URL

from nextreel.services.local.ports import free_port
from nextreel.services.local.redis import Redis
from tests.support.api import ADMIN_KEY
from tests.support.media import film, write_hls, write_video
from tests.support.pages import in_firefox_too, region, sign_in
from tests.support.servers import Sentinel
from tests.support.storage import s3_bucket
from tests.support.system import System, eventually

pytestmark = [pytest.mark.long, in_firefox_too]


@contextlib.contextmanager
def load_balancer(ports):
    """Sends each request to the next of these ports that answers."""
    turns, port, loop = itertools.cycle(ports), free_port(), asyncio.new_event_loop()

    async def relay(request):
        body = await request.read()
        async with ClientSession() as session:
            for _ in range(2 * len(ports)):
                url = URL(f"http://127.0.0.1:{next(turns)}{request.raw_path}", encoded=True)
                with contextlib.suppress(ClientError):
                    answer = await session.request(request.method, url, headers=request.headers, data=body)
                    return web.Response(
                        status=answer.status, headers=answer.headers, body=await answer.read()
                    )
        return web.Response(status=502)

    async def serve():
        await (runner := web.ServerRunner(web.Server(relay))).setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        return runner

    runner = loop.run_until_complete(serve())
    (thread := threading.Thread(target=loop.run_forever, daemon=True)).start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


class Deployment:
    def __init__(self, stack, new_settings, folder):
        def server(name, *config, kind=Redis):
            return stack.enter_context(kind(folder / name, config=config))

        self.bucket = stack.enter_context(s3_bucket(stack.enter_context(pytest.MonkeyPatch.context())))
        self.servers = [server("a", "repl-diskless-sync-delay 0")]
        self.servers.append(server("b", f"replicaof 127.0.0.1 {self.servers[0].port}"))
        eventually(lambda: self.info(self.servers[1])["master_link_status"] == "up")
        watch = f"sentinel monitor main 127.0.0.1 {self.servers[0].port} 1"
        sentinel = server("sentinel", watch, "sentinel down-after-milliseconds main 2000", kind=Sentinel)
        eventually(lambda: redis.from_url(sentinel.url).sentinel_slaves("main"))
        settings = new_settings(
            redis_url=f"redis+sentinel://127.0.0.1:{sentinel.port}/main",
            media_roots=[self.bucket],
            upload_folder=f"{self.bucket}/uploads",
            api_key=ADMIN_KEY,
        )
        self.system = stack.enter_context(System(settings))
        self.second = stack.enter_context(System(settings.model_copy(update={"port": free_port()}), ["api"]))
        self.url = stack.enter_context(load_balancer([settings.port, self.second.settings.port]))

    def info(self, server):
        return redis.from_url(server.url).info()

    def files(self):
        listing = boto3.Session().client("s3").list_objects_v2(Bucket="shared", Prefix="recommender/uploads")
        return [each["Key"] for each in listing.get("Contents", [])]

    def wait_for_both(self):
        for system in (self.system, self.second):
            system.wait_until_caught_up()


@pytest.fixture(scope="module")
def deployed(new_settings, tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Deployment(stack, new_settings, tmp_path_factory.mktemp("redis"))


@pytest.fixture
def visit(deployed, page):
    sign_in(page)
    return lambda address: page.goto(f"{deployed.url}/#/{address}")


def test_an_upload_goes_to_s3_plays_from_either_replica_and_a_bad_one_is_removed(
    deployed, page, visit, tmp_path
):
    good, torn = write_video(tmp_path / "good.mp4", film(24, 24)), tmp_path / "torn.mkv"
    whole = write_video(torn, film(48, 48)).read_bytes()
    torn.write_bytes(whole[: len(whole) * 3 // 4])
    visit("")
    page.locator("input[type=file]").set_input_files([good, torn])
    expect(region(page, "Uploads")).to_contain_text(re.compile("Analysed: 2 shots.*it is cut short"))
    eventually(lambda: len(deployed.files()) == 1)
    region(page, "Uploads").locator(".card").click()
    expect(page.locator(".reports")).to_contain_text("end 0:02")
    deployed.second.client.delete(f"/v1/videos/{page.url.rpartition('/')[2]}").raise_for_status()
    eventually(lambda: not deployed.files())


def test_a_stream_on_s3_plays_though_the_replicas_take_turns(deployed, page, visit, tmp_path):
    for file in write_hls(tmp_path / "hls" / "index.m3u8", film(72)).parent.iterdir():
        boto3.Session().client("s3").upload_file(file, "shared", f"recommender/a stream/{file.name}")
    deployed.system.post(
        "/v1/videos", {"video_id": "stream", "uri": f"{deployed.bucket}/a stream/index.m3u8"}
    )
    deployed.wait_for_both()
    visit("watch/stream")
    expect(page.locator(".reports")).to_contain_text("end 0:03")


def test_the_console_pages_across_replicas_and_outlasts_the_loss_of_one_and_of_redis(
    deployed, page, visit, name
):
    system = deployed.system
    system.post("/v1/videos", [{"video_id": f"loaf-{n}", "title": f"Loaf {n}"} for n in range(60)])
    system.post("/v1/events", [{"user_id": name, "video_id": f"loaf-{n}", "watched": 1} for n in range(55)])
    deployed.wait_for_both()

    visit("console/videos?q=loaf")
    titles, seen = page.locator(".card .title"), []
    for count in (24, 24, 12):
        if seen:
            page.get_by_role("button", name="Next").click()
            expect(titles.first).not_to_have_text(seen[-24])
        expect(titles).to_have_count(count)
        seen += titles.all_text_contents()
    assert sorted(seen) == sorted(f"Loaf {n}" for n in range(60))

    visit(f"console/viewers/{name}")
    history = region(page, "History")
    history.get_by_role("link", name="Older").click()
    expect(history).to_contain_text("51 to 55 of 55")
    history.get_by_role("link", name="Newest").click()

    (master,) = [server for server in deployed.servers if deployed.info(server)["role"] == "master"]
    deployed.second.roles["api"].kill()
    master.kill()
    expect(page.get_by_role("alert")).to_contain_text("Redis")
    system.post("/v1/events", {"user_id": name, "video_id": "loaf-59", "watched": 1})
    expect(history).to_contain_text("1 to 50 of 56")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.get_by_label("Status")).to_contain_text("Lag0")

    deployed.second.roles["api"].start()
    master.start()
    eventually(lambda: deployed.info(master).get("master_link_status") == "up")
