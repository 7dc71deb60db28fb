"""Where newcomers start each show, which tells a serial from the news when no `order` is given."""

import numpy as np

from ..index.long_history import read_long_history
from ..index.shows import Show
from ..schema.fields import id_key
from ..schema.interactions import Interaction
from ..schema.videos import TRAILER, Analysis, Video
from .base import Source

_HALF_LIFE_S = 7 * 86400  # a daily show's first edition had newcomers too, while it was the latest
_FEWEST_EPISODES = 5  # in a shorter show, the first and the latest lie too close to tell apart
_FEWEST_NEWCOMERS = 4.5  # five, less their decay; fewer could be strays at a serial's finale
_LATEST_SHARE, _MOST_LATEST = 4, 7  # the latest editions are the last quarter, and a week's at most


class ShowStarts(Source):
    name, everyday = "starts", False
    counts_by_row, facts_by_row = ("newcomers", "counted_at"), ("series",)

    def setup(self) -> None:
        self.newcomers, self.counted_at = np.zeros(0), np.zeros(0)  # a decayed count, and its time
        self.series = np.zeros(0, np.int64)  # the `id_key` of the row's series, or 0

    def put(self, row: int, video: Video | None, analysis: Analysis | None) -> None:
        series_id = video and video.asset_type != TRAILER and video.series_id
        self.series[row] = id_key(series_id) if series_id else 0

    def count(self, row: int, interaction: Interaction, earlier: np.ndarray) -> None:
        # Whoever comes from one of our lists starts where we sent them, which would only confirm our guess.
        if not (interaction.first and (series := self.series[row])) or interaction.recommendation_id:
            return
        if series in self.series[earlier]:
            return
        sequence = interaction.sequence
        if (
            sequence
            and sequence.older
            and series in self.series[read_long_history(sequence, self.store).rows]
        ):
            return
        time = max(interaction.time, self.counted_at[row])
        self.newcomers[row] *= 0.5 ** ((time - self.counted_at[row]) / _HALF_LIFE_S)
        self.newcomers[row] += 0.5 ** ((time - interaction.time) / _HALF_LIFE_S)
        self.counted_at[row] = time

    def at_the_latest(self, show: Show) -> bool:
        """Whether more newcomers have lately started at the latest editions than at a season's first."""
        if (count := len(show.episodes)) < _FEWEST_EPISODES:
            return False
        editions, newcomers = show.episodes[-min(count // _LATEST_SHARE, _MOST_LATEST) :], self.newcomers.item
        latest = [row for rows in editions for row in rows if newcomers(row) and row not in show.premieres]
        if not latest or sum(map(newcomers, latest)) < _FEWEST_NEWCOMERS:
            return False
        rows = latest + show.premieres
        times = self.counted_at[rows]
        lately = self.newcomers[rows] * 0.5 ** ((times.max() - times) / _HALF_LIFE_S)
        return bool(lately[: len(latest)].sum() > lately[len(latest) :].sum())
