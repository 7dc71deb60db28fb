"""Stock Redis on loopback, set up as nextreel needs it: nothing evicted, every write logged."""

from collections.abc import Sequence
from pathlib import Path

import redis

from .child import Child
from .ports import LOOPBACK, free_port
from .process import Process
from .programs import redis_program


class Redis(Process):
    """`config` is lines of redis.conf, on top of the defaults. Clients connect to `url`."""

    name = "private Redis"

    def __init__(self, folder: Path, *, password: str = "", config: Sequence[str] = ()) -> None:
        self.folder = folder.absolute()
        self.log = self.folder / "redis.log"
        self.port = free_port()
        self.url = f"redis://{password and f':{password}@'}{LOOPBACK}:{self.port}/0"
        self.config = [f'requirepass "{password}"', *config] if password else list(config)

    def spawn(self) -> Child:
        storage = ["maxmemory-policy noeviction", "appendonly yes", 'save ""']
        lines = [f"bind {LOOPBACK}", f"port {self.port}", *storage, *self.config]
        self.folder.mkdir(parents=True, exist_ok=True)
        file = self.folder / "redis.conf"
        file.write_text("\n".join(lines) + "\n")
        return Child([redis_program(), file], log=self.log, cwd=self.folder)

    def answers(self) -> bool:
        try:
            with redis.Redis.from_url(self.url) as client:
                client.ping()
        except redis.AuthenticationError:
            return True
        except (redis.ConnectionError, redis.TimeoutError):  # Includes "still loading".
            return False
        return True
