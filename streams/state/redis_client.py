"""The connection to Redis: one server, one that Sentinel watches, or a Cluster."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast
from urllib.parse import parse_qs, urlsplit

from redis.asyncio import BlockingConnectionPool, ConnectionPool, Redis, RedisCluster, Sentinel
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import MovedError, ReadOnlyError, RedisClusterException, RedisError, ResponseError

from ..config.settings import Settings
from ..errors import OperatorError, Unavailable

_TOO_OLD = "nextreel needs Redis 6.2 or later."


def connect_redis(settings: Settings, timeout_s: float = 5) -> Redis:
    if settings.redis_url is None:
        raise OperatorError(
            "No Redis is configured. Set NEXTREEL_REDIS_URL (redis://host:port), "
            "or use `nextreel up`, which starts a private one. If that is running, give its `--data-dir`."
        )
    scheme, separator, rest = settings.redis_url.get_secret_value().partition("://")
    scheme, _, kind = scheme.partition("+")
    url = scheme + separator + rest
    options: dict[str, Any] = {
        "socket_timeout": timeout_s,
        "socket_connect_timeout": timeout_s,
        "retry": Retry(NoBackoff(), 1),  # once, for a connection that a restart has closed
    }
    try:
        match kind:
            case "":
                # After a failover behind one address, open connections still lead to the old primary.
                options["retry_on_error"] = [ReadOnlyError]
                pool = BlockingConnectionPool.from_url(url, max_connections=64, timeout=timeout_s, **options)
                return _SingleServer.from_pool(pool)
            case "cluster":
                return cast(Redis, _LazyCluster.from_url(url, max_connections=2**16, **options))
            case "sentinel":
                return _master(url, options)
        raise ValueError(kind)
    except (ValueError, TypeError, RedisClusterException):
        # The cause is left out, because it may quote the password.
        raise OperatorError(
            "NEXTREEL_REDIS_URL must look like redis://[user:password@]host:port[/db], "
            "redis+cluster://host:port or redis+sentinel://host:port,host:port/name, with rediss for TLS."
        ) from None


class _SingleServer(Redis):
    async def parse_response(self, *args: Any, **options: Any) -> Any:
        try:
            return await super().parse_response(*args, **options)
        except ResponseError as error:
            if "-READONLY" in str(error):  # Redis 6.2 wraps a script's error in one of its own
                raise ReadOnlyError(str(error)) from error
            raise


class _LazyCluster(RedisCluster):
    async def __aenter__(self) -> "_LazyCluster":
        return self  # like the others, it connects at its first command, so that a role starts without it

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _master(url: str, options: dict[str, Any]) -> Redis:
    parts = urlsplit(url)
    credentials, at, hosts = parts.netloc.rpartition("@")
    name, _, db = parts.path.strip("/").partition("/")
    if not name:
        raise ValueError("no master is named")
    # A pool that never connects, made only so that redis-py reads the URL's options.
    given = ConnectionPool.from_url(
        f"{parts.scheme}://{credentials}{at}master/{db}?{parts.query}"
    ).connection_kwargs
    given = {
        key: given[key] for key in ("username", "password", "db", *parse_qs(parts.query)) if key in given
    }
    sentinel_password = given.pop("sentinel_password", None)
    tls = {key: value for key, value in given.items() if key.startswith("ssl_")}
    if parts.scheme == "rediss":
        tls["ssl"] = True
    addresses = [
        (each.hostname or "", each.port or 26379)
        for host in hosts.split(",")
        for each in [urlsplit(f"//{host}")]
    ]
    sentinel = Sentinel(addresses, sentinel_kwargs=options | tls | {"password": sentinel_password})
    return sentinel.master_for(name, max_connections=2**16, **options | given | tls)


async def check_redis(settings: Settings) -> None:
    """Raises `Unavailable` unless Redis answers, and is new enough."""
    async with connect_redis(settings) as redis:
        await describe_nodes(redis)


async def describe_nodes(redis: Redis) -> list[dict[str, Any]]:
    """The INFO of each primary. Raises `Unavailable` for one that is too old."""
    with redis_answering():
        if isinstance(redis, RedisCluster):
            await redis.initialize()
            nodes = [await redis.info(target_nodes=node) for node in redis.get_primaries()]
        else:
            nodes = [await redis.info()]
    for version in (str(node.get("redis_version", "")) for node in nodes):
        if version and tuple(map(int, re.findall(r"\d+", version))) < (6, 2):
            raise Unavailable(f"Redis is version {version}. {_TOO_OLD}")
    return nodes


@contextmanager
def redis_answering() -> Iterator[None]:
    """Turns Redis's silence or refusal into `Unavailable`."""
    try:
        yield
    except MovedError as error:
        raise Unavailable("Redis is a Cluster: begin NEXTREEL_REDIS_URL with redis+cluster://.") from error
    except (RedisError, RedisClusterException, OSError) as error:
        hint = f" {_TOO_OLD}" if "unknown command" in str(error) else ""
        raise Unavailable(f"Redis is unavailable ({str(error) or 'no answer in time'}).{hint}") from error
