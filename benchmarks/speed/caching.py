"""The share of lookups that the response cache answers, with five lookups a play and live traffic.

Simulated time runs ten times as fast as the clock, and the cache's lifetime is cut to match.
"""

import json
import random
import time
from collections import Counter
from collections.abc import Iterator

from prometheus_client.parser import text_string_to_metric_families

from nextreel.services.local.roles import Role

from .churn import UPLOADS_A_SECOND, changing_catalogue
from .rig import Rig
from .simulation import Keyed, Platform

_SPEED, _SIMULATED_S, _VIEWERS = 10, 600, 400
_LOOKUPS_A_PLAY, _BROWSING_S = 5, 4  # between two lookups
_LISTS = ("recommendations", "home")
# When a viewer asks. Each is also the name of a scenario with no rules, by which the metric tells them apart.
_HABITS = {"between": "between plays", "during": "at random moments, mostly while a video plays"}


def run(rig: Rig) -> None:
    lifetime_s, usual = rig.settings.cache_s / _SPEED, rig.roles["api"]
    settings = rig.settings.model_copy(
        update={"cache_s": lifetime_s, "scenarios": {habit: {} for habit in _HABITS}}
    )
    rig.run("processor")
    rig.roles["api"] = rig.processes["api"] = Role("api", settings, log=usual.log)
    try:
        rig.run("api", "processor")
        rig.catch_up()
        _play(rig)
        served = lists_served(rig)
    finally:
        rig.run("processor")
        rig.roles["api"] = rig.processes["api"] = usual
    print(
        f"{_VIEWERS} viewers for {_SIMULATED_S} simulated seconds, each of which has "
        f"{UPLOADS_A_SECOND / _SPEED:g} upload and as many deletions."
    )
    for habit, meaning in _HABITS.items():
        for name in _LISTS:
            kept, fresh = (served[name, habit, source] for source in ("kept", "fresh"))
            print(f"{kept / (kept + fresh):4.0%} of {kept + fresh:5,.0f} from the cache: {name}, {meaning}")


def lists_served(rig: Rig) -> Counter[tuple[str, str, str]]:
    """By list, scenario and source."""
    samples = (
        sample
        for family in text_string_to_metric_families(rig.client.get("/metrics").text)
        for sample in family.samples
        if sample.name == "nextreel_lists_served_total"
    )
    return Counter(
        {
            (each.labels["list"], each.labels["scenario"], each.labels["source"]): each.value
            for each in samples
        }
    )


def _play(rig: Rig) -> None:
    start, chance = time.time() - _SIMULATED_S, random.Random()
    # By lot, since the times of an earlier run on this folder may overlap these.
    viewers = chance.sample(rig.platform.askers(10 * _VIEWERS), min(_VIEWERS, rig.platform.viewers))
    groups = [(name, habit) for name in _LISTS for habit in _HABITS]
    steps = [
        step
        for at, viewer in enumerate(viewers)
        for step in _sitting(rig.platform, viewer, start, *groups[at % len(groups)], chance)
    ]
    began = time.monotonic()
    with changing_catalogue(rig):
        for moment, step in sorted(steps, key=lambda each: each[0]):
            if moment > start + _SIMULATED_S:
                break
            # It does not hurry when it is behind, or lookups would overtake the events before them.
            wait_s = began + (moment - start) / _SPEED - time.monotonic()
            began -= min(wait_s + 0.05, 0)
            time.sleep(max(wait_s, 0))
            if isinstance(step, str):
                rig.client.get(step).raise_for_status()
            else:
                rig.send("playback", [step])


def _sitting(
    platform: Platform, viewer: int, start: float, name: str, habit: str, chance: random.Random
) -> Iterator[tuple[float, str | Keyed]]:
    """One viewer's lookups and heartbeats, each with its time. They browse, and then play a video."""
    path, moment = f"/v1/users/viewer-{viewer}/{name}?scenario={habit}", start + 60 * chance.random()
    while moment < start + _SIMULATED_S:
        reports = [*next(platform.plays(viewer, moment + (_LOOKUPS_A_PLAY + 1) * _BROWSING_S))]
        times = [json.loads(report)["timestamp"] for _, report in reports]
        yield from zip(times, reports, strict=True)
        for turn in range(1, _LOOKUPS_A_PLAY + 1):
            yield (
                moment + turn * _BROWSING_S if habit == "between" else chance.uniform(moment, times[-1]),
                path,
            )
        moment = times[-1]
