"""The tables that analytics keeps, in an SQLite database in memory, and the limits on their size.

A row takes far less memory than Python's objects would, and saving the database is one copy.
"""

import sqlite3
from contextlib import closing
from typing import NamedTuple

DAY_S = 86_400
WHOLE_LIST = ""  # in place of a row's name, for the totals of lists as a whole

# `viewer` is always a keyed hash, and `day` counts UTC days since 1970.
_SCHEMA = """
-- Totals that name nobody.
CREATE TABLE IF NOT EXISTS totals (
    id INTEGER PRIMARY KEY AUTOINCREMENT, day INT, list TEXT, row TEXT, scenario TEXT, experiment TEXT,
    lists INT DEFAULT 0, videos INT DEFAULT 0, clicked_lists INT DEFAULT 0, clicks INT DEFAULT 0,
    plays INT DEFAULT 0, completions INT DEFAULT 0, watch_ms INT DEFAULT 0,
    UNIQUE (day, list, row, scenario, experiment)
);
-- Recent lists, for plays to be joined with. `key` is a hash of the id.
CREATE TABLE IF NOT EXISTS lists (
    id INTEGER PRIMARY KEY, key INT UNIQUE, time REAL, viewer INT, sealed_id BLOB, arm INT, rows BLOB
);
CREATE INDEX IF NOT EXISTS lists_by_viewer ON lists (viewer) WHERE viewer IS NOT NULL;
-- What a viewer did with a video of a list. See `join.Credit`.
CREATE TABLE IF NOT EXISTS credits (
    id INTEGER PRIMARY KEY AUTOINCREMENT, viewer INT, video_id TEXT, list_key INT, state INT, touched REAL,
    latest REAL, check_at REAL, mark_ms INT, played INT, completed INT, watch_ms INT,
    day INT, list_total INT, row_total INT, owner INT, arm INT, sealed_id BLOB
);
CREATE INDEX IF NOT EXISTS credits_by_play ON credits (viewer, video_id);
CREATE INDEX IF NOT EXISTS credits_by_owner ON credits (owner) WHERE owner != viewer;
CREATE INDEX IF NOT EXISTS credits_waiting ON credits (list_key) WHERE day IS NULL;
CREATE INDEX IF NOT EXISTS credits_to_check ON credits (check_at) WHERE check_at IS NOT NULL;
-- An arm is one variant of an experiment under one split. It keeps one viewer in `sample`.
CREATE TABLE IF NOT EXISTS arms (
    id INTEGER PRIMARY KEY AUTOINCREMENT, experiment TEXT, split TEXT, scenario TEXT,
    began REAL, latest REAL, sample INT, UNIQUE (experiment, split, scenario)
);
CREATE TABLE IF NOT EXISTS exposures (
    arm INT, viewer INT, lists INT, plays INT DEFAULT 0, watch_ms INT DEFAULT 0, PRIMARY KEY (arm, viewer)
) WITHOUT ROWID;
-- How much of a day's totals comes from each viewer, to hold them to their share.
CREATE TABLE IF NOT EXISTS usage (
    day INT, viewer INT, lists INT DEFAULT 0, clicks INT DEFAULT 0, watch_ms INT DEFAULT 0,
    PRIMARY KEY (viewer, day)
) WITHOUT ROWID;
-- Recent erasures, because a viewer's lists may be read after their erasure is.
CREATE TABLE IF NOT EXISTS erasures (viewer INTEGER PRIMARY KEY, time REAL);
"""


class Retention(NamedTuple):
    """How long rows are kept, and how many. Together they come to about 500 MB at most."""

    list_s: float = 7 * DAY_S  # an e-mail's links are followed for days
    list_bytes: int = 200 * 2**20
    credit_s: float = DAY_S  # after its latest interaction
    credits: int = 500_000
    totals_days: int = 400  # so that a month can be compared with the year before
    totals: int = 200_000
    arm_s: float = 90 * DAY_S  # after its latest list
    exposures: int = 4_000_000
    usages: int = 1_000_000
    erasure_s: float = 4 * DAY_S  # as long as `served` may hold a record
    erasures: int = 500_000


_LIST_OVERHEAD_BYTES = 80  # of a row and its indexes, besides the two blobs


def open_database(image: bytes | memoryview | None = None) -> sqlite3.Connection:
    """Empty, or a copy of what `serialize` gave. Any thread may use it, but only one at a time."""
    db = sqlite3.connect(":memory:", check_same_thread=False)
    if image is not None:
        with closing(sqlite3.connect(":memory:")) as saved:
            saved.deserialize(image)
            saved.backup(db)  # a deserialised database could not grow past 1 GiB
    # `secure_delete` overwrites what is deleted, or an erased viewer would linger in the saved pages.
    db.executescript(f"PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; {_SCHEMA}")
    return db


def expire(db: sqlite3.Connection, retention: Retention, now: float) -> None:
    """Delete what is too old to be needed."""
    db.execute("DELETE FROM lists WHERE time < ?", (now - retention.list_s,))
    db.execute("DELETE FROM credits WHERE touched < ? AND check_at IS NULL", (now - retention.credit_s,))
    db.execute("DELETE FROM usage WHERE day < ?", ((now - retention.list_s - retention.credit_s) // DAY_S,))
    db.execute("DELETE FROM erasures WHERE time < ?", (now - retention.erasure_s,))
    db.execute("DELETE FROM totals WHERE day < ?", (now // DAY_S - retention.totals_days,))
    for experiment, split, latest, _ in _splits(db):
        if latest < now - retention.arm_s:
            _drop_split(db, experiment, split)
    db.commit()


def trim(db: sqlite3.Connection, retention: Retention, now: float) -> None:
    """Bring each table within its size, at the cost of the rows that matter least."""
    count, size = db.execute(
        "SELECT count(*), total(length(rows) + ifnull(length(sealed_id), 0)) FROM lists"
    ).fetchone()
    size += count * _LIST_OVERHEAD_BYTES
    while size > retention.list_bytes:
        size -= sum(
            freed + _LIST_OVERHEAD_BYTES
            for (freed,) in db.execute(
                "DELETE FROM lists WHERE id IN (SELECT id FROM lists ORDER BY id LIMIT ?) "
                "RETURNING length(rows) + ifnull(length(sealed_id), 0)",
                (count // 100 + 1,),
            )
        )
    # Credits with no list go first, since any client can make up ids.
    _keep(db, "credits", "id", retention.credits, "day IS NOT NULL, touched")
    _keep(db, "totals", "id", retention.totals, "day")
    _keep(db, "erasures", "viewer", retention.erasures, "time")
    _keep(db, "usage", "viewer, day", retention.usages, f"lists + clicks + watch_ms / {DAY_S}")
    while db.execute("SELECT count(*) FROM exposures").fetchone()[0] > retention.exposures:
        _thin_exposures(db, now)
    db.commit()


def _keep(db: sqlite3.Connection, table: str, key: str, most: int, least_first: str) -> None:
    if (excess := db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] - most) > 0:
        db.execute(
            f"DELETE FROM {table} WHERE ({key}) IN "
            f"(SELECT {key} FROM {table} ORDER BY {least_first} LIMIT ?)",
            (excess + most // 20,),  # some more, so that it need not sort again at once
        )


def _thin_exposures(db: sqlite3.Connection, now: float) -> None:
    """Drop the experiment that ended first, or else go on with a random half of the largest one's viewers."""
    splits = _splits(db)
    experiment, split, latest, _ = min(splits, key=lambda each: each[2])
    if latest < now - 7 * DAY_S:
        return _drop_split(db, experiment, split)
    experiment, split, *_ = max(splits, key=lambda each: each[3])
    halved = "UPDATE arms SET sample = 2 * sample WHERE experiment = ? AND split = ? RETURNING id, sample"
    for arm, sample in db.execute(halved, (experiment, split)).fetchall():
        db.execute("DELETE FROM exposures WHERE arm = ? AND viewer % ? != 0", (arm, sample))


def _splits(db: sqlite3.Connection) -> list[tuple[str, str, float, int]]:
    """Each experiment and split, with the time of its latest list and its number of viewers."""
    return db.execute(
        "SELECT experiment, split, max(latest), sum((SELECT count(*) FROM exposures WHERE arm = arms.id)) "
        "FROM arms GROUP BY experiment, split"
    ).fetchall()


def _drop_split(db: sqlite3.Connection, experiment: str, split: str) -> None:
    dropped = db.execute(
        "DELETE FROM arms WHERE experiment = ? AND split = ? RETURNING id", (experiment, split)
    )
    db.executemany("DELETE FROM exposures WHERE arm = ?", dropped.fetchall())
