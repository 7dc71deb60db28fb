"""What is refused past the capacity, and what is dropped. benchmarks/overload.py has the times."""

import asyncio
import contextlib
import itertools
import json
import socket
from collections import Counter
from types import SimpleNamespace

import pytest
from aiohttp import web

from nextreel.models.lists import Feed
from nextreel.models.lists.scenarios import Scenarios
from nextreel.services.api.http import Refused, connections, request
from nextreel.services.api.http.access import Access, Caller
from nextreel.services.api.http.admission import MAX_WAITING, RUNNING_COST, Admission
from nextreel.services.api.http.early_refusal import EarlyRefusal
from nextreel.services.api.http.middleware import middleware
from nextreel.services.api.http.route import Route
from nextreel.services.api.routes.lists import home_page
from nextreel.services.api.serving import cursors
from nextreel.services.api.serving.lists import ListQuery
from nextreel.streams import problems
from nextreel.streams.config.settings import Settings
from nextreel.streams.state.viewer_store import Found
from tests.support.api import path


def get(url, *headers):
    return "\r\n".join([f"GET {url} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def post(length, sent):
    return b"POST /v1/body HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (
        length,
        b"x" * sent,
    )


async def read_response(reader):
    head = (await reader.readuntil(b"\r\n\r\n")).decode()
    body = await reader.readexactly(int(head.partition("Content-Length: ")[2].split()[0]))
    return SimpleNamespace(status=int(head[9:12]), head=head, body=body)


async def until(check):
    async with asyncio.timeout(60):
        while not check():
            await asyncio.sleep(0.005)


@contextlib.asynccontextmanager
async def serving():
    """The real server, with lookups that do not end before `go` is set."""
    api = SimpleNamespace(access=Access(Settings()), admission=Admission(), require_ready=lambda: None)
    go, stop, writers = asyncio.Event(), asyncio.Event(), []

    async def held(*_):
        return await go.wait()

    async def prompt(*_):
        return "x" * 2**25

    async def empty(*_):
        return None

    routes = [
        Route("GET", "/v1/list", cost=lambda *_: 1)(held),
        Route("GET", "/v1/other", cost=lambda *_: 1)(held),
        Route("GET", "/v1/large")(prompt),
        Route("POST", "/v1/body", body=bytes)(empty),
        Route("GET", "/healthz", probe=True)(empty),
    ]
    app = web.Application(middlewares=[middleware(keyed=False)])
    app.add_routes(route.bind(api) for route in routes)
    server, listener = (
        connections.Connections(api.admission),
        socket.create_server(("127.0.0.1", 0), backlog=1024),
    )
    running = asyncio.create_task(server.serve(app, listener, stop))

    async def send(data):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        writers.append(writer)
        writer.write(data)
        return reader

    try:
        yield SimpleNamespace(send=send, go=go, admission=api.admission, open=server.open, writers=writers)
    finally:
        go.set()
        for writer in writers:
            writer.transport.abort()
        stop.set()
        await running


async def queue_up(admission, calls):
    """Fills the running slots, queues the calls, and then lets them run. Returns those served, in order."""
    served = []

    async def call(client, cost):
        with contextlib.suppress(Refused):
            await admission.enter(client, cost)
            served.append(client)
            admission.leave(cost)

    await admission.enter("first", RUNNING_COST)
    tasks = [asyncio.create_task(call(*each)) for each in calls]
    await asyncio.sleep(0)
    admission.leave(RUNNING_COST)
    await asyncio.gather(*tasks)
    return served


def test_a_pool_of_connections_is_never_refused_and_others_go_ahead_of_its_dear_calls():
    calls = [("dear", 50)] * 50 + [("greedy", 1)] * 50 + [("modest", 1)]
    served = asyncio.run(queue_up(Admission(), calls))
    assert len(served) == 101 and served.index("modest") == 1 and served.index("dear") >= 50


def test_past_the_capacity_the_dearest_and_greediest_calls_are_refused_first():
    calls = [("dear", 50)] * 10 + [("greedy", 1)] * 2 * MAX_WAITING + [(f"modest{n}", 1) for n in range(3)]
    served = Counter(asyncio.run(queue_up(Admission(), calls)))
    assert served["dear"] == 0 and 0 < served["greedy"] <= RUNNING_COST
    assert served["modest0"] == served["modest1"] == served["modest2"] == 1


def test_refusals_are_prompt_until_clients_ask_again_at_once(monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 100.0)
    admission = Admission()
    delays = [admission.refusal_delay_s(1 / 30) for _ in range(10_000)]
    assert not any(delays[:1500]) and delays == sorted(delays) and delays[-1] == 1


def test_an_overloaded_server_refuses_the_excess_answers_probes_and_says_so(monkeypatch):
    monkeypatch.setattr("nextreel.services.api.http.admission._OVERLOAD_LASTS_S", 60)
    monkeypatch.setattr("nextreel.services.api.http.admission._REPORT_EVERY_S", 0.05)

    def overload_is_named():
        return "api_overloaded" in [problem.kind for problem in problems.current()]

    async def run():
        async with serving() as server:
            reporting = asyncio.create_task(server.admission.report_overload())
            named = asyncio.create_task(until(overload_is_named))
            reading = [
                asyncio.create_task(read_response(await server.send(get("/v1/list")))) for _ in range(300)
            ]
            await until(lambda: sum(task.done() for task in reading) >= 300 - 2 * RUNNING_COST)
            for refusal in [task.result() for task in reading if task.done()]:
                assert (
                    refusal.status == 503
                    and "Retry-After: 1\r" in refusal.head
                    and b"capacity" in refusal.body
                )
            assert (await read_response(await server.send(get("/healthz")))).status == 200
            await named
            server.go.set()
            assert sum(each.status == 200 for each in await asyncio.gather(*reading)) >= RUNNING_COST
            await until(lambda: not overload_is_named())
            reporting.cancel()

    asyncio.run(run())


def test_a_request_is_refused_unparsed_unless_that_could_overtake_another_response(monkeypatch):
    monkeypatch.setattr("nextreel.services.api.http.admission._OVERLOAD_LASTS_S", 60)
    monkeypatch.setattr(Admission, "room", 1)

    async def run():
        async with serving() as server:
            server.admission.count_refusal()
            await server.send(get("/v1/list"))
            plain = await server.send(get("/healthz"))
            pipelining = await server.send(get("/healthz") * 2)
            for reader in (plain, pipelining, pipelining):
                await read_response(reader)
            server.writers[-1].write(get("/v1/list"))
            server.writers[-2].write(get("/v1/list"))
            refusal = await read_response(plain)
            assert refusal.status == 503 and "Retry-After: 1\r" in refusal.head
            assert json.loads(refusal.body)["status_code"] == 503
            server.go.set()
            assert (await read_response(pipelining)).status == 200
            server.writers[-2].write(get("/v1/list"))
            assert (await read_response(plain)).status == 200

    asyncio.run(run())


def test_only_a_kind_that_has_its_share_is_refused_unparsed():
    early = EarlyRefusal(Admission())

    def kind(url, key="key", *headers):
        return early.kind_of(get(url, f"Authorization: Bearer {key}", *headers))

    flood = kind("/v1/users/a/home?k=10")
    assert flood == kind("/v1/users/b/home?tag=x&k=20") and kind("/v1/new", "eyJa") == kind("/v1/new", "eyJb")
    assert sum(early.let_in(flood) for _ in range(100)) == RUNNING_COST
    for other in (
        kind("/v1/users/a/home?k=1000"),
        kind("/v1/users/a/home?k=10", "another"),
        kind("/v1/status"),
    ):
        assert early.let_in(other)
    for header in ("Content-Length: 5", "Transfer-Encoding: chunked", "Connection: close"):
        assert kind("/v1/new", "key", header) is None
    assert kind("/healthz") is kind("/readyz") is kind("/metrics") is None


def test_stalled_connections_are_dropped_and_an_idle_one_is_not(monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_S", 1)

    async def run():
        async with serving() as server:
            idle = await server.send(get("/healthz"))
            await read_response(idle)
            for data in (b"", b"GET /healthz HTTP/1.1\r\nX-Half", get("/v1/large")):  # the last is never read
                await server.send(data)
            half_post = await read_response(await server.send(post(1000, 500)))
            assert half_post.status == 408 and "Connection: close" in half_post.head
            server.writers[-1].close()
            await until(lambda: len(server.open) == 1)
            server.writers[0].write(get("/healthz"))
            assert (await read_response(idle)).status == 200

    asyncio.run(run())


def test_half_sent_heads_and_bodies_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_S", 600)
    monkeypatch.setattr(connections, "MAX_LARGE_HEADS", 3)
    monkeypatch.setattr(request, "MAX_HELD_BYTES", 500_000)

    async def run():
        async with serving() as server:
            for _ in range(10):
                await server.send(b"GET /healthz HTTP/1.1\r\nX-Padding: " + b"x" * 20_000)
            await read_response(await server.send(get("/healthz")))
            await until(lambda: len(server.open) == 3 + 1)

            posts = [await server.send(post(400_000, 300_000)) for _ in range(2)]
            reading = [asyncio.create_task(read_response(reader)) for reader in posts]
            refused, waiting = await asyncio.wait(reading, return_when=asyncio.FIRST_COMPLETED)
            assert refused.pop().result().status == 503
            assert (await read_response(await server.send(post(1000, 1000)))).status == 200
            waiting.pop().cancel()

    asyncio.run(run())


def test_paging_adds_a_bounded_amount_to_redis_and_then_uses_long_cursors():
    stored = {}

    async def keep(entries, ttl_s):
        stored.update({(user, name): value for user, name, value in entries})

    async def run():
        store = cursors.CursorStore(SimpleNamespace(viewers=SimpleNamespace(keep=keep)))
        for n in range(1000):
            feed = Feed(served=n.to_bytes(8) * 1000)
            last = await store.cursor(feed, Found(f"stranger{n}", None, b"", None), None)
        assert cursors.FeedCursor.read(last).whole(None) == feed
        assert sum(map(len, stored.values())) <= cursors.STRANGERS_QUOTA_BYTES
        assert len(await store.cursor(feed, Found("known", None, b"", b"state"), None)) < 200

    asyncio.run(run())


def test_a_home_page_is_charged_by_its_rows():
    pages = {
        "short": [{"kind": "trending"}],
        "long": [{"kind": "for_you", "filter": {"tags": f"tag{n}"}} for n in range(40)],
        "repeated": [{"kind": "tag", "count": 5}, {"kind": "because_you_watched", "count": 5}] * 2,
    }
    tables = {name: {"rows": rows} for name, rows in pages.items()}
    scenarios = Scenarios({}, tables, {"split": {"short": 9, "long": 1}})
    api = SimpleNamespace(lists=SimpleNamespace(scenarios=scenarios))

    def cost(of_token=None, **query):
        asked = SimpleNamespace(caller=Caller(scenario=of_token), query=ListQuery(**query))
        return home_page.cost(api, asked)

    assert cost() == 5
    assert [cost(scenario=name) for name in (*pages, "split", "unknown")] == [1, 40, 10, 40, 1]
    assert (cost(of_token="long"), cost(scenario="long", k=100)) == (40, 80)


@pytest.mark.parametrize("greed", ["dear lists", "plays"])
def test_a_greedy_token_is_refused_after_few_calls_and_nobody_else_is(shelf, greed):
    token, plays = shelf.token(), [{"user_id": shelf.user, "video_id": "v", "type": "impression"}] * 200

    def call(headers):
        if greed == "plays":
            return shelf.client.post("/v1/events", json=plays, headers=headers)
        url = path("users", shelf.user, "home")
        return shelf.client.get(url, params={"k": 1000, "details": True, "tag": shelf.tag}, headers=headers)

    # A budget's period may end among them, and then there are two budgets to spend.
    refusal = next(answer for answer in map(call, itertools.repeat(token, 45)) if not answer.is_success)
    assert refusal.status_code == 429 and 1 <= int(refusal.headers["Retry-After"]) <= 10
    assert "Retry-After" in refusal.headers["Access-Control-Expose-Headers"]
    assert call({}).is_success and shelf.client.get("/v1/new", headers=shelf.token(user_id="calm")).is_success
