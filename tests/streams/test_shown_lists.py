"""The running system learns from the lists that it served, and logs what exploration drew."""

import time

from tests.support.api import Shelf, find_json, ids, path
from tests.support.system import eventually


def test_the_learner_joins_a_click_with_its_list_and_served_has_the_chances(system):
    shelf, start = Shelf(system), time.time() - 200
    videos, users = shelf.stock(50), [f"{shelf.user}-{n}" for n in range(120)]
    play = {"video_id": videos[0], "watched": 1}
    shelf.send(
        "POST", "/v1/events", [play | {"user_id": u, "timestamp": start + n} for n, u in enumerate(users)]
    )
    answers = {user: system.get(path("users", user, "next"), tag=shelf.tag) for user in users}

    def learned():
        return (system.get("/v1/status")["learner"] or {}).get("examples_from_lists", 0)

    records = (find_json(system.settings, "served", each["id"].encode()) for each in answers.values())
    explored = next(record for record in records if "chances" in record)
    ((video_id, chance),) = explored["chances"].items()
    assert video_id in explored["video_ids"][7:] and 0 < chance < 1

    before, clicks = learned(), iter(answers.items())

    def click_one():  # a click that overtakes its list teaches nothing, so the next viewer's may be needed
        user, answer = next(clicks)
        click = {"type": "click", "video_id": ids(answer)[2], "recommendation_id": answer["id"]}
        shelf.send("POST", "/v1/events", [click | {"user_id": user}])
        return learned() > before

    eventually(click_one)
