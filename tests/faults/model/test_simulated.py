"""The traffic and rules of `test_model.py` with no servers, so that many seeds take seconds.

`MODEL_SEEDS` sets how many. A failure prints the steps that were sent.
"""

import os

import pytest

from tests.faults.model.rules import Rules
from tests.faults.model.simulation import Simulation
from tests.faults.model.traffic import Traffic


@pytest.mark.parametrize("seed", range(int(os.environ.get("MODEL_SEEDS", 100))))
def test_every_order_of_delivery_ends_as_the_rules_do(seed):
    system, rules = Simulation(seed), Rules()
    traffic = Traffic(system, rules, seed)
    viewers = traffic.accounts, traffic.devices
    for video in traffic.videos:
        traffic.upload(video)
    try:
        for _ in range(8):
            for _ in range(2):
                system.busy = system.chance.choice([0, 0.5, 0.9])
                traffic.run(system.chance.choice([5, 30]), http=True)
                if fault := system.chance.choice([None, None, system.back_up, system.lose_redis]):
                    traffic.journal.append(fault.__name__)
                    fault()
            system.catch_up()
            traffic.settle()
            traffic.journal.append("caught up")
            for viewer in (each for group in viewers for each in group):
                assert system.history(viewer) == pytest.approx(rules.history(viewer)), viewer
                assert system.said(viewer) == rules.said(viewer), viewer
            for video in traffic.videos:
                assert getattr(system.catalog.video(video), "title", None) == rules.titles.get(video)
                assert system.plays[video] in rules.play_counts(video), video
        for viewer in sorted({rules.owner(each) for group in viewers for each in group}):
            system.erase(viewer)
        system.catch_up()
        assert not system.redis
    finally:
        print(*traffic.journal, sep="\n")
