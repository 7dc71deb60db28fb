"""Playback and upload records over HTTP. They go to the same topics that producers write to."""

import asyncio
from collections.abc import Callable, Iterable
from functools import cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from ....models.schema.events import Playback, decode_event, restricts
from ....models.schema.fields import MAX_RECORD_BYTES, BadRecord
from ....models.schema.videos import Upload, decode_video
from ..http import Refused, RequestContext, Route
from ..http.metrics import records_posted
from ..http.responses import Rejection
from ..serving.state import Api

MAX_RECORDS = 10_000
MAX_TOKEN_RECORDS = 200
MAX_BODY_BYTES = 16 * 2**20
_RECORDS_PER_UNIT = 4  # of a token's budget, which thus also bounds the processors' work for one viewer
_BYTES_PER_TURN = 64 * 1024  # checked in one turn of the event loop, so that lookups do not wait
_FORWARDED_BYTES = 2 * MAX_RECORD_BYTES  # a larger bad record could fail its neighbours' Kafka batch

# (record, the time to give it if it has none) -> its key, and the record to send
Check = Callable[[bytes, float], tuple[str, bytes]]


class Receipt(Struct):
    accepted: int
    rejected: list[Rejection]


def _records_route(path: str, topic: str, kind: Any, *, tokens: bool = False) -> Route:
    return Route(
        "POST",
        path,
        ["write"],
        tokens=tokens,
        body=kind | Annotated[list[kind], Meta(max_length=MAX_RECORDS)],
        max_body_bytes=(MAX_BODY_BYTES, MAX_RECORD_BYTES),
        on_bad_body=lambda api, reason: _refuse(api, topic, b"", reason),
        status=202,
    )


@_records_route("/v1/events", "playback", Playback, tokens=True)
async def post_events(api: Api, request: RequestContext) -> Receipt:
    """Report playback: one record or a list. The good records of a list are applied, whatever the others."""
    viewer = request.caller.user_id

    def check(record: bytes, now: float) -> tuple[str, bytes]:
        event = decode_event(record, now)
        # A second id would link the token's viewer to someone else's history or account.
        if viewer is not None and (event.user_id != viewer or event.linked_id is not None):
            raise Refused(403, "A token can report only its own viewer's playback, under one id.")
        if viewer is not None and restricts(event):
            raise Refused(403, "A token cannot change its viewer's `filter` or `territory`.")
        return event.user_id, _with_time(record, b"timestamp", now) if event.time == now else record

    return await _post(api, request, "playback", check)


@_records_route("/v1/videos", "uploads", Upload)
async def post_videos(api: Api, request: RequestContext) -> Receipt:
    """Add, replace or delete videos: one record or a list."""

    def check(record: bytes, now: float) -> tuple[str, bytes]:
        video = decode_video(record, now)
        return video.video_id, _with_time(record, b"updated_at", now) if video.updated_at == now else record

    return await _post(api, request, "uploads", check)


async def _post(api: Api, request: RequestContext, topic: str, check: Check) -> Receipt:
    trusted, body = request.caller.user_id is None, request.body.strip()
    single = not body.startswith(b"[")
    try:
        records = [body] if single else split_records(body)
        if len(records) > (limit := MAX_RECORDS if trusted else MAX_TOKEN_RECORDS):
            raise Refused(413, f"The list has more than {limit:,} records.")
        api.access.charge(request.caller, len(records) // _RECORDS_PER_UNIT)
        good, rejected = await _checked(records, api.clock.ticks(len(records)), check)
    except Refused as error:
        if error.refusal.status_code != 429:
            _refuse(api, topic, body, str(error))
        raise

    # Beside good records, a key's bad ones go to the topic too. The processor then keeps each as a dead
    # letter that is whole, and can be sent again.
    forwarded = []
    for each in rejected:
        record = records[each.index]
        if good and trusted and len(record) <= _FORWARDED_BYTES:
            forwarded.append(("", record))
        else:
            _refuse(api, topic, record, each.reason)
    if good:
        await api.backend.send_records(topic, good + forwarded)
    elif rejected and single:
        raise Refused(413 if len(body) > MAX_RECORD_BYTES else 400, rejected[0].reason)
    elif rejected:
        raise Refused(400, f"Every record was refused. The first: {rejected[0].reason}", rejected)
    records_posted(topic, "accepted").inc(len(good))
    records_posted(topic, "rejected").inc(len(forwarded))
    return Receipt(len(good), rejected)


async def _checked(
    records: list[bytes], times: Iterable[float], check: Check
) -> tuple[list[tuple[str, bytes]], list[Rejection]]:
    good, rejected, checked_bytes = [], [], 0
    for index, (record, now) in enumerate(zip(records, times, strict=True)):
        try:
            good.append(check(record, now))
        except BadRecord as fault:
            rejected.append(Rejection(index, str(fault)))
        if (checked_bytes := checked_bytes + len(record)) > _BYTES_PER_TURN:
            checked_bytes = 0
            await asyncio.sleep(0)
    return good, rejected


def _refuse(api: Api, topic: str, record: bytes, reason: str) -> None:
    records_posted(topic, "rejected").inc()
    api.backend.send_dead_letter(topic, record, reason)


def split_records(body: bytes) -> list[bytes]:
    """The members of a JSON list as they were sent, up to one more than `MAX_RECORDS`."""
    # Python's json module writes NaN, which should cost only its record. So it is masked by a number of the
    # same length while the list is split.
    masked = body.replace(b"NaN", b"0.0").replace(b"Infinity", b"0.000000")
    try:
        if masked.count(b",") <= MAX_RECORDS:
            members = msgspec.json.decode(masked, type=list[Raw])
        else:
            head = msgspec.json.decode(masked, type=_list_head())
            members = [member for member in msgspec.structs.astuple(head) if member is not None]
    except msgspec.DecodeError as error:
        raise Refused(400, f"The list is not valid JSON: {error}") from None
    except RecursionError:
        raise Refused(400, "The list is nested too deeply.") from None
    records = list(map(bytes, members))
    if masked != body:
        end = 0
        for index, record in enumerate(records):
            start = masked.index(record, end)
            end = start + len(record)
            records[index] = body[start:end]
    return records


@cache
def _list_head() -> type[Struct]:
    """A type that decodes only the start of a list. Decoded whole, 16 MB of `1,1,1` would take 500 MB."""
    fields = [(f"member{index}", Raw, None) for index in range(MAX_RECORDS + 1)]
    return msgspec.defstruct("ListHead", fields, array_like=True)


def _with_time(record: bytes, field: bytes, now: float) -> bytes:
    """Adds the server's time to a record, since Kafka's milliseconds are too coarse to keep a list's order.

    The field may be there already, as null. JSON readers take the last of two equal keys.
    """
    dated = b'%b,"%b":%r}' % (record[:-1], field, now)
    return dated if len(dated) <= MAX_RECORD_BYTES else record
