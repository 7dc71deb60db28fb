import pytest

from nextreel.models import Recommender
from nextreel.models.lists import BadQuery, UnknownVideo
from tests.support.records import T0, report, summary

NOW = T0 + 1000
RELEASE = {"video_id": "new", "tags": ["nature"], "owner_id": "studio", "attributes": {"age": 12}}


@pytest.fixture
def recommender():
    recommender = Recommender()
    topics = ("nature", "sport")
    recommender.add_videos({"video_id": f"{t}{n}", "tags": [t]} for t in topics for n in range(150))
    recommender.add_videos([RELEASE])
    return recommender


def watch(recommender, user, topic, count, watched=1, at=0, **fields):
    recommender.observe(summary(f"{topic}{n}", watched, at + n, user=user, **fields) for n in range(count))


def audience(recommender, video="new", **options):
    return [each.user_id for each in recommender.audience_for(video, **{"now": NOW} | options)]


def test_fans_of_alike_videos_come_before_the_most_active_and_those_who_dislike_them_last(recommender):
    watch(recommender, "active", "sport", 140)
    watch(recommender, "idle", "sport", 1)
    watch(recommender, "fan", "nature", 5)
    watch(recommender, "former fan", "nature", 5, at=-(10**8))
    watch(recommender, "sampler", "nature", 5, watched=0.3)
    watch(recommender, "foe", "nature", 5, disliked=True)
    assert audience(recommender) == ["fan", "former fan", "sampler", "active", "idle", "foe"]
    assert audience(recommender, k=2) == ["fan", "former fan"]


def test_old_plays_and_named_interests_count(recommender):
    watch(recommender, "active", "sport", 140)
    watch(recommender, "old fan", "nature", 20)
    watch(recommender, "old fan", "sport", 110, at=100)
    recommender.update_viewer("newcomer", interests=["Nature"])
    assert audience(recommender) == ["old fan", "newcomer", "active"]


def test_those_who_have_seen_it_refused_it_or_may_not_see_it_are_left_out(recommender):
    left_out = "seen", "seen long ago", "disliked", "declined", "declined owner", "child", "studio"
    for user in ("fan", *left_out):
        watch(recommender, user, "nature", 3)
    recommender.observe(
        [
            summary("new", 0.3, 10, user="seen"),
            summary("new", 1, 10, user="seen long ago"),
            report("dislike", 10, user="disliked", video="new"),
            report("not_interested", 10, user="declined", video="new"),
        ]
    )
    watch(recommender, "seen long ago", "sport", 120, at=100)
    recommender.add_videos([{"video_id": "earlier", "owner_id": "studio"}])
    recommender.observe([report("not_interested", 10, user="declined owner", video="earlier", scope="owner")])
    recommender.update_viewer("child", filter={"attributes": {"age": {"max": 6}}})
    assert audience(recommender) == ["fan"]


def test_availability_holds_by_each_viewers_territory_and_at_the_time_asked(recommender):
    recommender.add_videos([RELEASE | {"territories": {"FR": {"available_from": NOW + 10}}}])
    for territory in ("FR", "US"):
        watch(recommender, territory, "nature", 3)
        recommender.update_viewer(territory, territory=territory)
    assert (audience(recommender), audience(recommender, now=NOW + 10)) == ([], ["FR"])


def test_a_show_is_for_those_who_have_not_begun_it(recommender):
    recommender.add_videos(
        {"video_id": f"e{n}", "series_id": "seas", "episode": n, "tags": ["nature"]} for n in (1, 2)
    )
    for user in ("fan", "follower"):
        watch(recommender, user, "nature", 3)
    recommender.observe([summary("e1", 1, 10, user="follower")])
    assert (audience(recommender, "seas"), audience(recommender, "e2")) == (["fan"], ["follower", "fan"])


def test_a_wrong_question_is_named(recommender):
    with pytest.raises(UnknownVideo):
        audience(recommender, "absent")
    for options in ({"k": 0}, {"scenario": "absent"}, {"tag": "x"}):
        with pytest.raises(BadQuery):
            audience(recommender, **options)
