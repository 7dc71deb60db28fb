"""Turns records in the registry's framing into JSON. The frame is a schema's id, before the payload.

The id is a zero byte and four more, at the start of the value. Newer serialisers can put it in a header
instead, and there it may also be the byte 1 and a UUID.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

import msgspec

from ...models.schema.fields import MAX_RECORD_BYTES, BadRecord
from .. import problems
from ..config.settings import Settings
from ..errors import Unavailable
from .client import RegistryClient
from .field_rules import FieldRules

SCHEMA_HEADER = "__value_schema_id"

Headers = Sequence[tuple[str, bytes]]
PayloadReader = Callable[[bytes, FieldRules], Any]  # gives plain values, or JSON

_REMEMBER_REFUSAL_S = 5
_OUTAGE_S = 30  # with no lookup for this long, the waiting records have moved to another processor
_MAX_SCHEMA_ID = 2**31 - 1  # a Java int. Past it a registry answers as if its address were wrong.

_PLAIN = FieldRules()
_encode = msgspec.json.Encoder(decimal_format="number").encode


def is_framed(value: bytes | None, headers: Headers = ()) -> bool:
    """JSON never starts with a zero byte."""
    if value is None:
        return False
    return (len(value) >= 5 and value[0] == 0) or any(name == SCHEMA_HEADER for name, _ in headers)


class RegistryDecoder:
    def __init__(self, settings: Settings, patience_s: float = 1) -> None:
        """`patience_s` is how long a call waits for a new schema. The lookup goes on afterwards."""
        self._client, self._patience_s = RegistryClient(settings), patience_s
        # A schema never changes under its id, so each is looked up once.
        self._lookups: dict[int | UUID, asyncio.Task[PayloadReader | Exception]] = {}
        self._in_outage = False

    async def to_json(self, value: bytes, headers: Headers = (), rules: FieldRules = _PLAIN) -> bytes:
        """Raises `BadRecord`, or `Unavailable` while the record's schema cannot be fetched."""
        if len(value) > MAX_RECORD_BYTES:
            raise BadRecord(
                f"the record is too large: {len(value):,} bytes, and the limit is {MAX_RECORD_BYTES:,}"
            )
        framed = (dict(headers).get(SCHEMA_HEADER) or b"") + value
        if framed[:1] == b"\1" and len(framed) >= 17:
            schema_id, payload = UUID(bytes=framed[1:17]), framed[17:]
        else:
            schema_id, payload = int.from_bytes(framed[1:5]), framed[5:]
            if schema_id > _MAX_SCHEMA_ID:
                raise BadRecord(f"the record is not JSON, and {schema_id} cannot be a schema's id")
        read = await self._reader(schema_id)
        try:
            fields = read(payload, rules)
            return fields if isinstance(fields, bytes) else _encode(fields)
        except Exception as error:  # the libraries raise many kinds for a damaged payload
            cause = str(error) or type(error).__name__
            raise BadRecord(f"the record does not match its schema, {schema_id}: {cause:.200}") from None

    async def _reader(self, schema_id: int | UUID) -> PayloadReader:
        if (lookup := self._lookups.get(schema_id)) is None:
            lookup = self._lookups[schema_id] = asyncio.create_task(self._look_up(schema_id))
            await asyncio.wait([lookup], timeout=0.05 if self._in_outage else self._patience_s)
        if not lookup.done():
            raise Unavailable("The schema registry has not answered yet.")
        if isinstance(outcome := lookup.result(), Exception):
            if isinstance(outcome, Unavailable):
                del self._lookups[schema_id]
            raise outcome.with_traceback(None)
        return outcome

    async def _look_up(self, schema_id: int | UUID) -> PayloadReader | Exception:
        # Imported here, because most systems have no use for these libraries.
        from .avro import avro_reader
        from .protobuf import protobuf_reader

        try:
            schema, referenced = await self._client.fetch(schema_id)
            if schema.schema_type == "JSON":
                outcome = _as_it_is
            else:
                make = protobuf_reader if schema.schema_type == "PROTOBUF" else avro_reader
                outcome = await asyncio.to_thread(make, schema.schema, referenced)
        except (Unavailable, BadRecord) as error:
            outcome = error
        except OSError as error:  # such as a full disk, which is no fault of the record
            outcome = Unavailable(f"A schema from the registry cannot be compiled here ({error}).")
        except Exception as error:  # the libraries raise many kinds for a schema that they do not understand
            outcome = BadRecord(f"the record's schema, {schema_id}, cannot be read: {error!s:.500}")
        if isinstance(outcome, BadRecord):  # it may yet be registered
            asyncio.get_running_loop().call_later(_REMEMBER_REFUSAL_S, self._lookups.pop, schema_id, None)
        self._in_outage = isinstance(outcome, Unavailable)
        if self._in_outage:
            message = (
                f"{outcome} Records with a new schema wait in Kafka. "
                "Bring the registry back, or check the `schema_registry_*` settings."
            )
            problems.report("registry_unavailable", message, lapses_s=_OUTAGE_S)
        else:
            problems.clear("registry_unavailable")
        return outcome


def _as_it_is(payload: bytes, _: FieldRules) -> bytes:
    return payload
