"""The analyzer role on real Kafka and Redis. Only the model is small, so that many files can be tried."""

import asyncio
import json
import time
from functools import partial

import pytest
from aiokafka import AIOKafkaConsumer
from msgspec.structs import replace

from nextreel.models.catalog import Analysed, Metadata
from nextreel.models.schema.videos import Analysis, convert_video
from nextreel.models.vision.errors import EncoderError
from nextreel.streams import problems
from nextreel.streams.analysis import dispatcher, encoder_runner, leases
from nextreel.streams.analysis.queue import AnalysisQueue
from nextreel.streams.channels.catalog import CatalogFeed, version_now
from nextreel.streams.kafka.topics import ensure_topics
from nextreel.streams.roles import analyzer
from nextreel.streams.runtime.lifecycle import Health
from nextreel.streams.state.previews import PreviewStore
from nextreel.streams.state.redis_client import connect_redis
from tests.support.faulty_decoder import FaultyDecoder
from tests.support.media import PixelEncoder, film, scene, write_sound, write_video
from tests.support.web import WebServer


async def ended(tasks):
    """Cancels them, and again if need be: the clients' `asyncio.wait_for` can swallow a cancellation."""
    while tasks := [task for task in tasks if task.cancel()]:
        await asyncio.wait(tasks, timeout=5)


def problem(kind):
    return next((each.message for each in problems.current() if each.kind == kind), None)


class Bench:
    """A catalogue to upload into, and analyzers as tasks."""

    def __init__(self, settings, feed, tasks):
        self.settings, self.feed, self.catalog, self._tasks = settings, feed, feed.catalog, tasks
        self.previews = PreviewStore(settings)

    def start(self, **changes):
        self._tasks.append(
            asyncio.create_task(analyzer._analyse(self.settings.model_copy(update=changes), Health()))
        )
        return self._tasks[-1]

    async def stop(self, task):
        self._tasks.remove(task)
        await ended([task])

    async def upload(self, *records):
        now = time.time()
        videos = [convert_video(record, now) for record in records]
        await self.feed.publish([Metadata(video.video_id, (now, now, 0), video) for video in videos])

    async def until(self, check):
        while not (await result if asyncio.iscoroutine(result := check()) else result):
            for task in self._tasks:
                assert not task.done(), task.exception()
            await asyncio.sleep(0.02)

    async def settled(self):
        await self.until(lambda: not self.catalog.pending)

    async def has_no_previews(self, video_id):
        return [await self.previews.get(video_id, index) for index in range(10)] == [None] * 10

    async def dead_letters(self):
        topic = self.feed.topics.dead_letters
        count = await self.feed.cluster.end(topic)
        brokers = self.settings.kafka_brokers
        async with AIOKafkaConsumer(topic, bootstrap_servers=brokers, auto_offset_reset="earliest") as reader:
            return [json.loads((await reader.getone()).value) for _ in range(count)]


@pytest.fixture
def model(monkeypatch):
    """Stands in for the network, and counts its use."""

    class Model(PixelEncoder):
        loads = videos = 0
        broken = False

        def __init__(self, spec):
            Model.loads += 1
            if Model.broken:
                raise EncoderError("The hub does not answer.")
            super().__init__(spec)

        def encode(self, clips):
            Model.videos += clips[0].any()
            return super().encode(clips)

    monkeypatch.setattr(encoder_runner, "load_encoder", Model)
    return Model


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    write_video(tmp_path / "a.mp4", film(24, 24))
    with WebServer(tmp_path) as server:
        yield server


@pytest.fixture
def play(new_settings, tmp_path, site, model):
    """Runs the decorated scenario at once."""

    async def run(scenario):
        settings = new_settings(media_roots=[str(tmp_path), site.url], partitions=1)
        await ensure_topics(settings)
        async with CatalogFeed(settings) as feed, asyncio.timeout(100):
            tasks = [asyncio.create_task(feed.follow())]
            try:
                await scenario(Bench(settings, feed, tasks))
            finally:
                await ended(tasks)

    return lambda scenario: asyncio.run(run(scenario))


def test_an_upload_is_analysed_once_for_each_file_and_loses_its_previews_when_deleted(play, tmp_path, model):
    video_id = "../a/b?" + "é" * 400
    record = {"video_id": video_id, "uri": str(tmp_path / "a.mp4")}

    @play
    async def _(bench):
        role = bench.start()
        await bench.upload(record, record | {"video_id": "twin"})
        await bench.settled()
        analysis = bench.catalog.analysis(video_id)
        assert (analysis.cuts_s, len(analysis.previews_s), bench.catalog.video(video_id).duration_s) == (
            (1,),
            10,
            2,
        )
        assert (await bench.previews.get(video_id, 9)).startswith(b"\xff\xd8")

        await bench.upload(record | {"title": "Renamed"})
        await bench.settled()
        assert (model.videos, bench.catalog.analysis(video_id)) == (2, analysis)

        write_video(tmp_path / "a.mp4", scene(5, 3))
        await bench.upload(record)
        await bench.settled()
        assert (model.videos, bench.catalog.analysis(video_id).cuts_s) == (3, ())
        assert await bench.previews.get(video_id, 3) is None

        await bench.upload({"video_id": video_id, "deleted": True})
        await bench.until(lambda: bench.has_no_previews(video_id))
        await bench.stop(role)
        await bench.upload({"video_id": "twin", "deleted": True})
        assert not await bench.has_no_previews("twin")
        bench.start()
        await bench.until(lambda: bench.has_no_previews("twin"))


def test_bad_files_fail_alone_each_with_its_reason_and_a_dead_letter(play, tmp_path, site):
    (tmp_path / "text.mp4").write_text("Dear all,\n" * 100)
    (tmp_path / "short.mp4").write_bytes((tmp_path / "a.mp4").read_bytes()[:3000])
    write_sound(tmp_path / "sound.mp4")
    reasons = {
        f"{tmp_path}/text.mp4": "not a video",
        f"{tmp_path}/short.mp4": "cut short",
        f"{tmp_path}/sound.mp4": "no picture",
        f"{tmp_path}-private/a.mp4": "outside NEXTREEL_MEDIA_ROOTS",
        f"{site.url}/missing.mp4": "404",
    }

    @play
    async def _(bench):
        bench.start()
        await bench.upload(
            *({"video_id": uri, "uri": uri, "tags": ["x"]} for uri in [*reasons, f"{site.url}/a.mp4"])
        )
        await bench.settled()
        assert bench.catalog.analysis_state(f"{site.url}/a.mp4") == "done"
        letters = {letter["key"]: letter for letter in await bench.dead_letters()}
        assert letters.keys() == reasons.keys()
        for uri, reason in reasons.items():
            assert reason in bench.catalog.analysis(uri).error
            assert reason in letters[uri]["reason"]
            upload = replace(bench.catalog.video(uri), first_uploaded_at=None)  # the catalogue adds that
            assert convert_video(json.loads(letters[uri]["record"]), 0) == upload
            assert bench.catalog.facts[uri].tags == ("x",)


def test_a_fault_of_ours_leaves_a_video_pending_and_named_and_holds_up_no_other(play, tmp_path, monkeypatch):
    faulty = FaultyDecoder(tmp_path, monkeypatch)
    (tmp_path / "b.mp4").write_bytes((tmp_path / "a.mp4").read_bytes())

    @play
    async def _(bench):
        faulty.set("wrong argument", only="a.mp4")
        bench.start()
        await bench.upload(*({"video_id": f"a{n}", "uri": str(tmp_path / "a.mp4")} for n in range(6)))
        await bench.until(lambda: "6 videos" in (problem("analysis_fault") or ""))
        assert "TypeError: open() got an unexpected keyword argument" in problem("analysis_fault")
        await bench.upload({"video_id": "b", "uri": str(tmp_path / "b.mp4")})
        await bench.until(lambda: bench.catalog.analysis_state("b") == "done")
        assert {bench.catalog.analysis_state(f"a{n}") for n in range(6)} == {"pending"}
        faulty.set(None)
        await bench.until(lambda: not bench.catalog.pending and not problem("analysis_fault"))
        assert {bench.catalog.analysis_state(f"a{n}") for n in range(6)} == {"done"}
        assert await bench.dead_letters() == []


def test_an_exception_in_the_encoder_is_not_blamed_on_the_file(play, tmp_path, model):
    @play
    async def _(bench):
        bench.start()
        await bench.until(lambda: model.loads)
        model.encode = lambda self, clips: self.encode_coarsely(clips[0]) if not clips[0].any() else 1 / 0
        await bench.upload({"video_id": "a", "uri": str(tmp_path / "a.mp4")})
        await bench.until(lambda: "ZeroDivisionError" in (problem("analysis_fault") or ""))
        assert bench.catalog.analysis_state("a") == "pending"
        del model.encode
        await bench.until(lambda: bench.catalog.analysis_state("a") == "done")


def test_videos_that_version_0_1_failed_by_its_own_fault_are_analysed_unasked(play, tmp_path, caplog):
    (tmp_path / "text.mp4").write_text("Dear all,\n" * 100)
    # Word for word what it stored with PyAV 19, and with a Pillow that has no AVIF.
    pyav = "it cannot be decoded: TypeError: open() got an unexpected keyword argument 'metadata_errors'"
    stored = {
        "pyav": ("a.mp4", pyav),
        "pillow": ("a.mp4", "it cannot be decoded: KeyError: 'AVIF'"),
        "bad as well": ("text.mp4", pyav),
        "rightly failed": ("a.mp4", "it has no picture"),
    }

    @play
    async def _(bench):
        for video_id, (name, error) in stored.items():
            await bench.upload({"video_id": video_id, "uri": str(tmp_path / name)})
            await bench.until(lambda: bench.catalog.pending)
            analysis = Analysis(str(tmp_path / name), "siglip", error=error)
            upload = bench.catalog.upload_version(video_id)
            await bench.feed.publish([Analysed(video_id, version_now(), upload, analysis)])
            await bench.settled()
        bench.start()
        await bench.until(lambda: {bench.catalog.analysis_state(v) for v in ("pyav", "pillow")} == {"done"})
        await bench.until(lambda: "not a video" in bench.catalog.analysis("bad as well").error)
        assert bench.catalog.analysis("rightly failed").error == "it has no picture"
        assert "Every recent analysis has failed" not in caplog.text


def test_it_is_named_while_every_analysis_fails(play, tmp_path):
    @play
    async def _(bench):
        bench.start()
        await bench.upload(*({"video_id": n, "uri": str(tmp_path / f"moved/{n}.mp4")} for n in range(3)))
        await bench.until(lambda: problem("analyses_failing"))
        assert "3 in all" in problem("analyses_failing")
        assert "there is no such file" in problem("analyses_failing")
        await bench.upload({"video_id": "a", "uri": str(tmp_path / "a.mp4")})
        await bench.until(lambda: not problem("analyses_failing"))


def test_a_fresh_upload_passes_a_backlog_that_hangs_and_storage_that_is_down(play, tmp_path, site):
    site.hold("/stuck.mp4")
    site.statuses["/a.mp4"] = 503

    @play
    async def _(bench):
        bench.start()
        await bench.upload(*({"video_id": number, "uri": f"{site.url}/stuck.mp4"} for number in range(30)))
        await bench.until(lambda: site.requests)
        await bench.upload({"video_id": "remote", "uri": f"{site.url}/a.mp4"})
        await bench.until(lambda: site.requests.count("/a.mp4") >= 2)
        await bench.upload({"video_id": "fresh", "uri": str(tmp_path / "a.mp4")})
        await bench.until(lambda: bench.catalog.analysis_state("fresh") == "done")
        assert len(bench.catalog.pending) == 31
        await bench.until(lambda: "its server answers 503" in (problem("media_unavailable") or ""))
        site.statuses.clear()
        await bench.until(lambda: bench.catalog.analysis_state("remote") == "done")
        assert await bench.dead_letters() == []


def test_a_long_outage_is_reported_and_then_made_good_and_costs_no_earlier_analysis(play, site):
    early, late = ({"video_id": name, "uri": f"{site.url}/a.mp4"} for name in ("early", "late"))

    @play
    async def _(bench):
        bench.start(storage_patience_s=0)
        await bench.upload(early)
        await bench.settled()
        site.statuses["/a.mp4"] = 503
        await bench.upload(early | {"title": "Renamed"}, late)
        await bench.settled()
        assert bench.catalog.analysis_state("early") == "done"
        assert bench.catalog.analysis("late").error == "its storage is unavailable: its server answers 503"
        site.statuses.clear()
        await bench.until(lambda: bench.catalog.analysis_state("late") == "done")
        assert len(await bench.dead_letters()) == 1


def test_analyzers_share_the_work_and_retake_that_of_a_dead_one(play, tmp_path, model):
    @play
    async def _(bench):
        async with connect_redis(bench.settings) as redis:
            assert await leases.Leases(redis, bench.settings.namespace).claim("video:0", "the dead one")
            key = f"{bench.settings.namespace}:lease:video:0"
            assert 0 < await redis.ttl(key) <= leases.LEASE_S
            await redis.persist(key)
            bench.start(), bench.start()
            await bench.upload(*({"video_id": number, "uri": str(tmp_path / "a.mp4")} for number in range(9)))
            await bench.until(lambda: bench.catalog.pending == {"0"})
            await redis.pexpire(key, 1)
        await bench.settled()
        assert model.videos == 9


def test_a_lease_lasts_while_its_job_runs(settings, monkeypatch):
    monkeypatch.setattr(leases, "RENEW_EVERY_S", 0.01)

    async def scenario():
        async with connect_redis(settings) as redis, asyncio.timeout(100):
            mine, key = leases.Leases(redis, settings.namespace), f"{settings.namespace}:lease:video:v"
            async with mine.on_video("v") as ours, mine.on_video("v") as theirs:
                assert (ours, theirs) == (True, False)
                await redis.persist(key)
                while await redis.ttl(key) < 0:
                    await asyncio.sleep(0.01)
            assert not await redis.exists(key)

    asyncio.run(scenario())


def test_earlier_videos_gain_the_tags_that_people_give_later_without_being_decoded(play, tmp_path, model):
    for number in range(18):
        tint = [1, 0.3, 0.3] if number % 2 else [0.3, 0.3, 1]
        write_video(tmp_path / f"{number}.mp4", [(frame * tint).astype("u1") for frame in scene(number, 2)])
    records = [{"video_id": number, "uri": str(tmp_path / f"{number}.mp4")} for number in range(18)]

    @play
    async def _(bench):
        bench.start()
        await bench.upload(*records)
        await bench.settled()
        assert bench.catalog.visual_tags("0") == ()
        await bench.upload(
            *(each | {"tags": ["fire" if each["video_id"] % 2 else "sea"]} for each in records[2:])
        )
        await bench.until(lambda: [bench.catalog.visual_tags(each) for each in "01"] == [("sea",), ("fire",)])
        await bench.settled()
        assert model.videos == 18


def test_the_tags_of_videos_without_a_file_are_words_for_those_with_one(play, tmp_path, model):
    frames = scene(3, 1)
    write_video(tmp_path / "harbour.mp4", frames)

    def encode_text(self, texts):
        return self.encode_coarsely(
            [frames[0] if text == "fishing port" else 255 - frames[0] for text in texts]
        )

    model.encode_text = encode_text

    @play
    async def _(bench):
        bench.start()
        await bench.upload({"video_id": "harbour", "uri": str(tmp_path / "harbour.mp4")})
        await bench.settled()
        await bench.upload({"video_id": "no file", "tags": ["Fishing port"]})
        await bench.until(lambda: bench.catalog.visual_tags("harbour")[:1] == ("Fishing port",))


def test_another_encoder_redoes_the_catalogue_while_the_old_analyses_serve(play, tmp_path, site):
    (tmp_path / "gone.mp4").write_bytes((tmp_path / "a.mp4").read_bytes())

    @play
    async def _(bench):
        old = bench.start(encoder="old")
        await bench.upload(*({"video_id": name, "uri": f"{site.url}/{name}.mp4"} for name in ("a", "gone")))
        await bench.settled()
        await bench.stop(old)
        (tmp_path / "gone.mp4").unlink()
        release, site.requests = site.hold("/a.mp4"), []
        async with connect_redis(bench.settings) as redis:
            await redis.delete(f"{bench.settings.namespace}:lease:encoder")
        bench.start(encoder="new")
        await bench.until(lambda: {"/a.mp4", "/gone.mp4"} <= set(site.requests))
        assert (bench.catalog.analysis_state("a"), bench.catalog.analysis("a").encoder) == ("done", "old")
        await bench.until(lambda: "with the encoder new: 1 of 2 are done" in "".join(problems.in_progress()))
        release.set()
        await bench.until(lambda: bench.catalog.analysis("a").encoder == "new" and not problems.in_progress())
        assert (bench.catalog.analysis_state("gone"), bench.catalog.analysis("gone").encoder) == (
            "done",
            "old",
        )


def test_no_model_is_loaded_until_a_file_can_be_read_and_none_fails_for_want_of_one(play, tmp_path, model):
    record = {"video_id": "a", "uri": str(tmp_path / "a.mp4")}

    @play
    async def _(bench):
        rootless = bench.start(media_roots=[])
        await bench.upload(record)
        await bench.settled()
        assert "NEXTREEL_MEDIA_ROOTS is not set" in bench.catalog.analysis("a").error
        assert model.loads == 0
        await bench.stop(rootless)

        model.broken = True
        bench.start(media_roots=[str(tmp_path)], upload_folder=str(tmp_path))
        await bench.upload(record | {"video_id": "b"})
        await bench.until(lambda: "The hub does not answer." in (problem("encoder_unavailable") or ""))
        assert bench.catalog.analysis_state("b") == "pending"
        model.broken = False
        await bench.until(lambda: [bench.catalog.analysis_state(each) for each in "ab"] == ["done", "done"])
        assert not problem("encoder_unavailable")


def test_previews_that_cannot_be_stored_hold_no_analysis_up_and_come_later(play, tmp_path):
    @play
    async def _(bench):
        (obstacle := bench.settings.data_dir / "storage").touch()
        bench.start()
        await bench.upload({"video_id": "a", "uri": str(tmp_path / "a.mp4")})
        await bench.settled()
        assert (bench.catalog.analysis_state("a"), bench.catalog.analysis("a").previews_s) == ("done", ())
        obstacle.unlink()
        await bench.until(lambda: bench.catalog.analysis("a").previews_s)
        assert await bench.previews.get("a", 0)


def test_a_backlog_pauses_for_a_fresh_upload_and_then_goes_on(play, site, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatcher, "_PAUSE_S", 60)
    monkeypatch.setattr(dispatcher, "_PAUSABLE_S", 60)
    write_video(tmp_path / "held.mp4", film(24, 24))
    release, backlog = site.hold("/held.mp4"), [f"bulk {n}" for n in range(5)]

    @play
    async def _(bench):
        await bench.upload({"video_id": "held", "uri": f"{site.url}/held.mp4"})
        await asyncio.sleep(0.05)  # or it would count as one of the bulk
        await bench.upload(*({"video_id": each, "uri": str(tmp_path / "a.mp4")} for each in backlog))
        bench.start()
        for fresh in ("first", "second"):
            await asyncio.sleep(0.05)
            await bench.upload({"video_id": fresh, "uri": str(tmp_path / "a.mp4")})
            await bench.until(partial(bench.catalog.analysis, fresh))
        assert set(bench.catalog.pending) == {"held", *backlog}
        release.set()
        await bench.settled()
        assert len({bench.catalog.analysis(each).embedding for each in ("first", *backlog)}) == 1


def drain(queue, now, **options):
    return list(iter(lambda: queue.take(now, **options), None))


def test_an_upload_in_the_midst_of_an_import_goes_first_and_redoing_goes_last():
    queue = AnalysisQueue()
    queue.put("redo", 1003, redo=True)
    for batch, received in enumerate([1000, 1001]):
        for row in range(50):
            queue.put(f"import {batch} {row}", received)
        queue.put(f"upload {batch}", received + 0.5)
    queue.put("withdrawn", 1002)
    queue.discard("withdrawn")
    queue.put("postponed", 1002, not_before=1010)
    assert drain(queue, 1005, fresh_only=True) == ["upload 1", "upload 0"]
    rest = drain(queue, 1005)
    assert (len(rest), rest[-1]) == (101, "redo")
    assert drain(queue, 1010) == ["postponed"]
