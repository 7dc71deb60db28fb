"""The connection to Redis."""

from collections.abc import Iterator
from contextlib import contextmanager

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from .errors import OperatorError, Unavailable
from .settings import Settings


def connect_redis(settings: Settings, timeout_s: float = 5) -> Redis:
    if settings.redis_url is None:
        raise OperatorError(
            "No Redis is configured. Set NEXTREEL_REDIS_URL (redis://host:port), "
            "or use `nextreel up`, which starts a private one."
        )
    try:
        pool = BlockingConnectionPool.from_url(
            settings.redis_url.get_secret_value(),
            max_connections=64,
            timeout=timeout_s,
            socket_timeout=timeout_s,
            socket_connect_timeout=timeout_s,
            retry=Retry(NoBackoff(), 1),  # once, for a connection that a restart has closed
        )
    except ValueError:
        raise OperatorError(
            "NEXTREEL_REDIS_URL must look like redis://[user:password@]host:port[/db]."
        ) from None
    return Redis.from_pool(pool)


async def check_redis(settings: Settings) -> None:
    """Raises `Unavailable` unless Redis answers."""
    async with connect_redis(settings) as redis:
        with redis_answering():
            await redis.ping()


@contextmanager
def redis_answering() -> Iterator[None]:
    """Turns Redis's silence or refusal into `Unavailable`."""
    try:
        yield
    except (RedisError, OSError) as error:
        raise Unavailable(f"Redis is unavailable ({error}).") from error
