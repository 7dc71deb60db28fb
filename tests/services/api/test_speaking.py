"""What viewers say, through HTTP and Kafka into Redis."""

from tests.support.api import path


def test_what_a_viewer_says_is_in_their_profile_and_export_and_goes_with_an_erasure(shelf):
    videos = shelf.stock(3)
    said = [
        {"type": "settings", "interests": ["jazz"], "territory": "ch"},
        {"type": "click", "video_id": videos[0], "recommendation_id": "default.1"},
        {"type": "save", "video_id": videos[0]},
        {"type": "save", "video_id": videos[1]},
        {"type": "unsave", "video_id": videos[1]},
        {"type": "not_interested", "video_id": videos[2], "scope": "owner"},
        {"type": "like", "video_id": videos[1]},
        {"type": "unrate", "video_id": videos[1]},
    ]
    shelf.send("POST", "/v1/events", [each | {"user_id": shelf.user} for each in said])
    export = shelf.system.get(path("users", shelf.user, "export"))
    assert (export["history"], export["saved"]) == ([], videos[:1])
    assert (export["interests"], export["territory"]) == (["jazz"], "CH")
    assert [(each["video_id"], each["scope"]) for each in export["not_interested"]] == [(videos[2], "owner")]
    assert {kind: [video for video, _ in pairs] for kind, pairs in export["choices"].items()} == {
        "click": videos[:1], "save": videos[:1], "unsave": videos[1:2], "unrate": videos[1:2],
    }  # fmt: skip
    assert shelf.system.get(path("videos", videos[0]))["plays"] == 0

    shelf.send("DELETE", path("users", shelf.user))
    assert shelf.client.get(path("users", shelf.user)).status_code == 404


def test_a_token_can_send_interests_but_lift_no_restriction(shelf):
    record, token = {"user_id": shelf.user, "type": "settings"}, shelf.token()
    answers = [
        shelf.client.post("/v1/events", json=record | fields, headers=token).status_code
        for fields in ({"interests": ["jazz"]}, {"filter": None}, {"territory": "us", "language": "fr"})
    ]
    assert answers == [202, 403, 403]
