"""The join with no servers, and lists for it."""

from nextreel.models.analytics.database import DAY_S, open_database
from nextreel.models.analytics.join import Join, split_of
from nextreel.models.analytics.reports import Grouping, experiment_report
from nextreel.models.analytics.summaries import arms_of, totals_of
from nextreel.models.schema.served import Served, ServedRow
from tests.support.records import T0, VIDEOS, Reference

SHARES = {"a": 0.5, "b": 0.5}


def served(list_id, user="u", scenario="a", at=T0, experiment="trial", shares=SHARES, **rows):
    rows = tuple(
        ServedRow(name, tuple(videos)) for name, videos in (rows or {"for_you": ["v1", "v2"]}).items()
    )
    videos = tuple(video for row in rows for video in row.video_ids)
    return Served(list_id, "home", scenario, experiment, user, at, True, videos, rows, shares=shares)


class Joined:
    """Takes lists and playback records, as the learner would. Each video lasts 600 s."""

    def __init__(self):
        self.reference, self.join, self.now = Reference(VIDEOS), Join(open_database()), T0
        self.hasher = self.reference.catalog.hasher

    def serve(self, *lists):
        self.join.add_lists(lists, self.hasher)

    def interactions_of(self, *records):
        self.reference.watches = []
        return self.reference.observe(records).watches

    def observe(self, *records):
        self.now += 1
        self.join.add_interactions(self.interactions_of(*records), self.now)

    def read_plays(self):
        self.now += 100
        due = self.join.due_for_a_check(self.now, 1000, self.hasher)
        viewers = [(credit, user and self.reference.viewer(user)) for credit, user in due]
        return [(credit, viewer and viewer.play_of(credit.video_id)) for credit, viewer in viewers]

    def check(self, plays=None):
        self.join.add_checks(self.read_plays() if plays is None else plays, self.now, DAY_S)

    def grouped(self, *by, **wanted):
        grouping = Grouping(by, wanted)
        for (day,) in self.join.db.execute("SELECT DISTINCT day FROM totals").fetchall():
            grouping.add(day, totals_of(self.join.db, day))
        return grouping

    def total(self):
        return figures(self.grouped().overall())

    def by_row(self):
        return {group.row: figures(group) for group in self.grouped("row").groups()}

    def report(self, shares=SHARES):
        return experiment_report("trial", shares, arms_of(self.join.db, "trial", split_of(shares)), self.now)


def figures(group):
    return group.lists, group.clicks, group.plays, group.completions, group.watch_s
