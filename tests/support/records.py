"""Playback records and an in-memory reference, for tests of the fold and of the servers."""

from nextreel.models.catalog import Catalog
from nextreel.models.schema.events import Event, convert_event
from nextreel.models.schema.fields import id_digest
from nextreel.models.schema.videos import convert_video
from nextreel.models.viewers.audience import Audience
from nextreel.models.viewers.viewing import BEGUN

T0 = 1_700_000_000
VIDEOS = [{"video_id": f"v{n}", "tags": [f"t{n % 7}", "all"], "duration_s": 600} for n in range(400)]


def operation(kind, user, at, video="", linked=None):
    return Event(user, video, kind, T0 + at, linked_id=linked)


def history(reference, user="u"):
    return [play.video_id for play in reference.viewer(user).plays]


def report(kind, at, position=None, *, user="u", video="v", **fields):
    record = {"user_id": user, "video_id": video, "type": kind, "timestamp": T0 + at, **fields}
    return record if position is None else record | {"position_s": position}


def summary(video, watched, at, *, user="u", **fields):
    return {"user_id": user, "video_id": video, "watched": watched, "timestamp": T0 + at, **fields}


def heartbeats(start, end, at=0, **fields):
    """Steady playback from `start` to `end`, reported every ten seconds."""
    return [report("progress", at + p - start, p, **fields) for p in range(start, end + 1, 10)]


def visible(viewer):
    """What users can see of a viewer, to compare two of them by."""
    if viewer is None:
        return None
    history = [
        (p.video_id, p.watched, p.rating, p.position_s, p.opinion, p.viewing, p.finished)
        for p in viewer.plays
    ]
    choices = viewer.choices
    said = choices.saved(), choices.not_interested(), choices.settings, choices.clicks
    resumed = {video_id: p.viewing for video_id, p in viewer.bookmarks.items() if p.viewing.stage == BEGUN}
    tags = {tag: round(weight, 5) for tag, weight in viewer.tags().items() if abs(weight) > 1e-3}
    return history, tags, viewer.language, viewer.length, sorted(viewer.older.entries()), resumed, said


class Reference:
    """The fold with no servers."""

    def __init__(self, videos=(), scale="linear"):
        self.catalog = Catalog()
        self.audience = Audience(self.catalog, scale)
        self.watches = []
        self._uploads = 0
        self.upload(*videos)

    def upload(self, *videos):
        for fields in videos:
            self._uploads += 1
            video = convert_video(fields, T0 + self._uploads)
            self.catalog.upload(video, T0 + self._uploads)

    def observe(self, records, arrival=2 * T0):
        events = [convert_event(each, arrival) if isinstance(each, dict) else each for each in records]
        self.watches += self.audience.observe(events)
        return self

    def viewer(self, user="u"):
        return self.audience.viewer(user)

    def reopened(self, stored, user="u"):
        return self.audience.reducer.open(id_digest(user), stored)

    def through_storage(self, records):
        """Like `observe`, but every viewer is stored and read again after each record."""
        viewers = self.audience.viewers
        for record in records:
            self.observe([record])
            for user, viewer in viewers.items():
                viewers[user] = self.reopened(viewer.pack(), user)
        return self

    def play(self, video="v", user="u"):
        return next(play for play in self.viewer(user).plays if play.video_id == video)

    def plays(self, video="v"):
        return sum(watch.begun for watch in self.watches if watch.video_id == video)
