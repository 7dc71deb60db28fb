"""What our Kafka clients share: opening, closing, and saying why they cannot connect."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, Self

import aiokafka.admin.client
import aiokafka.client
from aiokafka import AIOKafkaConsumer
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import (
    KafkaConnectionError,
    KafkaError,
)
from aiokafka.protocol.metadata import MetadataRequest

from ..config.settings import Settings
from .errors import answering
from .options import client_options

# Each time aiokafka asks about a topic, it lets the broker create it, and it has no option against that.
for _module in (aiokafka.client, aiokafka.admin.client):
    vars(_module)["MetadataRequest"] = partial(MetadataRequest, allow_auto_topic_creation=False)


class KafkaConnection:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._open = AsyncExitStack()

    async def _connect(self) -> None:
        raise NotImplementedError

    async def __aenter__(self) -> Self:
        try:
            async with answering(self._settings):
                try:
                    await self._connect()
                except KafkaConnectionError:
                    await self._raise_cause()
                    raise
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def _raise_cause(self) -> None:
        """aiokafka's clients hide why they cannot connect. A single connection says it."""
        options = client_options(self._settings)
        host, port, _ = collect_hosts(options.pop("bootstrap_servers"))[0]
        try:
            (await create_conn(host, port, **options)).close()
        except (KafkaError, OSError) as error:
            raise OSError(
                f"{str(error) or type(error).__name__}; "
                "check the address, and any certificates, user name and password"
            ) from error

    async def _consumer(self, **options: Any) -> AIOKafkaConsumer:
        consumer = AIOKafkaConsumer(**client_options(self._settings), **options)
        self._open.push_async_callback(consumer.stop)
        await consumer.start()
        return consumer

    async def __aexit__(self, *_: object) -> None:
        try:
            await asyncio.wait_for(self._open.aclose(), 5)
        except TimeoutError:
            return  # whatever mattered was awaited when it was sent
        except asyncio.CancelledError:
            # A consumer that stops while it waits to retry a fetch lets its own task's cancellation out.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
