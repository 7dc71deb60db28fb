"""A program that uses the installed client. It prints what it found, for test_clients.py to check."""

import json
import sys

from nextreel_client import ApiError, Client, EventBatcher

url, flaky_url, key = sys.argv[1:]
client = Client(url, key, trust_env=False)

ids = ["py/é?#1", ".", "py-3"]
client.post_videos(
    [
        {"video_id": id_, "tags": ["py"], "duration_s": 100, "attributes": {"age": n}}
        for n, id_ in enumerate(ids)
    ]
)

user_id, refused = "py viewer/1", []
flaky = Client(flaky_url, lambda: client.issue_token({"user_id": user_id})["token"], trust_env=False)
with EventBatcher(
    flaky, on_refused=lambda event, _: refused.append(event.get("position_s", event.get("user_id")))
) as batcher:
    batcher.add({"user_id": user_id, "video_id": ids[0], "type": "start", "position_s": 0})
    batcher.add({"user_id": user_id, "video_id": ids[0], "type": "progress", "position_s": -1})
    batcher.add({"user_id": "someone else", "video_id": ids[0], "watched": 1})
    for second in range(1, 451):
        batcher.add({"user_id": user_id, "video_id": ids[0], "type": "progress", "position_s": second / 10})
while client.status().get("lag") != 0:
    pass


def status_of(call):
    try:
        call()
    except ApiError as error:
        return error.status


def publish():
    return client.put_scenario("py", {"pins": [{"video_id": ids[2], "from": 0}]}, if_match=0)


page = client.recommendations(user_id, tag=["py", "other"], filter={"attributes": {"age": {"max": 1}}})
found = {
    "refused": refused,
    "position_s": client.get_user(user_id)["history"][0]["position_s"],
    "plays": [client.get_video(video_id)["plays"] for video_id in ids],
    "list": [item["video_id"] for item in page["items"]],
    "wrong": status_of(lambda: client.trending(k="many")),  # pyright: ignore[reportArgumentType]
    "published": [publish()["version"], status_of(publish)],
}
print(json.dumps(found))
