"""The manual's rules in their plainest form: one step at a time, in order, with no servers."""

from collections import Counter, defaultdict


class Rules:
    def __init__(self):
        self.titles = {}  # of the videos that exist
        self.histories = defaultdict(dict)  # the share that each viewer has watched of each video
        self.words = defaultdict(dict)  # by viewer, then by (what, video): the step and the latest word
        self.links = {}  # the account that an id is signed in to, or was merged into
        self.ever_linked = defaultdict(set)
        self.step = 0
        self.played_at = {}  # the step, by (viewer, video)
        self.erased = {}  # the step, by viewer
        self.removed = {}  # the step, by (viewer, video)
        self.plays = Counter()
        # An erasure or a removal may reach the processor before a play that was sent earlier.
        self.plays_in_flight = []
        self.plays_overtaken = Counter()

    def owner(self, viewer):
        while viewer in self.links:
            viewer = self.links[viewer]
        return viewer

    def family(self, account):
        """The account, and every id that was ever merged into it."""
        return {account}.union(*map(self.family, self.ever_linked[account]))

    def history(self, viewer):
        return self.histories[self.owner(viewer)]

    def play(self, viewer, video, watched):
        history = self.history(viewer)
        history[video] = max(history.get(video, 0), watched)
        self.plays[video] += 1
        self.played_at[self.owner(viewer), video] = self._next_step()
        self.plays_in_flight.append((viewer, self.owner(viewer), video))

    def say(self, viewer, kind, subject):
        """`subject` is a video, or for `settings` an interest."""
        words, step = self.words[self.owner(viewer)], self._next_step()
        if kind == "settings":
            words["interests", ""] = step, [subject]
        else:
            what = "saved" if kind in ("save", "unsave") else "not_interested"
            words[what, subject] = step, kind in ("save", "not_interested")

    def said(self, viewer):
        """My list and "not interested", latest first, and the interests."""
        words = sorted(self.words[self.owner(viewer)].items(), key=lambda pair: -pair[1][0])
        said = {
            name: [video for (what, video), (_, holds) in words if what == name and holds]
            for name in ("saved", "not_interested")
        }
        return said | {"interests": dict(words).get(("interests", ""), (0, []))[1]}

    def play_long_ago(self, account, video, watched):
        if account not in self.erased and (account, video) not in self.removed:
            self.play(account, video, watched)

    def sign_in(self, viewer, account):
        history = self.history(account)
        for video, watched in self.histories.pop(viewer, {}).items():
            # What was played before the account's erasure, or its removal of that video, stays out.
            played_at, owner = self.played_at[viewer, video], self.owner(account)
            if played_at > max(
                self.erased.get(account, 0), self.erased.get(owner, 0), self.removed.get((owner, video), 0)
            ):
                history[video] = max(history.get(video, 0), watched)
                self.played_at[owner, video] = played_at
        words = self.words[self.owner(account)]
        for key, word in self.words.pop(viewer, {}).items():
            if word[0] > max(self.erased.get(account, 0), self.erased.get(self.owner(account), 0)):
                words[key] = max(word, words.get(key, word))
        self.links[viewer] = account
        self.ever_linked[account].add(viewer)

    def sign_out(self, device):
        del self.links[device]

    def remove(self, account, video):
        del self.histories[account][video]
        self.removed[account, video] = self._next_step()
        self._overtake({account}, video)

    def erase(self, viewer):
        account = self.owner(viewer)
        family = self.family(account)
        # A device that has moved on to another account stays with that one.
        gone = {each for each in family if each not in self.links or self.owner(each) == account}
        self._overtake(gone)
        for each in gone:
            self.histories.pop(each, None)
            self.words.pop(each, None)
            self.links.pop(each, None)
            self.ever_linked.pop(each, None)
        self.removed = {key: step for key, step in self.removed.items() if key[0] not in gone}
        self.erased |= dict.fromkeys(gone, self._next_step())

    def upload(self, video, title):
        self.titles[video] = title

    def delete(self, video):
        del self.titles[video]

    def settle(self):
        """The system has caught up, so nothing sent so far can be overtaken."""
        self.plays_in_flight.clear()

    def play_counts(self, video):
        return range(self.plays[video] - self.plays_overtaken[video], self.plays[video] + 1)

    def _next_step(self):
        self.step += 1
        return self.step

    def _overtake(self, viewers, only=None):
        for viewer, owner, video in self.plays_in_flight:
            if viewers & {viewer, owner, self.owner(owner)} and only in (None, video):
                self.plays_overtaken[video] += 1
