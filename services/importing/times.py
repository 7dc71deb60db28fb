"""Dates and times, as people, databases and spreadsheets write them."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from statistics import mode
from typing import Any
from zoneinfo import ZoneInfo

from ...models.schema.fields import BadRecord
from ...streams.errors import OperatorError
from ..read_options import Ambiguous, ReadOptions
from .cells import PLACEHOLDERS, Placeholder
from .numbers import Numbers
from .tally import Tally

_DAY_S, _YEAR_S = 86400, 31_556_952
_YEAR_1800, _YEAR_1980, _YEAR_2200 = -5364662400, 315532800, 7258118400
# A date that was never set comes out as the day from which its program counts.
_ZERO_DAYS = [datetime(*day, tzinfo=UTC).timestamp() for day in ((1899, 12, 30), (1900, 1, 1), (1970, 1, 1))]
_NO_DATE = re.compile(r"[0\s:./T-]+Z?|null|none|-infinity", re.IGNORECASE)  # such as MySQL's 0000-00-00
_NO_END = PLACEHOLDERS | {"never", "forever", "unlimited", "perpetual", "perpetuity", "open", "infinity"}
# How far ahead a two-digit year may lie, before it is taken to be of the last century.
_YEARS_AHEAD = {"available_from": 20, "available_until": 100, "starts_at": 20, "ends_at": 20}

_SERIAL_EPOCH = datetime(1899, 12, 30)
_SERIAL_DAYS = 10_000, 80_000  # 1927 to 2119, or as Unix seconds the first day of 1970
_LAST_SERIAL_DAY = 2_958_465  # 9999-12-31
_SMALL = 1e8  # as Unix seconds, anything less is before 1974
# Counts of 100 ns: the range that dates of our era fall in, and the seconds from their start to 1970.
_TICKS = {".NET ticks": (5.9e17, 6.5e17, 62135596800), "Windows file times": (1.2e17, 1.4e17, 11644473600)}
_YEAR = re.compile(r"((?:1[89]|[239]\d)\d\d)(?:\.0)?")
_COMPACT = re.compile(r"(?:1[89]|2[01]|[29]9|30)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])(?:\d{4}|\d{6})?")

_CLOCK = re.compile(
    r"[\sT,]+(\d\d?):(\d\d)(:\d\d(?:[.,]\d+)?)?\s*(?:([AP])\.?M\.?)?\s*(Z|UTC|GMT)?\s*"
    r"(?:([-+]\d\d(?::?\d\d)?)(?:\s*[(\[].*)?)?$"  # JavaScript and Java name the zone after the offset
)
_FILLERS = re.compile(r"^(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*|(?<=\d)(?:ST|ND|RD|TH)|(?<=SEP)T\b")
_PLAIN_LAYOUTS = "%Y %m %d|%d %b %Y|%d %B %Y|%b %d %Y|%B %d %Y|%Y %b %d|%d %b %y|%Y %m|%b %Y|%B %Y"
_LAYOUTS = {"day-first": "%d %m %Y|%d %m %y", "month-first": "%m %d %Y|%m %d %y", "year-first": "%y %m %d"}


class Times:
    """Reads the times in the column of one field. `sample` holds some, and may show how they are written."""

    def __init__(
        self,
        field: str,
        column: str,
        sample: Sequence[Any],
        options: ReadOptions,
        numbers: Numbers,
        tally: Tally,
    ) -> None:
        self._field, self._column, self._numbers, self._tally = field, column, numbers, tally
        self._zone, self._dates = _time_zone(options.timezone), options.dates
        self._zone_is_stated, self._century_is_noted = bool(options.timezone), False
        self._tomorrow = time.time() + _DAY_S
        # Nobody announces a video ten years ahead, and such a date would head the new videos until then.
        self._latest = self._tomorrow + 10 * _YEAR_S if field == "published_at" else _YEAR_2200 - 1
        texts = [text for text in map(str, sample) if not self._year(text)]
        # The order of day and month, and the kind of number, are those that most of the sample has.
        self._order = options.dates if options.dates in _LAYOUTS else _evident_order(texts)
        amounts = [float(text) for text in texts if _is_plain(text.removeprefix("-")) and float(text)]

        def share(test: Callable[[float], object]) -> float:
            return sum(map(bool, map(test, amounts))) / max(len(amounts), 1)

        self._unit = mode(sorted(map(self._own_unit, amounts), reverse=True) or [1])
        self._mostly_seconds = self._unit == 1 and 2 * len(amounts) > len(sample)
        self._compact = options.dates != "unix" and share(lambda n: _COMPACT.fullmatch(f"{n:.0f}")) > 0.5
        # A log may count seconds from its own start, and so pass through the numbers that look like days.
        self._counts_seconds = (
            options.dates == "unix" or share(lambda n: n < _SMALL and not _is_day(n)) >= 0.5
        )
        self._ticks_offset = None
        for name, (low, high, offset) in _TICKS.items():
            if share(lambda n: low < n < high) > 0.5:  # noqa: B023
                self._ticks_offset = offset
                tally.note(f"`{column}` was read as {name}")

    def __call__(self, value: Any) -> float | str:
        """Unix seconds, or for an event with an offset ISO 8601, which tells the viewer's time of day."""
        if self._mostly_seconds:  # the usual case, and the quickest
            try:
                if _YEAR_1980 < (seconds := float(value)) < self._tomorrow:
                    return seconds
            except (ValueError, TypeError, OverflowError):
                pass
        if year := self._year(value):
            # The year's second day is checked, because the first of 1970 would be taken for no date.
            return self._checked(datetime(year, 1, 2, tzinfo=UTC).timestamp()) - _DAY_S
        if type(value) is str and not _is_plain(value):
            moment = self._from_text(value)
        elif isinstance(value, date):
            moment = self._from_text(value.isoformat())
        else:
            moment = self._from_number(self._numbers.number(value))
        if not isinstance(moment, datetime):
            return moment if _YEAR_1980 < moment < self._tomorrow else self._checked(moment)
        if moment.tzinfo is None:
            if not self._zone_is_stated and (moment.hour or moment.minute):
                self._zone_is_stated = True
                self._tally.note(
                    f"`{self._column}` states no zone and was read as UTC; --timezone changes that"
                )
            moment = moment.replace(tzinfo=self._zone)
        seconds = self._checked(moment.timestamp())
        return moment.isoformat() if self._field == "timestamp" and moment.utcoffset() else seconds

    def _year(self, value: Any) -> int | None:
        found = self._field != "timestamp" and _YEAR.fullmatch(str(value))
        return int(found[1]) if found else None

    def _checked(self, seconds: float) -> float:
        """Deals with the dates that programs write for "never" and "not known", and remarks on odd ones."""
        field = self._field
        if _YEAR_1980 < seconds < self._tomorrow:
            return seconds
        if seconds > self._latest:
            if field == "available_from":
                return self._latest  # leaving it out would release the video
            raise Placeholder("means no end" if field == "available_until" else "is too far in the future")
        if not seconds >= _YEAR_1800:
            raise Placeholder("is before the year 1800")
        # A zone moves midnight by up to 14 hours, in steps of half an hour.
        if seconds == -1 or (not seconds % 1800 and any(abs(seconds - day) <= 50400 for day in _ZERO_DAYS)):
            if field not in ("published_at", "timestamp"):
                raise Placeholder("stands for no date")
            self._remark("on the first day of 1900 or 1970, which may stand for no date")
        elif seconds >= self._tomorrow and field not in _YEARS_AHEAD:
            self._remark("in the future")
        return seconds

    def _remark(self, what: str) -> None:
        self._tally.remark(f"with `{self._column}` {what}")

    def _own_unit(self, amount: float) -> float:
        """How many of the number's units make a second, going by its size alone."""
        # Only a publication can really lie in the 1970s. Elsewhere such a reading is the year 9999 misread.
        is_year_9999 = amount > 1e11 and f"{amount:.0f}".startswith("253402")
        least = _YEAR_2200 / 1000 if self._field == "published_at" and not is_year_9999 else _YEAR_1980
        return next((unit for unit in (1e9, 1e6, 1e3) if abs(amount) / unit >= least), 1)

    def _from_number(self, amount: float) -> float | datetime:
        if self._ticks_offset:
            return amount / 1e7 - self._ticks_offset
        if self._dates == "serial" and 0 < amount < _LAST_SERIAL_DAY + 0.99999:
            return _SERIAL_EPOCH + timedelta(seconds=round(amount * _DAY_S))
        if self._compact or (amount < _SMALL and not self._counts_seconds):
            if _SERIAL_DAYS[0] <= amount <= _SERIAL_DAYS[1]:
                raise Ambiguous("may be a spreadsheet's day number. Add --dates serial or --dates unix")
            if _COMPACT.fullmatch(digits := f"{amount:.0f}"):
                with suppress(ValueError):
                    return datetime.strptime(digits.ljust(14, "0"), "%Y%m%d%H%M%S")
        if _YEAR_1980 < (seconds := amount / self._unit) < self._tomorrow:
            return seconds
        # A column may mix units. But near 1970 milliseconds look like seconds, and then whole days tell.
        own = self._own_unit(amount)
        is_whole_day = own < self._unit and not seconds % _DAY_S
        if own != self._unit and not is_whole_day and _YEAR_1980 < amount / own < _YEAR_2200:
            return amount / own
        if self._unit == 1 and 0 < amount < _SMALL and amount % _DAY_S and self._dates != "unix":
            self._remark("so small that, read as Unix seconds, it is before 1974")
        return seconds

    def _from_text(self, text: str) -> float | datetime:
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        day_text, clock = _day_and_clock(text)
        if days := _readings(day_text):
            day = self._day(day_text, days)
            with suppress(ValueError):
                return datetime.fromisoformat(f"{day}T{clock}")
        if _NO_DATE.fullmatch(text) or (self._field == "available_until" and text.casefold() in _NO_END):
            raise Placeholder("stands for no date")
        try:
            return self._from_number(self._numbers.number(text))
        except BadRecord:
            raise BadRecord("is not a time, such as 2027-01-31T20:15:30Z or Unix seconds") from None

    def _day(self, text: str, days: dict[str | None, date]) -> date:
        if None not in days and self._order:
            if self._order not in days:
                raise BadRecord(f"is not {self._order}, as the file's dates are")
            days = {self._order: days[self._order]}
        day, *others = {day for order, day in days.items() if order != "year-first" or len(days) == 1}
        if others:
            raise Ambiguous(
                "may have the day or the month first. Add --dates day-first or --dates month-first"
            )
        if str(day.year) not in text:
            latest = date.today() + timedelta(days=365 * _YEARS_AHEAD.get(self._field, 1))
            if (day := day.replace(year=2000 + day.year % 100)) > latest:
                day = day.replace(year=day.year - 100)
            if not self._century_is_noted:
                self._century_is_noted = True
                self._tally.note(
                    f"`{self._column}` has two-digit years, read as no later than {min(latest.year, 2099)}: "
                    f"{text!r} as {day}" + ("" if None in days else "; --dates gives the order")
                )
        return day


def _time_zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (KeyError, ValueError, OSError):
        raise OperatorError(f"--timezone is {name!r}, which is no name such as Europe/Paris.") from None


def _is_plain(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def _is_day(amount: float) -> bool:
    return _SERIAL_DAYS[0] <= amount <= _SERIAL_DAYS[1] or bool(_COMPACT.fullmatch(f"{amount:.0f}"))


def _evident_order(texts: Sequence[str]) -> str | None:
    """The one order that fits all the dates. The year is taken to come first only if nothing else fits."""
    readings = [_readings(_day_and_clock(text)[0]) for text in texts if not _is_plain(text)]
    doubtful = [days for days in readings if days and None not in days]
    fitting = [order for order in _LAYOUTS if all(order in days for days in doubtful)]
    return fitting[0] if fitting and not {"day-first", "month-first"} <= set(fitting) else None


def _day_and_clock(text: str) -> tuple[str, str]:
    """The day as it is written, and the time of day in ISO 8601."""
    text = text[:100].upper()
    found = _CLOCK.search(text)
    if not found:
        return text, "00:00"
    hour, minute, second, half, utc, offset = found.groups("")
    hours = int(hour) % 12 + 12 * (half == "P") if half else int(hour)
    return text[: found.start()], f"{hours:02}:{minute}{second}{offset or (utc and 'Z')}"


@lru_cache(maxsize=8192)
def _readings(text: str) -> dict[str | None, date]:
    """The day in each order that the text can have, or under None where only one order is possible."""
    words = " ".join(re.split(r"[\s,./-]+", _FILLERS.sub("", text))).strip()
    if day := _first_fit(words, _PLAIN_LAYOUTS):
        return {None: day}
    return {order: day for order, layouts in _LAYOUTS.items() if (day := _first_fit(words, layouts))}


def _first_fit(words: str, layouts: str) -> date | None:
    for layout in layouts.split("|"):
        with suppress(ValueError):
            return datetime.strptime(words, layout).date()
    return None
