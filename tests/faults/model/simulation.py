"""The processor's stages in memory, with each order of delivery and each crash that the real ones allow."""

import random
from collections import Counter
from copy import copy

from nextreel.models.catalog import Catalog, Erasure, next_upload
from nextreel.models.catalog.hashing import new_hash_key
from nextreel.models.schema.events import ERASE, FORGET, MERGE, Event, convert_event, with_sign_ins
from nextreel.models.schema.fields import id_digest
from nextreel.models.schema.interactions import Interaction
from nextreel.models.schema.videos import convert_video
from nextreel.models.viewers.reducer import ViewerReducer
from nextreel.models.viewers.viewer import account_of
from nextreel.streams.channels.activity import shard_of

SHARDS = 3


class Simulation:
    partitions = 3

    def __init__(self, seed):
        self.chance, self._time = random.Random(seed), 1.7e9
        self.catalog = Catalog()
        self.catalog.apply(new_hash_key(self._time))
        self.reducer = ViewerReducer(self.catalog)
        self.playback = [[] for _ in range(self.partitions)]  # what intake has not read yet
        self.activity = [[] for _ in range(SHARDS)]
        self.redis, self.checkpoints = {}, [0] * SHARDS
        self.plays, self._sign_ins = Counter(), {}
        self.busy = 0  # how often the processor gets a turn after something is sent
        self._counted = [-1] * SHARDS
        self._backup = {}, [0] * SHARDS

    def now(self):
        self._time += 0.003
        return self._time

    def send(self, topic, records, partition, commits):
        arrival = self.now()
        for record in () if commits is False else records:
            if topic == "playback":
                self.playback[partition].append(convert_event(record, arrival))
            else:
                video = convert_video(record, arrival)
                if entry := next_upload(self.catalog.metadata(video.video_id), video, arrival):
                    self.catalog.apply(entry)
        while self.chance.random() < self.busy:
            self._take_a_turn()

    def merge(self, old, new):
        self._send_activity([Event(old, "", MERGE, self.now(), linked_id=new)])

    def remove(self, account, video):
        self._send_activity([Event(account, video, FORGET, self.now())])

    def erase(self, viewer):
        self._send_activity([Event(viewer, "", ERASE, self.now())])

    def back_up(self):
        self._backup = dict(self.redis), list(self.checkpoints)

    def lose_redis(self):
        self.redis, self.checkpoints = dict(self._backup[0]), list(self._backup[1])
        for user_id in list(self.redis):
            if self.reducer.open(id_digest(user_id), self.redis[user_id]).empty:
                del self.redis[user_id]

    def catch_up(self):
        while any(self.playback) or self.checkpoints != list(map(len, self.activity)):
            self._take_a_turn()

    def history(self, user_id):
        return {play.video_id: play.watched for play in self._account(user_id).plays}

    def said(self, user_id):
        choices = self._account(user_id).choices
        return {
            "saved": choices.saved(),
            "not_interested": [each.video_id for each in choices.not_interested()],
            "interests": list(choices.settings.interests),
        }

    def _account(self, user_id):
        while account := account_of(self.redis.get(user_id)):
            user_id = account
        return self._open(user_id)

    def _open(self, user_id):
        return self.reducer.open(id_digest(user_id), self.redis.get(user_id))

    def _take_a_turn(self):
        if self.chance.random() < 0.3:
            self._intake()
        else:
            self._update(self.chance.randrange(SHARDS))

    def _intake(self):
        counts = [self.chance.choice([0, 1, 5, 100]) for _ in self.playback]
        fetched = [
            event for waiting, count in zip(self.playback, counts, strict=True) for event in waiting[:count]
        ]
        self._send_activity(with_sign_ins(list(map(copy, fetched)), self._sign_ins))
        if self.chance.random() < 0.9:  # or else it is read again
            self.playback = [waiting[count:] for waiting, count in zip(self.playback, counts, strict=True)]

    def _send_activity(self, events):
        for shard, log in enumerate(self.activity):
            if record := [event for event in events if shard_of(event.user_id, SHARDS) == shard]:
                log.append(record)

    def _update(self, shard):
        start = self.checkpoints[shard]
        records = self.activity[shard][start : start + self.chance.choice([1, 3, 100])]
        viewers = {user_id: self._open(user_id) for user_id in {e.user_id for each in records for e in each}}
        effects, numbered = [], []
        for offset, record in enumerate(records, start):
            made = [each for event in record for each in self.reducer.apply(viewers[event.user_id], event)]
            numbered += [(offset, [each for each in made if isinstance(each, Interaction)])]
            effects += made
        steps_done = self.chance.choice([0, 1, 2, 3, *[4] * 16])  # fewer than four is a crash
        if steps_done > 0:
            self._send_activity([each for each in effects if isinstance(each, Event)])
        for offset, interactions in numbered if steps_done > 1 else ():
            if interactions and offset > self._counted[shard]:
                self._counted[shard] = offset
                self.plays.update(each.video_id for each in interactions if each.begun)
        for erasure in effects if steps_done > 2 else ():
            if isinstance(erasure, Erasure):
                self.catalog.apply(erasure)
        if steps_done > 3:
            self.checkpoints[shard] += len(records)
            for user_id, viewer in viewers.items():
                viewer.user_id = user_id
                self.redis[user_id] = viewer.pack()
                if viewer.empty:
                    del self.redis[user_id]
