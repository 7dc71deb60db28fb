import asyncio
import json

import pytest
from typer.testing import CliRunner

from nextreel.services.cli import app
from nextreel.services.local.roles import environment_for
from nextreel.streams.channels.dead_letters import DeadLetter, read_dead_letters, send_dead_letters
from nextreel.streams.errors import OperatorError
from nextreel.streams.kafka.producer import Producer
from nextreel.streams.kafka.topics import Topics, ensure_topics
from nextreel.streams.pipeline.resending import resend_letters


def test_letters_are_chosen_by_age_reason_and_number(settings):
    async def send():
        await ensure_topics(settings)
        async with Producer(settings) as producer:
            letters = [DeadLetter(("even", "odd")[number % 2], "playback") for number in range(6)]
            await send_dead_letters(producer, Topics.of(settings), letters)

    def listed(options):
        arguments, environment = ["dead-letters", *options.split()], environment_for(settings)
        printed = CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False).stdout
        return [json.loads(line)["number"] for line in printed.splitlines()]

    asyncio.run(send())
    assert listed("--latest 2 --reason even") == [2, 4]
    assert listed("--latest 0 --reason odd") == [1, 3, 5]
    assert listed("--latest 1 --number 0 --number 3") == [0, 3]
    with pytest.raises(OperatorError, match="number 9"):
        listed("--number 1 --number 9")


def test_a_listing_says_when_it_is_cut_short_and_a_resend_takes_every_letter(settings):
    async def send():
        await ensure_topics(settings)
        async with Producer(settings) as producer:
            topics, record = Topics.of(settings), '{"user_id": "u", "video_id": "v", "watched": 1}'
            letters = [DeadLetter("why", topics.playback, timestamp=1.7e9, record=record) for _ in range(60)]
            await send_dead_letters(producer, topics, letters)

    def run(*options):
        environment = environment_for(settings)
        return CliRunner().invoke(app, ["dead-letters", *options], env=environment, catch_exceptions=False)

    asyncio.run(send())
    for cut in (run(), run("--reason", "why")):
        assert len(cut.stdout.splitlines()) == 50 and "Only the newest 50" in cut.stderr
    assert run("--latest", "60").stderr == ""
    assert "Resent 60 of 60." in run("--resend").stdout
    assert "Resent 5 of 5." in run("--resend", "--latest", "5").stdout


def test_letters_are_paged_and_those_refused_over_http_are_never_resent(settings):
    topics = Topics.of(settings)
    letters = [DeadLetter.over_http(topics.playback, b"x" * 10**size, "not JSON") for size in range(7)]

    async def main():
        await ensure_topics(settings)
        async with Producer(settings) as producer:
            await send_dead_letters(producer, topics, letters)
        pages = [await read_dead_letters(settings, 3, before) for before in (None, 4, 1, 0)]
        assert [[each.number for each in page] for page in pages] == [[4, 5, 6], [1, 2, 3], [0], []]
        assert [(each.via, each.truncated) for each in pages[0]] == [("http", False), *[("http", True)] * 2]
        assert await resend_letters(settings, pages[1]) == 0

    asyncio.run(main())
