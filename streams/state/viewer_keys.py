"""The names of viewers' keys in Redis. A shard's keys share a hash tag, so one script can change them all."""

from base64 import urlsafe_b64encode

from ...models.schema.fields import id_digest
from ..channels.activity import shard_of


class Keys:
    """Keys hold a digest of the viewer's id, so no id can shape a key or be read from one."""

    def __init__(self, namespace: str, shards: int) -> None:
        self.shards = shards
        self._prefixes = [f"{namespace}:{{{shard}}}:".encode() for shard in range(shards)]

    def shard(self, user_id: str) -> int:
        return shard_of(user_id, self.shards)

    def checkpoint(self, shard: int) -> bytes:
        return self._prefixes[shard] + b"checkpoint"

    def viewer(self, shard: int, digest: bytes) -> bytes:
        return self._prefixes[shard] + b"v:" + urlsafe_b64encode(digest)

    def lists(self, shard: int, digest: bytes) -> bytes:
        """The hash of a viewer's cached lists."""
        return self._prefixes[shard] + b"c:" + urlsafe_b64encode(digest)

    def feeds(self, shard: int, digest: bytes) -> bytes:
        """The hash of the feeds that a viewer's cursors name."""
        return self._prefixes[shard] + b"k:" + urlsafe_b64encode(digest)

    def shared_list(self, name: str) -> bytes:
        """For a cached list or a feed that belongs to no viewer."""
        return self._prefixes[self.shard(name)] + b"l:" + urlsafe_b64encode(id_digest(name))
