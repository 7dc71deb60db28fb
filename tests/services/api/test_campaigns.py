import json

import pyarrow.parquet as pq

from tests.support.api import READ_KEY, bearer, find_json, path


def test_an_export_through_the_api_gives_the_named_viewers_their_lists(shelf, tmp_path):
    system, videos = shelf.system, shelf.stock(6, title="=1+1 é")
    erased, stranger = f"{shelf.tag}-erased", f"{shelf.tag}-stranger"
    shelf.watch(*videos[:2])
    shelf.watch(videos[0], user=erased)
    shelf.send("DELETE", path("users", erased))
    (tmp_path / "ids.txt").write_text("\n".join([shelf.user, erased, stranger, shelf.user]))

    options = "--url", system.url, "--viewers", tmp_path / "ids.txt", "--k", 3
    done = system.command("export", tmp_path / "lists.parquet", *options)
    assert done.returncode == 0 and "Left out 1" in done.stderr and "known of 1" in done.stderr, done.stderr
    rows = pq.read_table(tmp_path / "lists.parquet").to_pylist()
    assert [(row["user_id"], row["rank"]) for row in rows] == [
        (user, rank) for user in (shelf.user, stranger) for rank in (1, 2, 3)
    ]
    own = [row["video_id"] for row in rows[:3]]
    assert set(own) < set(videos[2:]) and rows[0]["title"] == "=1+1 é"
    served = find_json(system.settings, "served", rows[0]["recommendation_id"].encode())
    assert (served["user_id"], served["rows"]) == (shelf.user, [{"name": "export", "video_ids": own}])


def test_an_export_of_everyone_through_the_api_has_each_viewer_once(shelf, tmp_path):
    videos, users = shelf.stock(2), [f"{shelf.tag}-{n}" for n in range(450)]
    shelf.send("POST", "/v1/events", [{"user_id": u, "video_id": videos[0], "watched": 1} for u in users])
    done = shelf.system.command("export", tmp_path / "all.jsonl", "--url", shelf.system.url, "--k", 1)
    assert done.returncode == 0, done.stderr
    written = [json.loads(line)["user_id"] for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    assert len(written) == len(set(written)) and set(users) <= set(written)


def test_an_audience_is_of_accounts_that_are_not_erased_and_can_be_exported(shelf, tmp_path):
    *videos, new = shelf.stock(4)
    fan, erased, device = (f"{shelf.tag}-{name}" for name in ("fan", "erased", "device"))
    shelf.system.post("/v1/videos", {"video_id": f"{shelf.tag}-other", "tags": ["other"]})
    for user, count in ((device, 3), (erased, 3), (shelf.user, 1)):
        shelf.watch(*videos[:count], user=user)
    shelf.send("POST", path("users", fan, "merge"), {"anonymous_id": device})
    shelf.send("DELETE", path("users", erased))

    answer = shelf.client.get(path("videos", new, "audience"), params={"k": 2})
    assert [item["user_id"] for item in answer.json()["items"]] == [fan, shelf.user]
    (tmp_path / "audience.json").write_bytes(answer.content)
    options = "--url", shelf.system.url, "--viewers", tmp_path / "audience.json", "--k", 1
    assert shelf.system.command("export", tmp_path / "lists.jsonl", *options).returncode == 0
    assert len((tmp_path / "lists.jsonl").read_text().splitlines()) == 2
    assert shelf.client.get(path("videos", "absent", "audience")).status_code == 404
    for credential in (bearer(READ_KEY), shelf.token()):
        assert shelf.client.get(path("videos", new, "audience"), headers=credential).status_code == 403


def test_a_failed_export_leaves_no_file(keyed, tmp_path):
    done = keyed.command("export", tmp_path / "all.parquet", "--url", keyed.url, "--scenario", "kidz")
    assert done.returncode and "kidz" in done.stderr and not list(tmp_path.iterdir())
    for body in ({"cursor": "x"}, {"user_ids": ["ann"] * 201}, {"user_ids": ["ann"] * 11, "k": 1000}):
        assert keyed.client.post("/v1/exports", json=body).status_code == 400
    assert keyed.client.post("/v1/exports", json={}, headers=bearer(READ_KEY)).status_code == 403
