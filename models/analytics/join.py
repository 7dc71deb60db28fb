"""Joins lists with the clicks and plays that name them. Either may come first, and a list may come twice."""

import hashlib
import sqlite3
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import astuple
from xxhash import xxh3_64_intdigest

from ..catalog.hashing import IdHasher
from ..schema.interactions import FINISHED, Interaction
from ..schema.served import Served, ServedRow
from ..viewers.plays import Play
from .database import DAY_S, WHOLE_LIST

# The most that one viewer adds to a day's figures. No person comes near them, but a script would.
MAX_LISTS = 1000
MAX_CLICKS = 1000
MAX_WATCH_MS = DAY_S * 1000

# A credit's state: clicked and not played yet; taking the play's seconds; followed by another viewing.
_CLICKED, _PLAYING, _OVER = range(3)
_CREDITS_A_PLAY = 20  # each interaction reads them all
_CLICK_LASTS_S = 3600  # a play that names no list is credited to a click this recent


class _Row(Struct, array_like=True, gc=False):
    """A row of a stored list. The first stands for the whole list, and has no videos."""

    total: int  # the id in the table `totals`
    videos: bytes = b""  # the CRC-32 of each id
    clicked: bool = False


class Credit(Struct, gc=False):
    """What one viewer did with one video of one list: a row of the table `credits`."""

    id: int | None
    viewer: int | None  # None once they are erased
    video_id: str
    list_key: int
    state: int = _CLICKED
    touched: float = 0  # when its latest interaction was read
    latest: float = 0  # the time of its latest event
    check_at: float | None = None  # when to read the play's seconds from the viewer's state
    mark_ms: int = 0  # the play's own total of time watched, as far as it has been credited
    played: int = 0
    completed: int = 0
    watch_ms: int = 0
    # These come from the list, once it is known.
    day: int | None = None
    list_total: int | None = None  # None if the credit does not count
    row_total: int | None = None
    owner: int | None = None  # the viewer whom the list was for, or else the one who played
    arm: int | None = None
    sealed_id: bytes | None = None


_encode = msgspec.msgpack.Encoder().encode
_decode_rows = msgspec.msgpack.Decoder(list[_Row]).decode
_SAVE_CREDIT = f"REPLACE INTO credits VALUES ({', '.join('?' * len(Credit.__struct_fields__))})"


def split_of(shares: Mapping[str, float]) -> str:
    """Names an experiment's shares. Other shares move viewers between variants, so results start afresh."""
    return ",".join(f"{name}={share:.9g}" for name, share in sorted(shares.items()) if share)


class Join:
    """Changes the database, and notes which days and arms it has changed."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.changed_days: set[int] = set()
        self.changed_arms: set[int] = set()
        # An erased viewer's state is gone, so the seconds that checks found there cannot be found again.
        self.needs_saving = False
        # Ids that have been looked up. They last for one call, since rows expire between calls.
        self._totals: dict[tuple[int, str, str, str, str], int] = {}
        self._arms: dict[tuple[str, str, str], tuple[int, int]] = {}

    def add_lists(self, lists: Iterable[Served], hasher: IdHasher) -> None:
        shown: Counter[int] = Counter()
        videos: Counter[int] = Counter()
        times: defaultdict[int, list[float]] = defaultdict(list)  # by arm
        for served in lists:
            if counted := self._add_list(served, hasher):
                rows, arm = counted
                for row in rows:
                    shown[row.total] += 1
                    videos[row.total] += len(row.videos) // 4
                videos[rows[0].total] += len(served.video_ids)
                if arm:
                    times[arm].append(served.timestamp)
        self.db.executemany(
            "UPDATE totals SET lists = lists + ?, videos = videos + ? WHERE id = ?",
            [(count, videos[total], total) for total, count in shown.items()],
        )
        self.db.executemany(
            "UPDATE arms SET latest = max(latest, ?2), began = min(began, ?3) WHERE id = ?1",
            [(arm, max(each), min(each)) for arm, each in times.items()],
        )
        self.changed_arms.update(times)
        self._totals.clear()
        self._arms.clear()
        self.db.commit()

    def add_interactions(self, interactions: Sequence[Interaction], now: float) -> None:
        """Each must come once, and a viewer's in the order in which they were made."""
        # Most plays have nothing to do with a list, and one query spares them one each.
        asked = msgspec.json.encode([each.viewer for each in interactions]).decode()
        query = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM credits WHERE viewer = value)"
        credited = {viewer for (viewer,) in self.db.execute(query, (asked,))}
        credited.update(each.viewer for each in interactions if each.recommendation_id)
        for interaction in interactions:
            if interaction.erased:
                self._erase(interaction.viewer, interaction.time)
            elif interaction.viewer in credited:
                self._add_interaction(interaction, now)
        self.db.commit()

    def due_for_a_check(self, now: float, most: int, hasher: IdHasher) -> list[tuple[Credit, str | None]]:
        """Plays that may have gone on since their latest interaction, each with the viewer's id if known.

        Heartbeats between milestones make no interactions, so only the viewer's state has their seconds.
        """
        found = self._credits("check_at <= ? ORDER BY check_at LIMIT ?", now, most)
        return [(credit, self._viewer_id(credit, hasher)) for credit in found]

    def add_checks(self, checks: Iterable[tuple[Credit, Play | None]], now: float, give_up_s: float) -> None:
        """Takes each play, as read from the viewer's state.

        Add all the interactions up to that reading first: one of them may have begun another viewing.
        """
        for read, play in checks:
            for credit in self._credits(
                "id = ? AND state = ? AND touched = ?", read.id, _PLAYING, read.touched
            ):
                # While Redis recovers from a loss, it may hold an older state of the play.
                if play and (play.latest >= credit.latest or play.watched_s * 1000 > credit.mark_ms):
                    self._advance(credit, play.watched_s)
                    credit.latest = max(credit.latest, play.latest)
                quiet_s = now - credit.touched
                # Each wait is half as long as all before it, which makes under 30 checks in a day.
                credit.check_at = now + max(quiet_s / 2, 1) if quiet_s < give_up_s else None
                self._save(credit)
        self.db.commit()

    def _add_list(self, served: Served, hasher: IdHasher) -> tuple[list[_Row], int | None] | None:
        """The list's rows and arm, or None if it does not count."""
        db, key, day = self.db, _key(served.id), int(served.timestamp // DAY_S)
        if db.execute("SELECT 1 FROM lists WHERE key = ?", (key,)).fetchone():
            return None
        viewer = arm = sealed_id = None
        erased = False
        if viewer_id := served.viewer_id:
            viewer = hasher.viewer_hash(viewer_id)
            erasure = db.execute("SELECT time FROM erasures WHERE viewer = ?", (viewer,)).fetchone()
            if erased := bool(erasure and served.timestamp <= erasure[0]):
                viewer = None
            elif not self._use(viewer, day, "lists", 1, MAX_LISTS):
                return None
            else:
                arm, sealed_id = self._expose(served, viewer), _sealed(viewer_id.encode(), viewer, hasher)

        rows = [_Row(self._total(day, served, WHOLE_LIST))]
        for row in served.rows or (ServedRow(served.list, served.video_ids),):  # 0.1.0 recorded no rows
            checksums = array("I", [crc32(video_id.encode()) for video_id in row.video_ids])
            rows.append(_Row(self._total(day, served, row.name), checksums.tobytes()))
        db.execute(
            "INSERT INTO lists VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            (key, served.timestamp, viewer, sealed_id, arm, _encode(rows)),
        )
        for credit in self._credits("list_key = ? AND day IS NULL ORDER BY id", key):
            self._find_list(credit)
            self._save(credit)
        if erased:  # the totals are then the same as if the list had been read before the erasure
            db.execute("DELETE FROM lists WHERE key = ?", (key,))
            db.execute("DELETE FROM credits WHERE viewer IS NULL AND list_key = ?", (key,))
        return rows, arm

    def _total(self, day: int, served: Served, row: str) -> int:
        labels = day, served.list, row, served.scenario, served.experiment or ""
        if (total := self._totals.get(labels)) is None:
            self.changed_days.add(day)
            total = self._totals[labels] = self.db.execute(
                "INSERT INTO totals (day, list, row, scenario, experiment) VALUES (?, ?, ?, ?, ?) "
                "ON CONFLICT DO UPDATE SET day = day RETURNING id",
                labels,
            ).fetchall()[0][0]
        return total

    def _expose(self, served: Served, viewer: int) -> int | None:
        """Count the viewer into the list's experiment, if it has one. Returns the arm."""
        if not (served.experiment and served.shares):
            return None
        labels = served.experiment, split_of(served.shares), served.scenario
        if labels not in self._arms:
            self._arms[labels] = self.db.execute(
                "INSERT INTO arms SELECT NULL, ?1, ?2, ?3, ?4, ?4, ifnull(max(sample), 1) FROM arms "
                "WHERE experiment = ?1 AND split = ?2 "
                "ON CONFLICT DO UPDATE SET sample = sample RETURNING id, sample",
                (*labels, served.timestamp),
            ).fetchall()[0]
        arm, sample = self._arms[labels]
        if viewer % sample == 0:
            self.db.execute(
                "INSERT INTO exposures (arm, viewer, lists) VALUES (?, ?, 1) "
                "ON CONFLICT DO UPDATE SET lists = lists + 1",
                (arm, viewer),
            )
        return arm

    def _add_interaction(self, interaction: Interaction, now: float) -> None:
        viewer, video_id, list_id = interaction.viewer, interaction.video_id, interaction.recommendation_id
        earlier = self._credits("viewer = ? AND video_id = ? ORDER BY touched, id", viewer, video_id)
        credit = None
        if list_id:
            key = _key(list_id)
            credit = next((each for each in earlier if each.list_key == key), None)
            if credit is None:
                if len(earlier) >= _CREDITS_A_PLAY:
                    oldest = next(each for each in earlier if each.state != _PLAYING)
                    self.db.execute("DELETE FROM credits WHERE id = ?", (oldest.id,))
                    earlier.remove(oldest)
                credit = Credit(None, viewer, video_id, key, touched=now)
                self._find_list(credit)
        only_rated = interaction.opinion and interaction.watched_s == interaction.was_watched_s
        if interaction.clicked or (only_rated and not interaction.begun):
            if credit and credit.state != _PLAYING:
                credit.state, credit.touched, credit.latest = _CLICKED, now, interaction.time
                self._save(credit)
            return
        if not list_id and interaction.begun:
            since = interaction.time - _CLICK_LASTS_S
            credit = next(
                (each for each in earlier[::-1] if each.state == _CLICKED and each.latest > since), None
            )

        playing = next((each for each in earlier if each.state == _PLAYING), None)
        if playing and interaction.begun and not interaction.was_watched_s:
            playing.mark_ms = 0  # the play was removed from the history, so its total has started again
        if not (list_id or interaction.begun):
            credit = playing
        elif playing and playing is not credit:
            self._advance(playing, interaction.was_watched_s)
            playing.state, playing.check_at = _OVER, None
            self._save(playing)
        if credit is None:
            return
        if credit is not playing:
            # A viewing whose first events named no list belongs to this one from its start.
            credit.mark_ms = round(interaction.was_watched_s * 1000) if interaction.begun or earlier else 0
        credit.state, credit.touched = _PLAYING, now
        credit.check_at = None if credit.list_total is None else now  # made-up ids must cost Redis nothing
        credit.latest = max(credit.latest, interaction.time)
        completed = interaction.watched >= FINISHED and (
            credit.completed or interaction.was_watched < FINISHED
        )
        self._advance(credit, interaction.watched_s, 1 - credit.played, completed - credit.completed)
        self._save(credit)

    def _advance(self, credit: Credit, watched_s: float, played: int = 0, completed: int = 0) -> None:
        """Credit what the play has gained. A late seek can take some of it back."""
        mark_ms = round(watched_s * 1000)
        watch_ms, credit.mark_ms = max(mark_ms - credit.mark_ms, -credit.watch_ms), mark_ms
        credit.played += played
        credit.completed += completed
        credit.watch_ms += self._count(credit, 0, played, completed, watch_ms)

    def _find_list(self, credit: Credit) -> None:
        """If the list is known, join the credit with it, and count all that it has gathered so far."""
        found = self.db.execute(
            "SELECT id, time, viewer, sealed_id, arm, rows FROM lists WHERE key = ?", (credit.list_key,)
        ).fetchone()
        if found is None:
            return
        number, time, owner, credit.sealed_id, credit.arm, packed = found
        credit.day, credit.owner = int(time // DAY_S), credit.viewer if owner is None else owner
        whole, *rows = _decode_rows(packed)
        checksum = crc32(credit.video_id.encode())
        row = next((row for row in rows if checksum in array("I", row.videos)), None)
        if row is None or not self._use(credit.owner, credit.day, "clicks", 1, MAX_CLICKS):
            return
        credit.list_total, credit.row_total = whole.total, row.total
        credit.check_at = credit.touched if credit.state == _PLAYING else None
        credit.watch_ms = self._count(credit, 1, credit.played, credit.completed, credit.watch_ms)
        for each in (whole, row):
            if not each.clicked:
                each.clicked = True
                self.db.execute(
                    "UPDATE totals SET clicked_lists = clicked_lists + 1 WHERE id = ?", (each.total,)
                )
        self.db.execute("UPDATE lists SET rows = ? WHERE id = ?", (_encode([whole, *rows]), number))

    def _count(self, credit: Credit, clicks: int, plays: int, completions: int, watch_ms: int) -> int:
        """Add to the totals of a credit that counts. Returns the time that the viewer's limit allows."""
        if (
            credit.day is None
            or credit.list_total is None
            or not (clicks or plays or completions or watch_ms)
        ):
            return watch_ms
        watch_ms = self._use(credit.owner, credit.day, "watch_ms", watch_ms, MAX_WATCH_MS)
        self.db.execute(
            "UPDATE totals SET clicks = clicks + ?, plays = plays + ?, completions = completions + ?, "
            "watch_ms = watch_ms + ? WHERE id IN (?, ?)",
            (clicks, plays, completions, watch_ms, credit.list_total, credit.row_total),
        )
        self.changed_days.add(credit.day)
        if credit.arm:
            self.db.execute(
                "UPDATE exposures SET plays = plays + ?, watch_ms = watch_ms + ? "
                "WHERE arm = ? AND viewer = ?",
                (plays, watch_ms, credit.arm, credit.owner),
            )
            self.changed_arms.add(credit.arm)
        return watch_ms

    def _use(self, viewer: int | None, day: int, column: str, amount: int, limit: int) -> int:
        """Take up to `amount` of what is left of the viewer's limit for the day."""
        if viewer is None or not amount:
            return amount
        used = self.db.execute(
            f"SELECT {column} FROM usage WHERE viewer = ? AND day = ?", (viewer, day)
        ).fetchone()
        if amount := min(amount, limit - (used[0] if used else 0)):
            self.db.execute(
                f"INSERT INTO usage (viewer, day, {column}) VALUES (?1, ?2, ?3) "
                f"ON CONFLICT DO UPDATE SET {column} = {column} + ?3",
                (viewer, day, amount),
            )
        return amount

    def _erase(self, viewer: int, time: float) -> None:
        """Lists that were served after the erasure, but read before it, are those of a new viewer."""
        db = self.db
        if not db.execute(
            "INSERT INTO erasures VALUES (?1, ?2) ON CONFLICT DO UPDATE SET time = ?2 WHERE time < ?2",
            (viewer, time),
        ).rowcount:
            return
        db.execute("DELETE FROM lists WHERE viewer = ? AND time <= ?", (viewer, time))
        db.execute("UPDATE credits SET viewer = NULL WHERE viewer = ? AND day IS NULL", (viewer,))
        states = db.execute("DELETE FROM credits WHERE viewer = ? RETURNING state", (viewer,)).fetchall()
        self.needs_saving |= (_PLAYING,) in states
        db.execute("DELETE FROM credits WHERE owner = ? AND owner != viewer", (viewer,))
        db.execute("DELETE FROM usage WHERE viewer = ?", (viewer,))
        left = db.execute(
            "DELETE FROM exposures WHERE arm IN (SELECT id FROM arms) AND viewer = ? RETURNING arm", (viewer,)
        )
        self.changed_arms.update(arm for (arm,) in left.fetchall())
        db.execute(
            "INSERT INTO exposures (arm, viewer, lists) SELECT arm, viewer, count(*) FROM lists "
            "JOIN arms ON arms.id = arm WHERE viewer = ? AND viewer % sample = 0 GROUP BY arm",
            (viewer,),
        )

    def _viewer_id(self, credit: Credit, hasher: IdHasher) -> str | None:
        """From any list that the viewer was served. A guest's id leads to their account too."""
        own = self.db.execute(
            "SELECT sealed_id FROM lists WHERE viewer = ? LIMIT 1", (credit.viewer,)
        ).fetchone()
        viewer, sealed_id = (credit.viewer, own[0]) if own else (credit.owner, credit.sealed_id)
        if viewer is None or sealed_id is None:
            return None
        return _sealed(sealed_id, viewer, hasher).decode(errors="replace")

    def _credits(self, condition: str, *values: object) -> list[Credit]:
        return [Credit(*row) for row in self.db.execute(f"SELECT * FROM credits WHERE {condition}", values)]

    def _save(self, credit: Credit) -> None:
        credit.id = self.db.execute(_SAVE_CREDIT, astuple(credit)).lastrowid


def _key(list_id: str) -> int:
    return xxh3_64_intdigest(list_id.encode()) >> 1  # SQLite's integers are signed


def _sealed(text: bytes, viewer: int, hasher: IdHasher) -> bytes:
    """Hides an id under the hash key, so that a snapshot alone names nobody. Twice gives the id back."""
    pad = hashlib.shake_256(b"%b%d" % (hasher.keys[0], viewer)).digest(len(text))
    return (int.from_bytes(text) ^ int.from_bytes(pad)).to_bytes(len(text))
