"""Draws what viewers and editors do, sends it to a system, and tells the rules of it."""

import itertools
import random
from collections import Counter

DURATION_S = 100
HOUR_S = 3600
YEAR_S = 365 * 24 * HOUR_S
# Ids and descriptions carry a mark, so that a search of the stored bytes can find them.
VIEWER_MARK = "viewer-mark-"
TEXT_MARK = "text-mark-"


class Traffic:
    """`outlet` takes what is sent: `ServerOutlet` for real servers, or a `Simulation`."""

    def __init__(self, outlet, rules, seed):
        self.outlet, self.rules, self.chance = outlet, rules, random.Random(seed)
        self.accounts = [f"{VIEWER_MARK}account{n}" for n in range(8)]
        self.devices = [f"{VIEWER_MARK}device{n}" for n in range(6)]
        self.videos = [f"v{n}" for n in range(20)]
        self.drawn = Counter()
        self.ever_deleted = set()
        self.journal = []
        self._numbers = itertools.count()
        self._sent = []
        # Ids whose link has changed since the system last caught up. An event that overtook the change
        # would rightly go to the account before, so they wait.
        self._waiting = set()

    def run(self, steps, *, http):
        """`http` allows the steps that need the API and its Kafka to be up."""
        weights = {
            self.play: 30,
            self.play_with_clock_ahead: 5,
            self.play_with_clock_behind: 3,
            self.speak: 12,
            self.repeat: 10,
            self.transaction: 3,
            self.sign_in: 6,
            self.sign_out: 2,
            self.upload: 3,
            self.delete: 2,
        }
        if http:
            weights |= {self.merge_accounts: 2, self.remove_from_history: 4, self.erase: 4}
        for step in self.chance.choices(list(weights), list(weights.values()), k=steps):
            self.drawn[step.__name__] += step() is not False

    def settle(self):
        self._waiting.clear()
        self.rules.settle()

    # A step returns False if there is nobody whom it could happen to.

    def play(self):
        if not (viewer := self._choose(self.accounts + self.devices)):
            return False
        record = self._summary(viewer)
        self._send("playback", [record])
        self.rules.play(viewer, record["video_id"], record["watched"])

    def play_with_clock_ahead(self):
        if not (viewer := self._choose(self.accounts + self.devices)):
            return False
        summary, ahead_s = self._summary(viewer), self.chance.choice([36 * HOUR_S, 10 * YEAR_S])
        watched, began = summary.pop("watched"), summary["timestamp"] + ahead_s
        # Far apart, so that the heartbeats of two plays do not mingle.
        began += HOUR_S * summary["session_id"]
        seconds = range(0, round(watched * DURATION_S) + 1, 10)
        beat = summary | {"type": "progress", "duration_s": DURATION_S}  # the video may be deleted
        beats = [beat | {"position_s": at, "timestamp": began + at} for at in seconds]
        self._send("playback", beats)
        self.rules.play(viewer, summary["video_id"], watched)

    def play_with_clock_behind(self):
        rules = self.rules
        never_merged = [each for each in self.accounts if each not in rules.links]
        if not (account := self._choose(never_merged)):
            return False
        record = self._summary(account)
        record["timestamp"] -= YEAR_S
        self._send("playback", [record])
        rules.play_long_ago(account, record["video_id"], record["watched"])

    def speak(self):
        if not (viewer := self._choose(self.accounts + self.devices)):
            return False
        kind = self.chance.choice(["save", "save", "unsave", "not_interested", "unrate", "settings", "click"])
        record = self._summary(viewer) | {"type": kind, "video_id": self.chance.choice(self.videos[:4])}
        del record["watched"]
        if kind == "settings":
            record["interests"] = [record.pop("video_id")]
        self._send("playback", [record])
        if kind != "click":  # which must count as no play
            self.rules.say(viewer, kind, record.get("video_id") or record["interests"][0])
        self.rules.plays_in_flight.append((viewer, self.rules.owner(viewer), None))

    def repeat(self):
        topic, records, partition = self.chance.choice(self._sent)
        # Of a play that is dated ahead, the copy that is read first counts, so it must not be overtaken.
        ahead = records[0].get("type") == "progress"
        self._send(topic, records, partition if ahead else None, remember=False)

    def transaction(self):
        if not (viewer := self._choose(self.accounts + self.devices)):
            return False
        records, commits = [self._summary(viewer) for _ in range(3)], self.chance.random() < 0.5
        self._send("playback", records, remember=commits, commits=commits)
        if not commits:
            self.journal.append("aborted")
            self.drawn["aborted_transaction"] += 1
            return True
        for record in records:
            self.rules.play(viewer, record["video_id"], record["watched"])

    def sign_in(self):
        device, account = self._choose(self.devices), self._choose(self.accounts)
        if not (device and account):
            return False
        ids = {"user_id": account, "anonymous_id": device}
        played = self.chance.random() < 0.5
        record = self._summary(account) if played else {"type": "sign_in", "timestamp": self.outlet.now()}
        self._send("playback", [record | ids])
        self.rules.sign_in(device, account)
        if played:
            self.rules.play(account, record["video_id"], record["watched"])
        self._waiting.add(device)

    def sign_out(self):
        if not (device := self._choose([each for each in self.devices if each in self.rules.links])):
            return False
        self._send("playback", [{"type": "sign_out", "anonymous_id": device, "timestamp": self.outlet.now()}])
        self.rules.sign_out(device)
        self._waiting.add(device)

    def merge_accounts(self):
        """Into a new account, so that chains grow and no circle forms."""
        if not (old := self._choose([each for each in self.accounts if each not in self.rules.links])):
            return False
        self.accounts.append(new := f"{VIEWER_MARK}account{len(self.accounts)}")
        self._call("merge", old, new)
        self.rules.sign_in(old, new)
        self.rules.removed |= {
            (new, v): step for (viewer, v), step in self.rules.removed.items() if viewer == old
        }
        self._waiting.add(new)

    def remove_from_history(self):
        if not (account := self._choose([each for each in self.accounts if self.rules.histories[each]])):
            return False
        video = self.chance.choice(sorted(self.rules.histories[account]))
        self._call("remove", account, video)
        self.rules.remove(account, video)

    def erase(self):
        if not (viewer := self._choose(self.accounts + self.devices)):
            return False
        account = self.rules.owner(viewer)
        family = self.rules.family(account)
        if any(self.rules.owner(each) != account for each in family & self._waiting):
            return False
        # A device's play for its previous account would be dropped if the erasure overtook it.
        if any(each in family and owner not in family for each, owner, _ in self.rules.plays_in_flight):
            return False
        self._call("erase", viewer)
        self.rules.erase(viewer)
        self._waiting |= family

    def upload(self, video=None):
        video, number = video or self.chance.choice(self.videos), next(self._numbers)
        record = {
            "video_id": video,
            "title": f"Cut {number}",
            "description": f"{TEXT_MARK}{number}",
            "tags": [f"topic{number % 4}"],
            "duration_s": DURATION_S,
            "updated_at": self.outlet.now() + self.chance.choice([0, 0, 0, 10 * YEAR_S]),
        }
        self._send("uploads", [record])
        self.rules.upload(video, record["title"])

    def delete(self, video=None):
        if not (video := video or self._choose(sorted(self.rules.titles))):
            return False
        self._send("uploads", [{"video_id": video, "deleted": True, "updated_at": self.outlet.now()}])
        self.rules.delete(video)
        self.ever_deleted.add(video)

    def _choose(self, ids):
        free = [each for each in ids if not {each, self.rules.owner(each)} & self._waiting]
        return self.chance.choice(free) if free else None

    def _summary(self, viewer):
        return {
            "anonymous_id" if viewer in self.devices else "user_id": viewer,
            "video_id": self.chance.choice(self.videos),
            "watched": self.chance.randint(1, 10) / 10,
            "session_id": next(self._numbers),
            "timestamp": self.outlet.now(),
        }

    def _send(self, topic, records, partition=None, remember=True, commits=None):
        """Playback goes to any partition, as from a producer that sets no key. Uploads go by video."""
        if partition is None:
            partition = self.chance.randrange(self.outlet.partitions)
        self.outlet.send(topic, records, partition, commits)
        self.journal.append(records)
        if remember:
            self._sent.append((topic, records, partition))

    def _call(self, operation, *ids):
        self.journal.append((self.outlet.now(), operation, *ids))
        getattr(self.outlet, operation)(*ids)
