"""Handlers for the events that change whom an id stands for: signing in, signing out and erasure.

A device's id and an account's id are separate viewers, which may live on different processors. So a handler
changes only its own viewer, and returns events for the other.
"""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from ..catalog import Erasure
from ..schema.events import ABSORB, ERASE, MERGE, SIGN_OUT, UNDATED, Event
from ..schema.fields import id_digest
from ..schema.interactions import Interaction
from .clock import MAX_RUNS, with_time
from .context import Effects, ReducerContext
from .merging import merge_history
from .sign_ins import add_sign_in, erase_account, extend_sign_in, owner_at, signed_in_at
from .viewer import Viewer

MAX_HOPS = 1000  # the longest chain of merges
_MAX_MERGED = 1000
_MAX_EARLY_SIGN_OUTS = 8  # each is needed only while its sign-in is on the way


def on_sign_in(context: ReducerContext, device: Viewer, event: Event) -> Effects:
    """Link the device to an account, and send the account what was watched as a guest."""
    account = event.linked_id
    if not account or account == event.user_id:
        return ()
    device.past_changed = True
    if extend_sign_in(device.sign_ins, event.time, account):
        return ()
    erasure = context.catalog.erasure(id_digest(account))
    erased_until = erasure.until if erasure else -math.inf
    if event.time <= erased_until and isinstance(owner_at(device.sign_ins, event.time)[1], float):
        return ()  # a repeat must not store an erased account's id again
    if not add_sign_in(device.sign_ins, event.time, account):
        return ()
    for time, digest in device.early_sign_outs:
        if signed_in_at(device.sign_ins, time) == account and digest == _digest(context, account):
            add_sign_in(device.sign_ins, time, None)
    if device.account == account:
        guest = device.take_history()
    else:  # the sign-in came late, and the device has moved on since
        guest = device.take_part(lambda time: owner_at(device.sign_ins, time)[1] == account)
    guest.take_part(lambda time: time <= erased_until)
    via = event.user_id, event.time
    return [
        Event(account, "", ABSORB, event.time, linked_id=event.user_id, state=part, hops=1, via=via)
        for part in guest.encode_in_parts()
    ]


def on_sign_out(context: ReducerContext, device: Viewer, event: Event) -> Effects:
    """One that names its account leaves another account signed in, unless its own sign-in comes late."""
    account = signed_in_at(device.sign_ins, event.time)
    if not (account and event.linked_id) or account == event.linked_id:
        add_sign_in(device.sign_ins, event.time, None)
    else:
        early = {*device.early_sign_outs, (event.time, _digest(context, event.linked_id))}
        device.early_sign_outs = sorted(early)[-_MAX_EARLY_SIGN_OUTS:]
    device.past_changed = True
    return ()


def on_absorb(context: ReducerContext, account: Viewer, event: Event) -> Effects:
    """Add the history that a device, or a restore, has sent to this account."""
    guest = context.decode(event.state) if event.state else Viewer()
    for merged_id in (event.linked_id, *guest.merged):
        if merged_id is not None and merged_id != event.user_id:
            _link(account, merged_id)
    merge_history(context, account, guest, event.user_id, as_guest=event.linked_id is not None)
    return ()


def on_erase(context: ReducerContext, viewer: Viewer, event: Event) -> Effects:
    """`linked_id` is set when the erasure comes from an account that this id was merged into."""
    user_id, asked_by = event.user_id, event.linked_id
    viewer.emptied = viewer.past_changed = True
    if event.time <= viewer.erased_until:
        return ()  # a repeat. The erasure record is published last, so all the other effects have been sent.
    if event.via and not any(other == asked_by and time <= event.time for time, other in viewer.sign_ins):
        return ()  # it answers a replayed event, whose sign-in an earlier erasure has already removed
    erased: list[Interaction | Event | Erasure] = [*erased_interactions(context, user_id, event.time)]
    if asked_by and viewer.account:
        signed_in = viewer.sign_ins[-1][0]  # 0 in format 1, which did not keep the time
        if signed_in > event.time or (signed_in and viewer.account != asked_by):
            erase_account(viewer.sign_ins, asked_by, event.time)  # a shared device keeps its present account
            return erased
    elif viewer.account:
        erased.append(Event(viewer.account, "", ERASE, event.time))

    until = max([event.time, *(play.latest for play in viewer.plays[-1:])])
    future_dated = [*(viewer.erasure.future_dated if viewer.erasure else ())]
    future_dated += [(run.first, run.last) for run in viewer.future_runs]
    future_dated = [run for run in future_dated if run[1] > until][-MAX_RUNS:]
    record = Erasure(context.catalog.hasher.erasure_digest(id_digest(user_id)), until, tuple(future_dated))
    erased += [
        *(Event(merged_id, "", ERASE, until, linked_id=user_id) for merged_id in viewer.merged),
        record,
    ]
    viewer.erase(record)
    return erased


def erased_interactions(context: ReducerContext, user_id: str, time: float) -> list[Interaction]:
    """Tells the ranking to forget a viewer, under every hash that it may know them by."""
    keys = range(len(context.catalog.hasher.keys))
    return [replace(context.without_play(user_id, "", time, key), erased=True) for key in keys]


def refuse_if_erased(viewer: Viewer, erasure: Erasure, event: Event) -> Effects | None:
    """What to do instead, if the event belongs to the time before this viewer's erasure."""
    stated = event.stated or event.time
    repeated = any(first <= stated <= last for first, last in erasure.future_dated)
    if repeated or (event.received or event.time) <= erasure.until:
        if event.kind == ABSORB and event.linked_id:  # the erasure came before the merge did
            return (_answer(event, erasure),)
        if repeated or stated <= erasure.until or event.received == UNDATED:
            return ()
        future_dated = with_time(erasure.future_dated, stated)
        viewer.erasure = replace(erasure, future_dated=future_dated, revision=erasure.revision + 1)
        return (viewer.erasure,)
    if event.via and event.via[1] <= erasure.until:
        # The device has not heard of the erasure yet. Its new play must not bring the account back.
        return _answer(event, erasure), replace(event, user_id=event.via[0], via=None, hops=0)
    return None


def pass_on(device: Viewer, event: Event) -> Effects | None:
    """The event for the account that it belongs to, or None if it stays with this id."""
    if device.account and event.hops and (event.linked_id == event.user_id or event.hops >= MAX_HOPS):
        device.sign_ins.append((device.sign_ins[-1][0], None))  # the merges form a circle, which ends here
        device.past_changed = True
        return None
    signed_in, account = owner_at(device.sign_ins, math.inf if event.hops else event.time)
    if account is None:
        return None
    if not isinstance(account, str) or event.own_only:
        return ()
    linked_id = event.linked_id if event.kind == ABSORB else None
    if linked_id and event.hops == 1:
        _link(device, linked_id)  # an erasure comes back down the chain one link at a time
    via = event.user_id, signed_in
    return (replace(event, user_id=account, linked_id=linked_id, hops=event.hops + 1, via=via),)


def link_device(account: Viewer, event: Event) -> Effects:
    """Remember the device of a play under two ids, so that an erasure reaches it."""
    if event.kind == ABSORB or event.linked_id is None or not _link(account, event.linked_id):
        return ()
    return (Event(event.linked_id, "", MERGE, event.time, linked_id=event.user_id, stated=event.stated),)


def restoring_events(viewer: Viewer, user_id: str, time: float) -> Iterator[Event]:
    """Events that add a copy of a viewer, taken at `time`, to whatever is known of them now."""
    for signed_in, account in viewer.sign_ins:
        if isinstance(account, str):
            yield Event(user_id, "", MERGE, signed_in, linked_id=account)
        else:
            yield Event(user_id, "", SIGN_OUT, signed_in)
    for part in viewer.take_history().encode_in_parts():
        yield Event(user_id, "", ABSORB, time, state=part)


def _digest(context: ReducerContext, account: str) -> bytes:
    """Names an account on a device that the account's erasure may never reach."""
    return context.catalog.hasher.erasure_digest(id_digest(account))


def _link(account: Viewer, merged_id: str) -> bool:
    if merged_id in account.merged:
        return False
    account.merged = [*account.merged[1 - _MAX_MERGED :], merged_id]
    account.past_changed = True
    return True


def _answer(event: Event, erasure: Erasure) -> Event:
    """The erasure, for the id that has passed an event on to an account that is gone."""
    device = event.via[0] if event.via else event.linked_id
    return Event(
        device or "", "", ERASE, erasure.until, linked_id=event.user_id, via=(event.user_id, event.time)
    )
