"""Written by clients/generate.py from the OpenAPI document. Do not edit."""
# ruff: noqa

from typing import Unpack

from . import types
from .connection import Connection


class Client(Connection):
    """One method for each route."""

    def recommendations(
        self, user_id: str | int, **query: Unpack[types.RecommendationsQuery]
    ) -> types.VideoList:
        """The viewer's list. An unknown viewer gets what newcomers enjoy."""
        return self._call("GET", "/v1/users/{}/recommendations", user_id, query=query)

    def next(self, user_id: str | int, **query: Unpack[types.NextQuery]) -> types.VideoList:
        """What the viewer will play now, for autoplay or a swipe feed. A next episode comes first."""
        return self._call("GET", "/v1/users/{}/next", user_id, query=query)

    def discover(self, user_id: str | int, **query: Unpack[types.DiscoverQuery]) -> types.VideoList:
        """What the nearest other cohorts, and viewers of other languages, liked."""
        return self._call("GET", "/v1/users/{}/discover", user_id, query=query)

    def continue_watching(
        self, user_id: str | int, **query: Unpack[types.ContinueWatchingQuery]
    ) -> types.VideoList:
        """What to resume, with `position_s`, and next episodes."""
        return self._call("GET", "/v1/users/{}/continue", user_id, query=query)

    def saved(self, user_id: str | int, **query: Unpack[types.SavedQuery]) -> types.VideoList:
        """My list, latest first. A saved show is given as the viewer's episode of it."""
        return self._call("GET", "/v1/users/{}/saved", user_id, query=query)

    def list_scenarios(self) -> types.ListScenariosAnswer:
        """Those in force, by name."""
        return self._call("GET", "/v1/scenarios")

    def get_scenario(self, name: str | int) -> types.Scenario:
        """With the keys that it has in the settings file. The `ETag` header is its version."""
        return self._call("GET", "/v1/scenarios/{}", name)

    def put_scenario(
        self,
        name: str | int,
        body: types.Scenario,
        *,
        if_match: int | None = None,
        **query: Unpack[types.PutScenarioQuery],
    ) -> types.Published:
        """Publish a new version, which replaces the whole of the last one, or of the settings'."""
        return self._call("PUT", "/v1/scenarios/{}", name, body=body, if_match=if_match, query=query)

    def delete_scenario(
        self, name: str | int, *, if_match: int | None = None, **query: Unpack[types.DeleteScenarioQuery]
    ) -> types.Published:
        """Take the editors' version away. If the settings have one of this name, that applies again."""
        return self._call("DELETE", "/v1/scenarios/{}", name, if_match=if_match, query=query)

    def scenario_versions(self, name: str | int) -> types.ScenarioVersionsAnswer:
        """The last 50 versions, newest first, and then the settings'."""
        return self._call("GET", "/v1/scenarios/{}/versions", name)

    def roll_back_scenario(
        self, name: str | int, *, if_match: int | None = None, **query: Unpack[types.RollBackScenarioQuery]
    ) -> types.Published:
        """Publish an earlier version again, as the newest."""
        return self._call("POST", "/v1/scenarios/{}/rollback", name, if_match=if_match, query=query)

    def list_experiments(self) -> types.ListExperimentsAnswer:
        """Those in force, by name."""
        return self._call("GET", "/v1/experiments")

    def get_experiment(self, name: str | int) -> types.GetExperimentAnswer:
        """With the keys that it has in the settings file. The `ETag` header is its version."""
        return self._call("GET", "/v1/experiments/{}", name)

    def put_experiment(
        self,
        name: str | int,
        body: types.PutExperimentBody,
        *,
        if_match: int | None = None,
        **query: Unpack[types.PutExperimentQuery],
    ) -> types.Published:
        """Publish a new version, which replaces the whole of the last one, or of the settings'."""
        return self._call("PUT", "/v1/experiments/{}", name, body=body, if_match=if_match, query=query)

    def delete_experiment(
        self, name: str | int, *, if_match: int | None = None, **query: Unpack[types.DeleteExperimentQuery]
    ) -> types.Published:
        """Take the editors' version away. If the settings have one of this name, that applies again."""
        return self._call("DELETE", "/v1/experiments/{}", name, if_match=if_match, query=query)

    def experiment_versions(self, name: str | int) -> types.ExperimentVersionsAnswer:
        """The last 50 versions, newest first, and then the settings'."""
        return self._call("GET", "/v1/experiments/{}/versions", name)

    def roll_back_experiment(
        self, name: str | int, *, if_match: int | None = None, **query: Unpack[types.RollBackExperimentQuery]
    ) -> types.Published:
        """Publish an earlier version again, as the newest."""
        return self._call("POST", "/v1/experiments/{}/rollback", name, if_match=if_match, query=query)

    def home_page(self, user_id: str | int, **query: Unpack[types.HomePageQuery]) -> types.HomePage:
        """A whole page of rows, each of up to `k` videos, with no video twice."""
        return self._call("GET", "/v1/users/{}/home", user_id, query=query)

    def similar(self, video_id: str | int, **query: Unpack[types.SimilarQuery]) -> types.VideoList:
        """Videos like this video or show. `user_id` personalises them."""
        return self._call("GET", "/v1/videos/{}/similar", video_id, query=query)

    def trending(self, **query: Unpack[types.TrendingQuery]) -> types.VideoList:
        """What is watched most just now. With `user_id`, less what that viewer has seen."""
        return self._call("GET", "/v1/trending", query=query)

    def newest(self, **query: Unpack[types.NewestQuery]) -> types.VideoList:
        """The latest videos, by `published_at` or else by upload."""
        return self._call("GET", "/v1/new", query=query)

    def common_tags(self, **query: Unpack[types.CommonTagsQuery]) -> types.TagCounts:
        """The commonest tags, for a new viewer to choose their interests from."""
        return self._call("GET", "/v1/tags", query=query)

    def rank(self, body: types.RankRequest) -> types.VideoList:
        """Order your own candidates for a viewer. Those that are unknown or may not be shown are left out."""
        return self._call("POST", "/v1/rank", body=body)

    def signals(self, user_id: str | int, **query: Unpack[types.SignalsQuery]) -> types.ListWithSignals:
        """The viewer's list, with the signals that rank each video where it is."""
        return self._call("GET", "/v1/users/{}/signals", user_id, query=query)

    def search(self, **query: Unpack[types.SearchQuery]) -> types.VideoList:
        """Videos by their titles, people, tags, descriptions or pictures. `user_id` personalises the order."""
        return self._call("GET", "/v1/search", query=query)

    def post_events(self, body: types.PostEventsBody) -> types.Receipt:
        """Report playback: one record or a list. The good records of a list are applied, whatever the others."""
        return self._call("POST", "/v1/events", body=body)

    def post_videos(self, body: types.PostVideosBody) -> types.Receipt:
        """Add, replace or delete videos: one record or a list."""
        return self._call("POST", "/v1/videos", body=body)

    def get_video(self, video_id: str | int) -> types.VideoReport:
        """A video's metadata, how often it was played, and what its analysis found."""
        return self._call("GET", "/v1/videos/{}", video_id)

    def patch_video(self, video_id: str | int, body: types.VideoChanges) -> types.Accepted:
        """Change single fields; null clears one. `hidden` is set only here, and outlasts later uploads."""
        return self._call("PATCH", "/v1/videos/{}", video_id, body=body)

    def delete_video(self, video_id: str | int) -> types.Accepted:
        """Take a video out of the catalogue."""
        return self._call("DELETE", "/v1/videos/{}", video_id)

    def durations(self, body: types.VideoIds) -> types.DurationsAnswer:
        """The length in seconds, where it is known, of each of these videos that exists. For importers."""
        return self._call("POST", "/v1/durations", body=body)

    def get_user(self, user_id: str | int, **query: Unpack[types.GetUserQuery]) -> types.ViewerProfile:
        """A viewer's latest plays, newest first, their tags, their settings and what they have said."""
        return self._call("GET", "/v1/users/{}", user_id, query=query)

    def update_user(self, user_id: str | int, body: types.SettingsChange) -> types.Accepted:
        """Set what applies to all of a viewer's lists. Null clears a field. A token cannot change limits."""
        return self._call("PATCH", "/v1/users/{}", user_id, body=body)

    def erase_user(self, user_id: str | int) -> types.Accepted:
        """Erase a viewer, with the ids that were merged into them."""
        return self._call("DELETE", "/v1/users/{}", user_id)

    def get_history(self, user_id: str | int, **query: Unpack[types.GetHistoryQuery]) -> types.HistoryPage:
        """All that a viewer has played, newest first, in pages. An unknown viewer has played nothing."""
        return self._call("GET", "/v1/users/{}/history", user_id, query=query)

    def export_user(self, user_id: str | int, **query: Unpack[types.ExportUserQuery]) -> types.ViewerExport:
        """All that is stored of a viewer."""
        return self._call("GET", "/v1/users/{}/export", user_id, query=query)

    def forget_play(self, user_id: str | int, video_id: str | int) -> types.Accepted:
        """Remove one video from a viewer's history and profile."""
        return self._call("DELETE", "/v1/users/{}/history/{}", user_id, video_id)

    def dismiss(self, user_id: str | int, video_id: str | int) -> types.Accepted:
        """Take a video, or its series, out of continue watching until the viewer plays it again."""
        return self._call("DELETE", "/v1/users/{}/continue/{}", user_id, video_id)

    def merge_user(self, user_id: str | int, body: types.Device) -> types.Accepted:
        """At sign-in, move an anonymous viewer's history into this account. Late events follow it."""
        return self._call("POST", "/v1/users/{}/merge", user_id, body=body)

    def sign_out(self, user_id: str | int, body: types.Device) -> types.Accepted:
        """Unlink a device from this account. With the device's own id in the path too, from whichever it has."""
        return self._call("POST", "/v1/users/{}/sign-out", user_id, body=body)

    def health(self) -> types.Alive:
        """Whether the process should be left running."""
        return self._call("GET", "/healthz")

    def readiness(self) -> types.Alive:
        """Whether the replica has read the catalogue. It stays ready while Kafka or Redis is down."""
        return self._call("GET", "/readyz")

    def status(self, **query: Unpack[types.StatusQuery]) -> types.StatusReport:
        """How far lookups are behind. With `now` or an earlier answer's `mark`, whether they have reached it."""
        return self._call("GET", "/v1/status", query=query)

    def problems(self) -> types.ProblemsAnswer:
        """What is wrong with the system, each with its remedy. Empty when all is well."""
        return self._call("GET", "/v1/problems")

    def dismiss_losses(self) -> types.DismissLossesAnswer:
        """Stop naming the losses of data so far. The answer is the problems that remain."""
        return self._call("DELETE", "/v1/problems")

    def list_schemas(self) -> types.ListSchemasAnswer:
        """Where each topic's JSON Schema is."""
        return self._call("GET", "/v1/schemas")

    def get_schema(self, topic: str | int) -> types.GetSchemaAnswer:
        """The JSON Schema of a topic's records. `playback` and `uploads` also have `.avsc` and `.proto`."""
        return self._call("GET", "/v1/schemas/{}", topic)

    def issue_token(self, body: types.Grant) -> types.IssuedToken:
        """A short-lived token that lets a browser or app act as one viewer, under limits that it cannot lift."""
        return self._call("POST", "/v1/tokens", body=body)

    def get_ranker(self) -> types.RankerState:
        """Whether a learned ranker serves, since when, and whether it is frozen."""
        return self._call("GET", "/v1/ranker")

    def freeze_ranker(self) -> types.Accepted:
        """Keep the present ranker: the learner publishes no other."""
        return self._call("POST", "/v1/ranker/freeze")

    def unfreeze_ranker(self) -> types.Accepted:
        """Let the learner publish rankers again."""
        return self._call("POST", "/v1/ranker/unfreeze")

    def roll_back_ranker(self) -> types.Accepted:
        """Serve the ranker before this one, and freeze it."""
        return self._call("POST", "/v1/ranker/rollback")

    def export_rules(self) -> types.RuleSet:
        """Every scenario and experiment in force, the settings' too, as a rules file."""
        return self._call("GET", "/v1/rules")

    def import_rules(
        self, body: types.RuleSet, **query: Unpack[types.ImportRulesQuery]
    ) -> types.ImportOutcome:
        """Publish those of a rules file's scenarios and experiments that differ. If any is wrong, none is."""
        return self._call("POST", "/v1/rules", body=body, query=query)

    def preview(self, body: types.Draft) -> types.Preview:
        """A page under a draft of a scenario, as any viewer at any time. Nothing is stored, cached or counted."""
        return self._call("POST", "/v1/preview", body=body)

    def engagement(self, **query: Unpack[types.EngagementQuery]) -> types.EngagementReport:
        """Click-through, plays, completion and watch time, by day, row, variant or kind of list."""
        return self._call("GET", "/v1/analytics", query=query)

    def report_experiment(self, name: str | int) -> types.ExperimentReport:
        """Compares each scenario with the first, in watch time for each viewer. Look as often as you like."""
        return self._call("GET", "/v1/experiments/{}/report", name)

    def audience(self, video_id: str | int, **query: Unpack[types.AudienceQuery]) -> types.VideoAudience:
        """The viewers most likely to enjoy a video or a show, best first. It reads every viewer."""
        return self._call("GET", "/v1/videos/{}/audience", video_id, query=query)

    def export_lists(self, body: types.ExportRequest) -> types.ExportPage:
        """The lists of these viewers, or a page of everyone's. `nextreel export --url` calls it."""
        return self._call("POST", "/v1/exports", body=body)
