"""What reports are made from: small summaries of the database, which name no viewer."""

import sqlite3

import numpy as np
from msgspec import Struct

from .sequential_test import Moments, Sample, moments_of


class Total(Struct, array_like=True, gc=False):
    """One day's figures for one row of one kind of list, under one scenario."""

    list: str
    row: str
    scenario: str
    experiment: str  # empty outside an experiment
    figures: tuple[int, ...]  # lists, videos, clicked lists, clicks, plays, completions, milliseconds watched


class ArmSummary(Struct):
    moments: Moments = Moments()
    lists: int = 0
    watch_ms: int = 0
    began: float | None = None
    sample: int = 1


def totals_of(db: sqlite3.Connection, day: int) -> list[Total]:
    rows = db.execute(
        "SELECT list, row, scenario, experiment, lists, videos, clicked_lists, clicks, plays, completions, "
        "watch_ms FROM totals WHERE day = ?",
        (day,),
    )
    return [Total(row[0], row[1], row[2], row[3], row[4:]) for row in rows]


def arms_of(db: sqlite3.Connection, experiment: str, split: str) -> dict[str, ArmSummary]:
    """By scenario."""
    summaries, samples = {}, []
    for arm, scenario, began, sample in db.execute(
        "SELECT id, scenario, began, sample FROM arms WHERE experiment = ? AND split = ?", (experiment, split)
    ).fetchall():
        viewers, lists, plays = db.execute(
            "SELECT count(*), total(lists), total(plays) FROM exposures WHERE arm = ?", (arm,)
        ).fetchone()
        watched = db.execute("SELECT watch_ms FROM exposures WHERE arm = ? AND watch_ms > 0", (arm,))
        watch_ms = np.fromiter((each for (each,) in watched), np.int64)
        summaries[scenario] = ArmSummary(Moments(), int(lists), int(watch_ms.sum()), began, sample)
        samples.append(Sample(viewers, int(plays), watch_ms / 1000))
    for summary, moments in zip(summaries.values(), moments_of(samples) if samples else (), strict=True):
        summary.moments = moments
    return summaries
