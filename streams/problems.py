"""What is wrong in this process. Each role passes it on to `nextreel status` and to Prometheus."""

import logging
import math
import time
from typing import Literal

from msgspec import Struct

from .metrics import LOST_RECORDS

log = logging.getLogger(__name__)

# Each is a label of the metric `nextreel_problem`, and has a row in docs/monitoring.md.
ProblemKind = Literal[
    "kafka_unavailable",
    "kafka_forbids",
    "topic_missing",
    "topic_setting",
    "topic_refuses",
    "open_transaction",
    "registry_unavailable",
    "redis_unavailable",
    "redis_full",
    "redis_evicts",
    "storage_unwritable",
    "storage_unreadable",
    "file_damaged",
    "backup_failed",
    "backup_of_other_system",
    "recovering",
    "counts_incomplete",
    "data_lost",
    "no_processor",
    "no_learner",
    "no_analyzer",
    "several_learners",
    "role_waiting",
    "role_stuck",
    "stalled",
    "far_behind",
    "api_overloaded",
    "api_cannot_accept",
    "rules_left_out",
    "unknown_event",
    "namespace_empty",
    "analysis_fault",
    "analyses_failing",
    "media_unavailable",
    "encoder_unavailable",
    "tagging_failed",
]


class Problem(Struct, frozen=True):
    kind: str  # a ProblemKind, or one that a newer process has reported
    message: str  # what is wrong, then what to do


_current: dict[tuple[str, str], tuple[Problem, float]] = {}  # each with the time at which it lapses
_losses: dict[str, str] = {}
_progress: dict[str, str] = {}


def report(kind: ProblemKind, message: str, *, about: str = "", lapses_s: float = math.inf) -> None:
    """The problem lasts until `clear`. `about` tells apart several of one kind, such as two topics.

    Where this process may never try again, give `lapses_s`: it ends then, unless it is reported anew.
    """
    problem = Problem(kind, message)
    if _current.get((kind, about), (None,))[0] != problem:
        log.error("%s", message)
    _current[kind, about] = problem, time.monotonic() + lapses_s


def clear(kind: ProblemKind, *, about: str = "") -> None:
    if _current.pop((kind, about), None):
        log.info("The problem `%s` is over.", kind)


def report_if(wrong: object, kind: ProblemKind, message: str, *, about: str = "") -> None:
    """For a check that is made again and again: it reports the problem, or clears it."""
    if wrong:
        report(kind, message, about=about)
    else:
        clear(kind, about=about)


def current() -> list[Problem]:
    # A copy first, because other threads report meanwhile.
    return [problem for problem, lapses in list(_current.values()) if time.monotonic() < lapses]


def show_progress(work: str, message: str | None) -> None:
    """Say how far some long work has come, or with None that it is done. It is no problem."""
    if message:
        _progress[work] = message
    else:
        _progress.pop(work, None)


def in_progress() -> list[str]:
    return list(_progress.values())


def report_loss(topic: str, records: int, message: str) -> None:
    """Report records that are gone for good. The message names the topic, and is kept in Redis."""
    log.error("%s", message)
    LOST_RECORDS.labels(topic).inc(records)
    _losses[topic] = message


def unsaved_losses() -> dict[str, str]:
    """The message for each topic, until the caller has stored it and removed it from here."""
    return _losses
