// Written by clients/generate.py from the OpenAPI document. Do not edit.

export interface paths {
  "/v1/users/{user_id}/recommendations": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description The viewer's list. An unknown viewer gets what newcomers enjoy. */
    get: operations["recommendations"];
  };
  "/v1/users/{user_id}/next": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description What the viewer will play now, for autoplay or a swipe feed. A next episode comes first. */
    get: operations["next"];
  };
  "/v1/users/{user_id}/discover": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description What the nearest other cohorts, and viewers of other languages, liked. */
    get: operations["discover"];
  };
  "/v1/users/{user_id}/continue": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description What to resume, with `position_s`, and next episodes. */
    get: operations["continue_watching"];
  };
  "/v1/users/{user_id}/saved": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description My list, latest first. A saved show is given as the viewer's episode of it. */
    get: operations["saved"];
  };
  "/v1/scenarios": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Those in force, by name. */
    get: operations["list_scenarios"];
  };
  "/v1/scenarios/{name}": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description With the keys that it has in the settings file. The `ETag` header is its version. */
    get: operations["get_scenario"];
    /** @description Publish a new version, which replaces the whole of the last one, or of the settings'. */
    put: operations["put_scenario"];
    /** @description Take the editors' version away. If the settings have one of this name, that applies again. */
    delete: operations["delete_scenario"];
  };
  "/v1/scenarios/{name}/versions": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description The last 50 versions, newest first, and then the settings'. */
    get: operations["scenario_versions"];
  };
  "/v1/scenarios/{name}/rollback": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Publish an earlier version again, as the newest. */
    post: operations["roll_back_scenario"];
  };
  "/v1/experiments": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Those in force, by name. */
    get: operations["list_experiments"];
  };
  "/v1/experiments/{name}": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description With the keys that it has in the settings file. The `ETag` header is its version. */
    get: operations["get_experiment"];
    /** @description Publish a new version, which replaces the whole of the last one, or of the settings'. */
    put: operations["put_experiment"];
    /** @description Take the editors' version away. If the settings have one of this name, that applies again. */
    delete: operations["delete_experiment"];
  };
  "/v1/experiments/{name}/versions": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description The last 50 versions, newest first, and then the settings'. */
    get: operations["experiment_versions"];
  };
  "/v1/experiments/{name}/rollback": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Publish an earlier version again, as the newest. */
    post: operations["roll_back_experiment"];
  };
  "/v1/users/{user_id}/home": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description A whole page of rows, each of up to `k` videos, with no video twice. */
    get: operations["home_page"];
  };
  "/v1/videos/{video_id}/similar": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Videos like this video or show. `user_id` personalises them. */
    get: operations["similar"];
  };
  "/v1/trending": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description What is watched most just now. With `user_id`, less what that viewer has seen. */
    get: operations["trending"];
  };
  "/v1/new": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description The latest videos, by `published_at` or else by upload. */
    get: operations["newest"];
  };
  "/v1/tags": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description The commonest tags, for a new viewer to choose their interests from. */
    get: operations["common_tags"];
  };
  "/v1/rank": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Order your own candidates for a viewer. Those that are unknown or may not be shown are left out. */
    post: operations["rank"];
  };
  "/v1/users/{user_id}/signals": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description The viewer's list, with the signals that rank each video where it is. */
    get: operations["signals"];
  };
  "/v1/search": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Videos by their titles, people, tags, descriptions or pictures. `user_id` personalises the order. */
    get: operations["search"];
  };
  "/v1/events": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Report playback: one record or a list. The good records of a list are applied, whatever the others. */
    post: operations["post_events"];
  };
  "/v1/videos": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Add, replace or delete videos: one record or a list. */
    post: operations["post_videos"];
  };
  "/v1/videos/{video_id}": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description A video's metadata, how often it was played, and what its analysis found. */
    get: operations["get_video"];
    /** @description Take a video out of the catalogue. */
    delete: operations["delete_video"];
    /** @description Change single fields; null clears one. `hidden` is set only here, and outlasts later uploads. */
    patch: operations["patch_video"];
  };
  "/v1/durations": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description The length in seconds, where it is known, of each of these videos that exists. For importers. */
    post: operations["durations"];
  };
  "/v1/users/{user_id}": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description A viewer's latest plays, newest first, their tags, their settings and what they have said. */
    get: operations["get_user"];
    /** @description Erase a viewer, with the ids that were merged into them. */
    delete: operations["erase_user"];
    /** @description Set what applies to all of a viewer's lists. Null clears a field. A token cannot change limits. */
    patch: operations["update_user"];
  };
  "/v1/users/{user_id}/history": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description All that a viewer has played, newest first, in pages. An unknown viewer has played nothing. */
    get: operations["get_history"];
  };
  "/v1/users/{user_id}/export": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description All that is stored of a viewer. */
    get: operations["export_user"];
  };
  "/v1/users/{user_id}/history/{video_id}": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Remove one video from a viewer's history and profile. */
    delete: operations["forget_play"];
  };
  "/v1/users/{user_id}/continue/{video_id}": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Take a video, or its series, out of continue watching until the viewer plays it again. */
    delete: operations["dismiss"];
  };
  "/v1/users/{user_id}/merge": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description At sign-in, move an anonymous viewer's history into this account. Late events follow it. */
    post: operations["merge_user"];
  };
  "/v1/users/{user_id}/sign-out": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Unlink a device from this account. With the device's own id in the path too, from whichever it has. */
    post: operations["sign_out"];
  };
  "/healthz": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Whether the process should be left running. */
    get: operations["health"];
  };
  "/readyz": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Whether the replica has read the catalogue. It stays ready while Kafka or Redis is down. */
    get: operations["readiness"];
  };
  "/v1/status": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description How far lookups are behind. With `now` or an earlier answer's `mark`, whether they have reached it. */
    get: operations["status"];
  };
  "/v1/problems": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description What is wrong with the system, each with its remedy. Empty when all is well. */
    get: operations["problems"];
    /** @description Stop naming the losses of data so far. The answer is the problems that remain. */
    delete: operations["dismiss_losses"];
  };
  "/v1/schemas": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Where each topic's JSON Schema is. */
    get: operations["list_schemas"];
  };
  "/v1/schemas/{topic}": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description The JSON Schema of a topic's records. `playback` and `uploads` also have `.avsc` and `.proto`. */
    get: operations["get_schema"];
  };
  "/v1/tokens": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description A short-lived token that lets a browser or app act as one viewer, under limits that it cannot lift. */
    post: operations["issue_token"];
  };
  "/v1/ranker": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Whether a learned ranker serves, since when, and whether it is frozen. */
    get: operations["get_ranker"];
  };
  "/v1/ranker/freeze": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Keep the present ranker: the learner publishes no other. */
    post: operations["freeze_ranker"];
  };
  "/v1/ranker/unfreeze": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Let the learner publish rankers again. */
    post: operations["unfreeze_ranker"];
  };
  "/v1/ranker/rollback": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Serve the ranker before this one, and freeze it. */
    post: operations["roll_back_ranker"];
  };
  "/v1/rules": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Every scenario and experiment in force, the settings' too, as a rules file. */
    get: operations["export_rules"];
    /** @description Publish those of a rules file's scenarios and experiments that differ. If any is wrong, none is. */
    post: operations["import_rules"];
  };
  "/v1/preview": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description A page under a draft of a scenario, as any viewer at any time. Nothing is stored, cached or counted. */
    post: operations["preview"];
  };
  "/v1/analytics": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Click-through, plays, completion and watch time, by day, row, variant or kind of list. */
    get: operations["engagement"];
  };
  "/v1/experiments/{name}/report": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description Compares each scenario with the first, in watch time for each viewer. Look as often as you like. */
    get: operations["report_experiment"];
  };
  "/v1/videos/{video_id}/audience": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description The viewers most likely to enjoy a video or a show, best first. It reads every viewer. */
    get: operations["audience"];
  };
  "/v1/exports": {
    parameters: { query?: never; header?: never; path?: never; };
    /** @description The lists of these viewers, or a page of everyone's. `nextreel export --url` calls it. */
    post: operations["export_lists"];
  };
}
export type webhooks = Record<string, never>;
export interface components {
  schemas: {
    /** Refusal */
    Refusal: {
      status_code: number;
      detail: string;
      /** @default null */
      rejected?: components["schemas"]["Rejection"][] | null;
    };
    /** Rejection */
    Rejection: { index: number; reason: string; };
    /**
     * Filter
     * @description A video must pass every part. A bare value or list stands for `any`.
     */
    Filter: {
      tags?: string | boolean | number | (string | boolean | number)[] | components["schemas"]["Choice"];
      topics?: string | boolean | number | (string | boolean | number)[] | components["schemas"]["Choice"];
      language?: string | boolean | number | (string | boolean | number)[] | components["schemas"]["Choice"];
      series_id?: string | boolean | number | (string | boolean | number)[] | components["schemas"]["Choice"];
      owner_id?: string | boolean | number | (string | boolean | number)[] | components["schemas"]["Choice"];
      asset_type?: string | boolean | number | (string | boolean | number)[] | components["schemas"]["Choice"];
      live?: ("live" | "replay" | "upcoming") | ("live" | "replay" | "upcoming")[];
      duration_s?: components["schemas"]["Range"];
      age_days?: components["schemas"]["Range"];
      attributes?: { [key: string]: string | boolean | number | (string | boolean | number)[] | components["schemas"]["AttributeTest"]; };
    };
    /**
     * Choice
     * @description The video has any, all or none of these values.
     */
    Choice: { any?: (string | boolean | number)[]; all?: (string | boolean | number)[]; none?: (string | boolean | number)[]; };
    /**
     * Range
     * @description Both ends are included.
     */
    Range: { min?: number; max?: number; };
    /**
     * AttributeTest
     * @description A choice of values, a range of numbers, or both.
     */
    AttributeTest: {
      any?: (string | boolean | number)[];
      all?: (string | boolean | number)[];
      none?: (string | boolean | number)[];
      min?: number;
      max?: number;
    };
    /** VideoList */
    VideoList: {
      /** @description Send it as `recommendation_id` with the plays that come of this list. */
      id: string;
      scenario: string;
      /** @description Whether the viewer's plays shaped the list. */
      personal: boolean;
      /** @description Redis is down, so nothing is known of the viewer. */
      degraded: boolean;
      cursor: string | null;
      items: components["schemas"]["Item"][];
    };
    /**
     * Item
     * @description A video in a list. `reason` is ready to show; `kind`, `because_of` and `tags` say the same as data.
     */
    Item: {
      video_id: string;
      score: number;
      reason: string;
      kind: string;
      /** @default null */
      because_of?: string | null;
      /** @default [] */
      tags?: string[];
      /** @default null */
      language?: string | null;
      /** @default null */
      position_s?: number | null;
      /** @default null */
      series_id?: string | null;
      /** @default null */
      series_title?: string | null;
      /** @default 0 */
      missing_episodes?: number;
      /** @default null */
      trailer_of?: string | null;
      /** @default null */
      live?: ("live" | "replay" | "upcoming") | null;
      /** @default null */
      saved_as?: string | null;
      /** @default null */
      video?: components["schemas"]["VideoDetails"] | null;
    };
    /**
     * VideoDetails
     * @description What a card needs. Titles are in the viewer's language, where there is one in it.
     */
    VideoDetails: {
      title: string | null;
      tags: string[];
      duration_s: number | null;
      language: string | null;
      series_id: string | null;
      series_title: string | null;
      season: number | null;
      episode: number | null;
      asset_type: string | null;
      owner_id: string | null;
      starts_at: number | null;
      visual_tags: string[];
      previews: string[];
    };
    /**
     * RuleVersion
     * @description A scenario or an experiment at one time. Version 0 is the settings'. A deletion has no `rules`.
     */
    RuleVersion: { name: string; version: number; time: number | null; note: string | null; rules: Record<string, unknown> | null; };
    /**
     * Scenario
     * @description Filters and rules, which callers name with `scenario`.
     */
    Scenario: {
      /** @default [] */
      boosts?: components["schemas"]["Boost"][];
      /** @default [] */
      pins?: components["schemas"]["Pin"][];
      /** @default [] */
      caps?: components["schemas"]["Cap"][];
      /** @default null */
      rows?: components["schemas"]["PageRow"][] | null;
      /** @default false */
      rewatch?: boolean;
      /**
       * @default learned
       * @enum {unknown}
       */
      recommender?: "cohort" | "collaborative" | "content" | "learned";
      /** @default 0 */
      serendipity?: number;
      /** @default 0 */
      diversity?: number;
      /** @default null */
      continue_from?: number | null;
      /** @default null */
      continue_until?: number | null;
      /** @default 0.5 */
      impression_factor?: number;
      /** @default 7 */
      impression_days?: number;
      /** @default null */
      filter?: components["schemas"]["Filter"] | null;
    };
    /**
     * Boost
     * @description Multiplies the scores of the videos that pass the filter.
     */
    Boost: {
      factor: number;
      /** @default null */
      filter?: components["schemas"]["Filter"] | null;
      /** @default null */
      from?: string | number | null;
      /** @default null */
      until?: string | number | null;
    };
    /**
     * Pin
     * @description Puts a video, or the best one that passes the filter, at a position counted from 1.
     */
    Pin: {
      /** @default 1 */
      position?: number;
      /** @default null */
      video_id?: string | number | null;
      /** @default null */
      filter?: components["schemas"]["Filter"] | null;
      /** @default null */
      from?: string | number | null;
      /** @default null */
      until?: string | number | null;
    };
    /**
     * Cap
     * @description At most `max` videos on a page for each tag, series or owner, or of those that pass the filter.
     */
    Cap: {
      max: number;
      /** @default null */
      per?: ("owner" | "series" | "tag") | null;
      /** @default null */
      filter?: components["schemas"]["Filter"] | null;
    };
    /**
     * PageRow
     * @description A row of a home page. `titles` has its title by language, and `title` serves all other viewers.
     */
    PageRow: {
      /** @enum {unknown} */
      kind: "because_you_watched" | "collection" | "continue" | "discover" | "for_you" | "list" | "new" | "saved" | "tag" | "top" | "trending";
      /** @default null */
      title?: string | null;
      /** @default null */
      titles?: { [key: string]: string; } | null;
      /**
       * @description What reports call the row.
       * @default null
       */
      name?: string | null;
      /** @default null */
      k?: number | null;
      /** @default null */
      video_ids?: (string | number)[] | null;
      /**
       * @description A kind of list, such as one that a package adds.
       * @default null
       */
      list?: string | null;
      /** @default null */
      period?: ("day" | "month" | "week") | null;
      /**
       * @description The viewer's by default; `*` for all.
       * @default null
       */
      territory?: string | null;
      /** @default null */
      count?: number | null;
      /** @default null */
      filter?: components["schemas"]["Filter"] | null;
      /** @default null */
      from?: string | number | null;
      /** @default null */
      until?: string | number | null;
    };
    /**
     * Published
     * @description `version` is the one now in force: 0 if that is the settings', or if there is none.
     */
    Published: { version: number; warnings: string[]; };
    /** HomePage */
    HomePage: {
      /** @description Send it as `recommendation_id` with the plays that come of this list. */
      id: string;
      scenario: string;
      /** @description Whether the viewer's plays shaped the list. */
      personal: boolean;
      /** @description Redis is down, so nothing is known of the viewer. */
      degraded: boolean;
      cursor: string | null;
      rows: components["schemas"]["HomeRow"][];
    };
    /**
     * HomeRow
     * @description One row of a home page.
     */
    HomeRow: {
      kind: string;
      title: string;
      items: components["schemas"]["Item"][];
      /** @default null */
      because_of?: string | null;
      /** @default null */
      tag?: string | null;
      /** @default null */
      territory?: string | null;
      /** @default null */
      name?: string | null;
    };
    /** TagCounts */
    TagCounts: { items: components["schemas"]["TagCount"][]; };
    /** TagCount */
    TagCount: { tag: string; videos: number; };
    /** RankRequest */
    RankRequest: {
      video_ids: (string | number)[];
      /** @default null */
      user_id?: string | number | null;
      /** @default 1000 */
      k?: number;
      /** @default null */
      filter?: components["schemas"]["Filter"] | null;
      /** @default null */
      territory?: string | null;
      /** @default null */
      scenario?: string | null;
      /** @default null */
      now?: string | number | null;
      /** @default false */
      details?: boolean;
    };
    /** ListWithSignals */
    ListWithSignals: {
      items: components["schemas"]["Item"][];
      /** @description By name, one value for each item. */
      signals: { [key: string]: (number | null)[]; };
    };
    /**
     * Playback
     * @description One report from a player. It needs a `user_id` or an `anonymous_id`, and a `type` or `watched`.
     *
     *   All but `settings`, `sign_in` and `sign_out` need a `video_id`.
     */
    Playback: {
      /** @default null */
      video_id?: string | number | null;
      /** @default null */
      user_id?: string | number | null;
      /** @default null */
      anonymous_id?: string | number | null;
      /** @default null */
      type?: ("click" | "dislike" | "end" | "impression" | "like" | "not_interested" | "pause" | "progress" | "save" | "seek" | "settings" | "sign_in" | "sign_out" | "start" | "unrate" | "unsave") | null;
      /** @default null */
      position_s?: number | null;
      /** @default null */
      watched?: number | null;
      /** @default null */
      timestamp?: string | number | null;
      /** @default null */
      session_id?: string | number | null;
      /** @default null */
      duration_s?: number | null;
      /** @default null */
      liked?: boolean | number | null;
      /** @default null */
      disliked?: boolean | number | null;
      /** @default null */
      audio_language?: string | null;
      /** @default null */
      subtitle_language?: string | null;
      /** @default null */
      recommendation_id?: string | number | null;
      /** @default false */
      undated?: boolean;
      /** @default null */
      scope?: string | null;
      /** @default null */
      live?: boolean | number | null;
    };
    /** Receipt */
    Receipt: { accepted: number; rejected: components["schemas"]["Rejection"][]; };
    /**
     * Upload
     * @description A video's whole metadata, or its deletion.
     */
    Upload: {
      video_id: string | number;
      /** @default null */
      title?: string | number | null;
      /** @default null */
      description?: string | null;
      /** @default null */
      tags?: (string | number)[] | null;
      /** @default null */
      duration_s?: number | null;
      /** @default null */
      uri?: string | null;
      /** @default null */
      language?: string | null;
      /** @default null */
      published_at?: string | number | null;
      /** @default null */
      updated_at?: string | number | null;
      /** @default null */
      series_id?: string | number | null;
      /** @default null */
      season?: number | string | null;
      /** @default null */
      episode?: number | string | null;
      /** @default null */
      owner_id?: string | number | null;
      /** @default null */
      available_from?: string | number | null;
      /** @default null */
      available_until?: string | number | null;
      /** @default null */
      territories?: { [key: string]: components["schemas"]["Window"]; } | null;
      /** @default null */
      attributes?: { [key: string]: string | boolean | number | (string | boolean | number)[] | null; } | null;
      /** @default null */
      embedding?: number[] | null;
      /** @default null */
      deleted?: boolean | number | null;
      /** @default null */
      asset_type?: string | number | null;
      /** @default null */
      order?: string | number | null;
      /** @default null */
      trailer_of?: string | number | null;
      /** @default null */
      people?: { [key: string]: string | (string | null)[] | null; } | string | (string | null)[] | null;
      /** @default null */
      titles?: { [key: string]: string | number | null; } | null;
      /** @default null */
      languages?: (string | null)[] | string | null;
      /** @default null */
      starts_at?: string | number | null;
      /** @default null */
      ends_at?: string | number | null;
    };
    /**
     * Window
     * @description When a video may be shown in one territory.
     */
    Window: {
      /** @default null */
      available_from?: string | number | null;
      /** @default null */
      available_until?: string | number | null;
    };
    /**
     * VideoReport
     * @description Times are Unix seconds. `tags` are the platform's, and `visual_tags` are automatic.
     *
     *   The fields of an upload are the video's own, without what it inherits from its show.
     */
    VideoReport: {
      video_id: string;
      title: string | null;
      description: string | null;
      tags: string[];
      duration_s: number | null;
      uri: string | null;
      language: string | null;
      published_at: number | null;
      updated_at: number;
      first_uploaded_at: number;
      series_id: string | null;
      season: number | null;
      episode: number | null;
      owner_id: string | null;
      available_from: number | null;
      available_until: number | null;
      territories: { [key: string]: components["schemas"]["TerritoryWindow"]; } | null;
      attributes: Record<string, unknown> | null;
      asset_type: string | null;
      order: string | null;
      trailer_of: string | null;
      people: { [key: string]: string[]; } | null;
      titles: { [key: string]: string; } | null;
      languages: string[];
      starts_at: number | null;
      ends_at: number | null;
      hidden: boolean;
      series_title: string | null;
      live: ("live" | "replay" | "upcoming") | null;
      /** @description Why no list shows it now. */
      unavailable: ("expired" | "hidden" | "not_yet") | null;
      plays: number;
      visual_tags: string[];
      analysis: components["schemas"]["AnalysisReport"];
      previews: string[];
    };
    /** TerritoryWindow */
    TerritoryWindow: { available_from: number | null; available_until: number | null; };
    /** AnalysisReport */
    AnalysisReport: {
      /** @enum {unknown} */
      state: "done" | "failed" | "none" | "pending";
      error: string | null;
      /**
       * @description The error may pass, and it is then tried again.
       * @default false
       */
      will_retry?: boolean;
      /** @default null */
      encoder?: string | null;
      /** @default null */
      duration_s?: number | null;
      /** @default null */
      shots?: number | null;
      /** @default null */
      shots_estimated?: boolean | null;
      /** @default null */
      cuts_s?: number[] | null;
      /** @default null */
      previews_s?: number[] | null;
      /** @default null */
      features?: { [key: string]: number; } | null;
    };
    /** VideoChanges */
    VideoChanges: {
      title?: string | number | null;
      description?: string | null;
      tags?: (string | number)[] | null;
      duration_s?: number | null;
      uri?: string | null;
      language?: string | null;
      published_at?: string | number | null;
      series_id?: string | number | null;
      season?: number | string | null;
      episode?: number | string | null;
      owner_id?: string | number | null;
      available_from?: string | number | null;
      available_until?: string | number | null;
      territories?: { [key: string]: components["schemas"]["Window"]; } | null;
      attributes?: { [key: string]: string | boolean | number | (string | boolean | number)[] | null; } | null;
      embedding?: number[] | null;
      asset_type?: string | number | null;
      order?: string | number | null;
      trailer_of?: string | number | null;
      people?: { [key: string]: string | (string | null)[] | null; } | string | (string | null)[] | null;
      titles?: { [key: string]: string | number | null; } | null;
      languages?: (string | null)[] | string | null;
      starts_at?: string | number | null;
      ends_at?: string | number | null;
      hidden?: boolean;
    };
    /**
     * Accepted
     * @description The change is in Kafka, and lookups will soon reflect it.
     */
    Accepted: {
      /** @default 1 */
      accepted?: number;
    };
    /** VideoIds */
    VideoIds: { video_ids: (string | number)[]; };
    /** ViewerProfile */
    ViewerProfile: {
      user_id: string;
      history: components["schemas"]["Watched"][];
      tags: { [key: string]: number; };
      language: string | null;
      interests: string[];
      territory: string | null;
      filter: components["schemas"]["Filter"] | null;
      saved: string[];
      not_interested: components["schemas"]["Declined"][];
    };
    /** Watched */
    Watched: {
      video_id: string;
      watched: number;
      rating: number;
      position_s: number;
      timestamp: number;
      liked: boolean;
      disliked: boolean;
      /** @default null */
      watched_s?: number | null;
    };
    /** Declined */
    Declined: {
      video_id: string;
      /** @enum {unknown} */
      scope: "owner" | "series" | "video";
      timestamp: number;
    };
    /**
     * SettingsChange
     * @description A field that is left out stays as it is, and null clears it.
     */
    SettingsChange: {
      interests?: (string | number)[] | null;
      language?: string | null;
      territory?: string | null;
      filter?: string | components["schemas"]["Filter"] | null;
    };
    /** HistoryPage */
    HistoryPage: { items: components["schemas"]["HistoryEntry"][]; cursor: string | null; total: number; };
    /**
     * HistoryEntry
     * @description Beyond the latest 100 videos, times are kept only of resume points and of places in shows.
     */
    HistoryEntry: {
      video_id: string;
      /** @description The share. Null where only the time is known. */
      watched: number | null;
      rating: number;
      finished: boolean;
      liked: boolean;
      disliked: boolean;
      /**
       * @description Where to resume, or 0.
       * @default 0
       */
      position_s?: number;
      /** @default null */
      watched_s?: number | null;
      /** @default null */
      timestamp?: number | null;
      /** @default null */
      title?: string | null;
      /** @default null */
      series_title?: string | null;
    };
    /** ViewerExport */
    ViewerExport: {
      user_id: string;
      history: components["schemas"]["Watched"][];
      tags: { [key: string]: number; };
      language: string | null;
      interests: string[];
      territory: string | null;
      filter: components["schemas"]["Filter"] | null;
      saved: string[];
      not_interested: components["schemas"]["Declined"][];
      merged_ids: string[];
      older: components["schemas"]["Older"][];
      impressions: { [key: string]: number[]; };
      plays: Record<string, unknown>[];
      choices: {
        [key: string]: [
          string,
          number
        ][];
      };
    };
    /**
     * Older
     * @description What stays of a play before the latest ones. Its id is known while the video is in the catalogue.
     */
    Older: {
      video_id: string | null;
      finished: boolean;
      disliked: boolean;
      /** @default false */
      liked?: boolean;
      /** @default null */
      watched?: number | null;
    };
    /** Device */
    Device: { anonymous_id: string | number; };
    /** Alive */
    Alive: {
      /**
       * @default ok
       * @enum {unknown}
       */
      status?: "ok";
    };
    /**
     * StatusReport
     * @description `lag` is 0 only when lookups reflect every record sent before the call, analyses included.
     */
    StatusReport: {
      mark: string;
      reached?: boolean;
      awaits?: string | null;
      lag?: number;
      lag_by_stage?: { [key: string]: number; };
      analyses_pending?: number;
      videos?: number;
      rejected?: number;
      in_progress?: string[];
      kafka_brokers?: string;
      ranker?: components["schemas"]["RankerState"];
      learner?: { [key: string]: number; } | null;
    };
    /** RankerState */
    RankerState: { learned: boolean; since: number | null; frozen: boolean; };
    /**
     * Grant
     * @description What a token allows: to act as this viewer, under this filter, scenario and territory.
     */
    Grant: {
      user_id: string | number;
      /** @default null */
      filter?: components["schemas"]["Filter"] | null;
      /** @default null */
      scenario?: string | null;
      /** @default null */
      territory?: string | null;
      /** @default 900 */
      ttl_s?: number;
    };
    /** IssuedToken */
    IssuedToken: { token: string; expires_at: number; };
    /**
     * RuleSet
     * @description The scenarios and experiments of a rules file, by name.
     */
    RuleSet: {
      /** @default {} */
      scenarios?: { [key: string]: components["schemas"]["Scenario"]; };
      /** @default {} */
      experiments?: { [key: string]: { [key: string]: number; }; };
    };
    /**
     * ImportOutcome
     * @description Each is named by its path, such as `scenarios.kids`.
     */
    ImportOutcome: { changed: string[]; deleted: string[]; warnings: string[]; };
    /**
     * Draft
     * @description `rules` stands in for the scenario. Without it, the published one is shown.
     */
    Draft: {
      /**
       * @description The name of a scenario or an experiment.
       * @default default
       */
      scenario?: string;
      /** @default null */
      user_id?: string | number | null;
      /** @default null */
      now?: string | number | null;
      /** @default null */
      territory?: string | null;
      /**
       * @description Of the titles. By default, the viewer's.
       * @default null
       */
      language?: string | null;
      /**
       * @default home
       * @enum {unknown}
       */
      list?: "discover" | "home" | "new" | "next" | "recommendations" | "trending";
      /** @default 10 */
      k?: number;
      /** @default null */
      rules?: components["schemas"]["Scenario"] | null;
    };
    /**
     * Preview
     * @description A list other than the home page is one row.
     */
    Preview: { scenario: string; personal: boolean; rows: components["schemas"]["HomeRow"][]; warnings: string[]; };
    /** EngagementReport */
    EngagementReport: {
      /** Format: date */
      since: string;
      /** Format: date */
      until: string;
      total: components["schemas"]["Engagement"];
      groups: components["schemas"]["Engagement"][];
      /** @description When the figures were brought up to date. Null until a learner has done so. */
      as_of: number | null;
    };
    /**
     * Engagement
     * @description What came of some lists. It has the fields that they were grouped by.
     */
    Engagement: {
      /** @description How often the list, or by row the row, was served. */
      lists: number;
      /** @description The videos in them. */
      videos: number;
      /** @description Those of the videos that were clicked or played. */
      clicks: number;
      plays: number;
      /** @description The plays that reached 90% of the video. */
      completions: number;
      watch_s: number;
      /** @description The share of `lists` with a click or a play. */
      click_through: number | null;
      /** @description `completions` over `plays`. */
      completion: number | null;
      /** @default null */
      day?: string | null;
      /** @default null */
      list?: string | null;
      /** @default null */
      row?: string | null;
      /** @default null */
      scenario?: string | null;
      /** @default null */
      experiment?: string | null;
    };
    /** ExperimentReport */
    ExperimentReport: {
      experiment: string;
      variants: components["schemas"]["VariantReport"][];
      /** @description The numbers of viewers contradict the shares. */
      uneven_split: boolean;
      warnings: string[];
      /** @description When the first list was served under these shares. */
      since: number | null;
      /** @description When the figures were brought up to date. Null until a learner has done so. */
      as_of: number | null;
    };
    /** VariantReport */
    VariantReport: {
      scenario: string;
      /** @description The share of viewers that it should get. */
      share: number;
      /** @description Those who were served a list, whether they played or not. */
      viewers: number;
      lists: number;
      plays: number;
      watch_s_per_viewer: number;
      /** @description Viewers whose watch time `lift` counts only in part. */
      outliers: number;
      /** @description In watch time, over the first variant: 0.1 is 10% more. */
      lift: number | null;
      /** @description Holds the true lift at every look, with 95% confidence. */
      interval: [
        number,
        number
      ] | null;
      /** @description Whether the interval leaves out 0. */
      significant: boolean;
    };
    /** VideoAudience */
    VideoAudience: { items: components["schemas"]["AudienceMember"][]; };
    /** AudienceMember */
    AudienceMember: {
      user_id: string;
      /** @description Higher is likelier. Below 0, they have disliked videos like it. */
      score: number;
    };
    /** ExportRequest */
    ExportRequest: {
      /**
       * @description At most 200, and 10,000 over `k`. Without it: everyone who has played anything.
       * @default null
       */
      user_ids?: string[] | null;
      /**
       * @description The previous page's, when going through everyone.
       * @default null
       */
      cursor?: string | null;
      /** @default 10 */
      k?: number;
      /** @default null */
      scenario?: string | null;
      /** @default null */
      territory?: string | null;
    };
    /** ExportPage */
    ExportPage: {
      lists: components["schemas"]["ExportedList"][];
      cursor: string | null;
      /** @description Named viewers of whom nothing is known. They get the trends. */
      unknown: number;
      /** @description Named viewers who were erased. They get no list. */
      erased: number;
    };
    /** ExportedList */
    ExportedList: { user_id: string; recommendation_id: string; items: components["schemas"]["ExportedVideo"][]; };
    /** ExportedVideo */
    ExportedVideo: { video_id: string; title: string | null; reason: string; score: number; };
  };
  responses: {
    /** @description Refused. After a 429 or a 503, wait for `Retry-After` seconds and try again. */
    Refused: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Refusal"]; }; };
  };
  parameters: never;
  requestBodies: never;
  headers: never;
  pathItems: never;
}
export type $defs = Record<string, never>;
export interface operations {
  recommendations: {
    parameters: {
      query?: {
        /** @description How many videos a page has. */
        k?: number;
        /** @description The previous page's `cursor`. */
        cursor?: string;
        /** @description Only videos with any of these tags, given or automatic. */
        tag?: string[];
        /** @description Only videos in any of these languages. */
        language?: string[];
        /** @description Only these: `video`, `clip`, `trailer`, `live` or `series`. */
        asset_type?: string[];
        /** @description Ids of videos to leave out. */
        exclude?: string[];
        /** @description Only videos that pass this filter. */
        filter?: components["schemas"]["Filter"];
        /** @description Where the viewer is, for licences by territory. */
        territory?: string;
        /** @description The name of a scenario or an experiment. */
        scenario?: string;
        /** @description Answer as at this time. For admins. */
        now?: string | number;
        /** @description Which recommender ranks the list. */
        recommender?: "cohort" | "collaborative" | "content" | "learned";
        /** @description From 0 to 1: how far from the viewer's usual. */
        serendipity?: number;
        /** @description From 0 to 1: how unlike each other the videos are. */
        diversity?: number;
        /** @description Add each video's title, tags and previews. */
        details?: boolean;
      };
      header?: never;
      path: { user_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoList"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  next: {
    parameters: {
      query?: {
        /** @description How many videos a page has. */
        k?: number;
        /** @description The previous page's `cursor`. */
        cursor?: string;
        /** @description Only videos with any of these tags, given or automatic. */
        tag?: string[];
        /** @description Only videos in any of these languages. */
        language?: string[];
        /** @description Only these: `video`, `clip`, `trailer`, `live` or `series`. */
        asset_type?: string[];
        /** @description The video that is ending, whose next episode comes first. */
        after?: string;
        /** @description Ids of videos to leave out. */
        exclude?: string[];
        /** @description Only videos that pass this filter. */
        filter?: components["schemas"]["Filter"];
        /** @description Where the viewer is, for licences by territory. */
        territory?: string;
        /** @description The name of a scenario or an experiment. */
        scenario?: string;
        /** @description Answer as at this time. For admins. */
        now?: string | number;
        /** @description Which recommender ranks the list. */
        recommender?: "cohort" | "collaborative" | "content" | "learned";
        /** @description From 0 to 1: how far from the viewer's usual. */
        serendipity?: number;
        /** @description From 0 to 1: how unlike each other the videos are. */
        diversity?: number;
        /** @description Add each video's title, tags and previews. */
        details?: boolean;
      };
      header?: never;
      path: { user_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoList"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  discover: {
    parameters: {
      query?: {
        /** @description How many videos a page has. */
        k?: number;
        /** @description The previous page's `cursor`. */
        cursor?: string;
        /** @description Only videos with any of these tags, given or automatic. */
        tag?: string[];
        /** @description Only videos in any of these languages. */
        language?: string[];
        /** @description Only these: `video`, `clip`, `trailer`, `live` or `series`. */
        asset_type?: string[];
        /** @description Ids of videos to leave out. */
        exclude?: string[];
        /** @description Only videos that pass this filter. */
        filter?: components["schemas"]["Filter"];
        /** @description Where the viewer is, for licences by territory. */
        territory?: string;
        /** @description The name of a scenario or an experiment. */
        scenario?: string;
        /** @description Answer as at this time. For admins. */
        now?: string | number;
        /** @description Add each video's title, tags and previews. */
        details?: boolean;
      };
      header?: never;
      path: { user_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoList"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  continue_watching: {
    parameters: {
      query?: {
        /** @description How many videos a page has. */
        k?: number;
        /** @description The previous page's `cursor`. */
        cursor?: string;
        /** @description Only videos with any of these tags, given or automatic. */
        tag?: string[];
        /** @description Only videos in any of these languages. */
        language?: string[];
        /** @description Only these: `video`, `clip`, `trailer`, `live` or `series`. */
        asset_type?: string[];
        /** @description Ids of videos to leave out. */
        exclude?: string[];
        /** @description Only videos that pass this filter. */
        filter?: components["schemas"]["Filter"];
        /** @description Where the viewer is, for licences by territory. */
        territory?: string;
        /** @description The name of a scenario or an experiment. */
        scenario?: string;
        /** @description Answer as at this time. For admins. */
        now?: string | number;
        /** @description Add each video's title, tags and previews. */
        details?: boolean;
      };
      header?: never;
      path: { user_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoList"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  saved: {
    parameters: {
      query?: {
        /** @description How many videos a page has. */
        k?: number;
        /** @description The previous page's `cursor`. */
        cursor?: string;
        /** @description Only videos with any of these tags, given or automatic. */
        tag?: string[];
        /** @description Only videos in any of these languages. */
        language?: string[];
        /** @description Only these: `video`, `clip`, `trailer`, `live` or `series`. */
        asset_type?: string[];
        /** @description Ids of videos to leave out. */
        exclude?: string[];
        /** @description Only videos that pass this filter. */
        filter?: components["schemas"]["Filter"];
        /** @description Where the viewer is, for licences by territory. */
        territory?: string;
        /** @description The name of a scenario or an experiment. */
        scenario?: string;
        /** @description Answer as at this time. For admins. */
        now?: string | number;
        /** @description Add each video's title, tags and previews. */
        details?: boolean;
      };
      header?: never;
      path: { user_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoList"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  list_scenarios: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["RuleVersion"][]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  get_scenario: {
    parameters: { query?: never; header?: never; path: { name: string; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Scenario"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  put_scenario: {
    parameters: {
      query?: { note?: string; };
      header?: {
        /** @description The version that this change builds on. If another is in force, the answer is a 412. */
        "If-Match"?: string;
      };
      path: { name: string; };
    };
    requestBody: { content: { "application/json": components["schemas"]["Scenario"]; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Published"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  delete_scenario: {
    parameters: {
      query?: { note?: string; };
      header?: {
        /** @description The version that this change builds on. If another is in force, the answer is a 412. */
        "If-Match"?: string;
      };
      path: { name: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Published"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  scenario_versions: {
    parameters: { query?: never; header?: never; path: { name: string; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["RuleVersion"][]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  roll_back_scenario: {
    parameters: {
      query?: { note?: string; to?: number; };
      header?: {
        /** @description The version that this change builds on. If another is in force, the answer is a 412. */
        "If-Match"?: string;
      };
      path: { name: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Published"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  list_experiments: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["RuleVersion"][]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  get_experiment: {
    parameters: { query?: never; header?: never; path: { name: string; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": { [key: string]: number; }; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  put_experiment: {
    parameters: {
      query?: { note?: string; };
      header?: {
        /** @description The version that this change builds on. If another is in force, the answer is a 412. */
        "If-Match"?: string;
      };
      path: { name: string; };
    };
    requestBody: { content: { "application/json": { [key: string]: number; }; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Published"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  delete_experiment: {
    parameters: {
      query?: { note?: string; };
      header?: {
        /** @description The version that this change builds on. If another is in force, the answer is a 412. */
        "If-Match"?: string;
      };
      path: { name: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Published"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  experiment_versions: {
    parameters: { query?: never; header?: never; path: { name: string; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["RuleVersion"][]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  roll_back_experiment: {
    parameters: {
      query?: { note?: string; to?: number; };
      header?: {
        /** @description The version that this change builds on. If another is in force, the answer is a 412. */
        "If-Match"?: string;
      };
      path: { name: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Published"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  home_page: {
    parameters: {
      query?: {
        /** @description How many videos a page has. */
        k?: number;
        /** @description The previous page's `cursor`. */
        cursor?: string;
        /** @description Only videos with any of these tags, given or automatic. */
        tag?: string[];
        /** @description Only videos in any of these languages. */
        language?: string[];
        /** @description Only these: `video`, `clip`, `trailer`, `live` or `series`. */
        asset_type?: string[];
        /** @description Ids of videos to leave out. */
        exclude?: string[];
        /** @description Only videos that pass this filter. */
        filter?: components["schemas"]["Filter"];
        /** @description Where the viewer is, for licences by territory. */
        territory?: string;
        /** @description The name of a scenario or an experiment. */
        scenario?: string;
        /** @description Answer as at this time. For admins. */
        now?: string | number;
        /** @description Which recommender ranks the list. */
        recommender?: "cohort" | "collaborative" | "content" | "learned";
        /** @description From 0 to 1: how far from the viewer's usual. */
        serendipity?: number;
        /** @description From 0 to 1: how unlike each other the videos are. */
        diversity?: number;
        /** @description Add each video's title, tags and previews. */
        details?: boolean;
      };
      header?: never;
      path: { user_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["HomePage"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  similar: {
    parameters: {
      query?: {
        /** @description The viewer whom the list is for. */
        user_id?: string;
        /** @description How many videos a page has. */
        k?: number;
        /** @description The previous page's `cursor`. */
        cursor?: string;
        /** @description Only videos with any of these tags, given or automatic. */
        tag?: string[];
        /** @description Only videos in any of these languages. */
        language?: string[];
        /** @description Only these: `video`, `clip`, `trailer`, `live` or `series`. */
        asset_type?: string[];
        /** @description Ids of videos to leave out. */
        exclude?: string[];
        /** @description Only videos that pass this filter. */
        filter?: components["schemas"]["Filter"];
        /** @description Where the viewer is, for licences by territory. */
        territory?: string;
        /** @description The name of a scenario or an experiment. */
        scenario?: string;
        /** @description Answer as at this time. For admins. */
        now?: string | number;
        /** @description Add each video's title, tags and previews. */
        details?: boolean;
      };
      header?: never;
      path: { video_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoList"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  trending: {
    parameters: {
      query?: {
        /** @description The viewer whom the list is for. */
        user_id?: string;
        /** @description How many videos a page has. */
        k?: number;
        /** @description The previous page's `cursor`. */
        cursor?: string;
        /** @description Only videos with any of these tags, given or automatic. */
        tag?: string[];
        /** @description Only videos in any of these languages. */
        language?: string[];
        /** @description Only these: `video`, `clip`, `trailer`, `live` or `series`. */
        asset_type?: string[];
        /** @description Ids of videos to leave out. */
        exclude?: string[];
        /** @description Only videos that pass this filter. */
        filter?: components["schemas"]["Filter"];
        /** @description Where the viewer is, for licences by territory. */
        territory?: string;
        /** @description The name of a scenario or an experiment. */
        scenario?: string;
        /** @description Answer as at this time. For admins. */
        now?: string | number;
        /** @description Add each video's title, tags and previews. */
        details?: boolean;
      };
      header?: never;
      path?: never;
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoList"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  newest: {
    parameters: {
      query?: {
        /** @description The viewer whom the list is for. */
        user_id?: string;
        /** @description How many videos a page has. */
        k?: number;
        /** @description The previous page's `cursor`. */
        cursor?: string;
        /** @description Only videos with any of these tags, given or automatic. */
        tag?: string[];
        /** @description Only videos in any of these languages. */
        language?: string[];
        /** @description Only these: `video`, `clip`, `trailer`, `live` or `series`. */
        asset_type?: string[];
        /** @description Ids of videos to leave out. */
        exclude?: string[];
        /** @description Only videos that pass this filter. */
        filter?: components["schemas"]["Filter"];
        /** @description Where the viewer is, for licences by territory. */
        territory?: string;
        /** @description The name of a scenario or an experiment. */
        scenario?: string;
        /** @description Answer as at this time. For admins. */
        now?: string | number;
        /** @description Add each video's title, tags and previews. */
        details?: boolean;
      };
      header?: never;
      path?: never;
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoList"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  common_tags: {
    parameters: {
      query?: {
        /** @description Count only what this viewer's profile allows. */
        user_id?: string;
        k?: number;
        territory?: string;
        scenario?: string;
      };
      header?: never;
      path?: never;
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["TagCounts"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  rank: {
    parameters: { query?: never; header?: never; path?: never; };
    requestBody: { content: { "application/json": components["schemas"]["RankRequest"]; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoList"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  signals: {
    parameters: {
      query?: {
        /** @description How many videos a page has. */
        k?: number;
        /** @description Only videos with any of these tags, given or automatic. */
        tag?: string[];
        /** @description Only videos in any of these languages. */
        language?: string[];
        /** @description Only these: `video`, `clip`, `trailer`, `live` or `series`. */
        asset_type?: string[];
        /** @description Ids of videos to leave out. */
        exclude?: string[];
        /** @description Only videos that pass this filter. */
        filter?: components["schemas"]["Filter"];
        /** @description Where the viewer is, for licences by territory. */
        territory?: string;
        /** @description The name of a scenario or an experiment. */
        scenario?: string;
        /** @description Answer as at this time. For admins. */
        now?: string | number;
        /** @description Which recommender ranks the list. */
        recommender?: "cohort" | "collaborative" | "content" | "learned";
        /** @description From 0 to 1: how far from the viewer's usual. */
        serendipity?: number;
        /** @description From 0 to 1: how unlike each other the videos are. */
        diversity?: number;
      };
      header?: never;
      path: { user_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["ListWithSignals"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  search: {
    parameters: {
      query?: {
        /** @description The viewer whom the list is for. */
        user_id?: string;
        /** @description How many videos a page has. */
        k?: number;
        /** @description The previous page's `cursor`. */
        cursor?: string;
        /** @description Only videos with any of these tags, given or automatic. */
        tag?: string[];
        /** @description Only videos in any of these languages. */
        language?: string[];
        /** @description Only these: `video`, `clip`, `trailer`, `live` or `series`. */
        asset_type?: string[];
        /** @description Ids of videos to leave out. */
        exclude?: string[];
        /** @description Only videos that pass this filter. */
        filter?: components["schemas"]["Filter"];
        /** @description Where the viewer is, for licences by territory. */
        territory?: string;
        /** @description The name of a scenario or an experiment. */
        scenario?: string;
        /** @description Answer as at this time. For admins. */
        now?: string | number;
        /** @description Add each video's title, tags and previews. */
        details?: boolean;
        /** @description What the viewer has typed. */
        q?: string;
      };
      header?: never;
      path?: never;
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoList"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  post_events: {
    parameters: { query?: never; header?: never; path?: never; };
    requestBody: { content: { "application/json": components["schemas"]["Playback"][] | components["schemas"]["Playback"]; }; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Receipt"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  post_videos: {
    parameters: { query?: never; header?: never; path?: never; };
    requestBody: { content: { "application/json": components["schemas"]["Upload"][] | components["schemas"]["Upload"]; }; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Receipt"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  get_video: {
    parameters: { query?: never; header?: never; path: { video_id: string; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoReport"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  delete_video: {
    parameters: { query?: never; header?: never; path: { video_id: string; }; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Accepted"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  patch_video: {
    parameters: { query?: never; header?: never; path: { video_id: string; }; };
    requestBody: { content: { "application/json": components["schemas"]["VideoChanges"]; }; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Accepted"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  durations: {
    parameters: { query?: never; header?: never; path?: never; };
    requestBody: { content: { "application/json": components["schemas"]["VideoIds"]; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": { [key: string]: number | null; }; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  get_user: {
    parameters: {
      query?: { filter?: components["schemas"]["Filter"]; scenario?: string; territory?: string; };
      header?: never;
      path: { user_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["ViewerProfile"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  erase_user: {
    parameters: { query?: never; header?: never; path: { user_id: string; }; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Accepted"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  update_user: {
    parameters: { query?: never; header?: never; path: { user_id: string; }; };
    requestBody: { content: { "application/json": components["schemas"]["SettingsChange"]; }; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Accepted"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  get_history: {
    parameters: {
      query?: {
        filter?: components["schemas"]["Filter"];
        scenario?: string;
        territory?: string;
        k?: number;
        /** @description The previous page's `cursor`. */
        cursor?: string;
        /** @description Only this video's entry. */
        video_id?: string;
      };
      header?: never;
      path: { user_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["HistoryPage"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  export_user: {
    parameters: {
      query?: { filter?: components["schemas"]["Filter"]; scenario?: string; territory?: string; };
      header?: never;
      path: { user_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["ViewerExport"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  forget_play: {
    parameters: { query?: never; header?: never; path: { user_id: string; video_id: string; }; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Accepted"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  dismiss: {
    parameters: { query?: never; header?: never; path: { user_id: string; video_id: string; }; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Accepted"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  merge_user: {
    parameters: { query?: never; header?: never; path: { user_id: string; }; };
    requestBody: { content: { "application/json": components["schemas"]["Device"]; }; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Accepted"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  sign_out: {
    parameters: { query?: never; header?: never; path: { user_id: string; }; };
    requestBody: { content: { "application/json": components["schemas"]["Device"]; }; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Accepted"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  health: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Alive"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  readiness: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Alive"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  status: {
    parameters: {
      query?: {
        mark?: string;
        /** @description For a dashboard: cached lists stay as they are. */
        passive?: boolean;
      };
      header?: never;
      path?: never;
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["StatusReport"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  problems: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": string[]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  dismiss_losses: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": string[]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  list_schemas: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": { [key: string]: string; }; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  get_schema: {
    parameters: { query?: never; header?: never; path: { topic: string; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": Record<string, unknown>; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  issue_token: {
    parameters: { query?: never; header?: never; path?: never; };
    requestBody: { content: { "application/json": components["schemas"]["Grant"]; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["IssuedToken"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  get_ranker: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["RankerState"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  freeze_ranker: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Accepted"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  unfreeze_ranker: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Accepted"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  roll_back_ranker: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      202: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Accepted"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  export_rules: {
    parameters: { query?: never; header?: never; path?: never; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["RuleSet"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  import_rules: {
    parameters: {
      query?: {
        note?: string;
        /** @description Delete the editors' rules that the file lacks. */
        prune?: boolean;
        /** @description Only check, and say what would change. */
        dry_run?: boolean;
      };
      header?: never;
      path?: never;
    };
    requestBody: { content: { "application/json": components["schemas"]["RuleSet"]; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["ImportOutcome"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  preview: {
    parameters: { query?: never; header?: never; path?: never; };
    requestBody: { content: { "application/json": components["schemas"]["Draft"]; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["Preview"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  engagement: {
    parameters: {
      query?: {
        /** @description What to group by, with commas: day, list, row, scenario, experiment. */
        by?: string;
        /** @description The first day, in UTC. By default there are 30. */
        since?: string;
        /** @description The last day. By default today. */
        until?: string;
        /** @description Only this kind of list, such as `home`. */
        list?: string;
        /** @description Only this row, such as `for_you`. */
        row?: string;
        /** @description Only this scenario. */
        scenario?: string;
        /** @description Only lists that were served under this one. */
        experiment?: string;
      };
      header?: never;
      path?: never;
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["EngagementReport"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  report_experiment: {
    parameters: { query?: never; header?: never; path: { name: string; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["ExperimentReport"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  audience: {
    parameters: {
      query?: {
        /** @description How many viewers. */
        k?: number;
        /** @description Its filter must allow the video. */
        scenario?: string;
        /** @description Where viewers are, in place of their own. */
        territory?: string;
        /** @description Answer as at this time, such as a release date. */
        now?: string | number;
      };
      header?: never;
      path: { video_id: string; };
    };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["VideoAudience"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
  export_lists: {
    parameters: { query?: never; header?: never; path?: never; };
    requestBody: { content: { "application/json": components["schemas"]["ExportRequest"]; }; };
    responses: {
      200: { headers: { [name: string]: unknown; }; content: { "application/json": components["schemas"]["ExportPage"]; }; };
      "4XX": components["responses"]["Refused"];
      "5XX": components["responses"]["Refused"];
    };
  };
}
