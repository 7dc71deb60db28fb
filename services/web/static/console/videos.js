// The catalogue, and any video's shots, features, tags and neighbours.

import { call, poll, unlessMissing, withCards } from "../api.js";
import { cardList } from "../cards.js";
import { chips, h, nothing, panel, table, whenChanged } from "../dom.js";
import {
  capital,
  clock,
  counted,
  encoded,
  episodeOf,
  figure,
  languageName,
  moment,
  titleOf,
  whole,
} from "../words.js";

const SUMMARIES = { median: "Median", q1: "First quartile", q3: "Third quartile", std: "Deviation" };
const STATES = {
  none: "No file",
  pending: "Waiting for analysis",
  failed: "Analysis failed",
  done: "Analysed",
};
const UNAVAILABLE = { hidden: "It is hidden", expired: "It has expired", not_yet: "It is not available yet" };
const MOST_SHOTS_DRAWN = 400;

export const inspectLink = (item) => encoded`#/console/videos/${item.video_id}`;

function videosPage(signal, query) {
  const [wall, none] = [cardList("wall", inspectLink), nothing("Loading…")];
  // The address holds the search and the way to this page of it, so Back and Reload return here.
  let cursors = query.getAll("cursor");
  let following = null;
  function turnTo(next) {
    cursors = next;
    const state = new URLSearchParams([["q", input.value], ...cursors.map((cursor) => ["cursor", cursor])]);
    history.replaceState(null, "", `#/console/videos?${state}`);
    refresh();
  }
  const input = h("input", {
    id: "find-video",
    type: "search",
    value: query.get("q"),
    maxlength: 200,
    autocomplete: "off",
    oninput: () => turnTo([]),
  });
  const back = h("button", { hidden: true, onclick: () => turnTo(cursors.slice(0, -1)) }, "Previous");
  const onward = () => turnTo([...new Set([...cursors, String(following)])]);
  const forward = h("button", { hidden: true, onclick: onward }, "Next");
  const refresh = poll(signal, 10, async () => {
    const from = cursors.length ? encoded`&cursor=${cursors.at(-1)}` : "";
    const { items, cursor } = await call(encoded`/v1/videos?search=${input.value}` + from);
    const tagsOf = (video) => (video.tags.length ? video.tags : video.visual_tags).slice(0, 5).join(", ");
    wall.update(
      items.map((video) => ({
        video_id: video.video_id,
        video,
        reason: tagsOf(video) || STATES[video.analysis],
      })),
    );
    none.textContent = input.value ? "No video matches." : "The catalogue is empty.";
    [following, none.hidden, back.hidden, forward.hidden] = [
      cursor,
      items.length > 0,
      !cursors.length,
      cursor == null,
    ];
  });
  const search = h("div", { class: "inline" }, h("label", { for: "find-video" }, "Id, title or tag"), input);
  return panel("Videos", null, search, wall.element, none, h("p", { class: "actions" }, back, forward));
}

function shots({ analysis, previews }) {
  if (analysis.state !== "done")
    return nothing(`${STATES[analysis.state]}${analysis.error ? `: ${analysis.error}` : ""}.`);
  const bounds = [0, ...analysis.cuts_s.slice(0, MOST_SHOTS_DRAWN), analysis.duration_s ?? 1];
  const strip = bounds.slice(1).map((end, at) =>
    h("span", {
      title: `${clock(bounds[at])} to ${clock(end)}`,
      vars: { "--length": (end - bounds[at]) / bounds.at(-1) },
    }),
  );
  const count = `${analysis.shots_estimated ? "About " : ""}${counted(analysis.shots, "shot")}`;
  const cuts =
    analysis.cuts_s.length &&
    analysis.cuts_s.length <= 12 &&
    `, cut at ${analysis.cuts_s.map((time) => time.toFixed(1)).join(", ")} s`;
  return [
    h("p", { class: "note" }, count, cuts, ". Below are the preview frames that differ most."),
    h("div", { class: "timeline", role: "img", "aria-label": count }, strip),
    h(
      "ul",
      { class: "frames" },
      previews.map((src, at) => h("li", {}, h("img", { src, alt: "" }), clock(analysis.previews_s[at]))),
    ),
  ];
}

function features(values) {
  if (!values) return nothing("They come with the analysis.");
  const names = Object.keys(values)
    .filter((name) => name.endsWith("_median"))
    .map((name) => name.replace(/_median$/, ""));
  const rows = names.map((name) => [
    capital(name.replaceAll("_", " ")),
    ...Object.keys(SUMMARIES).map((summary) => figure(values[`${name}_${summary}`])),
  ]);
  return [
    h("p", { class: "note" }, `Over ${counted(values.key_frames, "key frame")}.`),
    table("Feature values", ["Feature", ...Object.values(SUMMARIES)], rows),
  ];
}

const videoLink = (id) => h("a", { class: "link", href: inspectLink({ video_id: id }) }, id);

const warning = (unavailable) =>
  unavailable && h("p", { class: "problems" }, `${UNAVAILABLE[unavailable]}, so no list offers it.`);

function facts(video) {
  const known = {
    Id: video.video_id,
    Plays: whole(video.plays),
    Language: languageName(video.language),
    Show: video.series_id && [videoLink(video.series_id), " ", episodeOf(video)],
    Kind: video.asset_type,
    "Trailer of": video.trailer_of && videoLink(video.trailer_of),
    Channel: video.owner_id,
    "Available from": video.available_from && moment(video.available_from),
    "Available until": video.available_until && moment(video.available_until),
    Territories: video.territories && Object.keys(video.territories).join(", "),
    "Given tags": video.tags.length ? chips(video.tags) : "None",
    "Automatic tags": video.visual_tags.length ? chips(video.visual_tags, "automatic") : "None",
    Encoder: video.analysis.encoder,
    Description: video.description,
  };
  return h(
    "dl",
    { class: "facts" },
    Object.entries(known).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]),
  );
}

function videoPage(signal, videoId) {
  const neighbours = cardList("shelf", inspectLink);
  const [title, shotsPart, featuresPart, factsPart] = ["h2", "div", "div", "div"].map((tag) => h(tag));
  const shows = [
    whenChanged(title, (video) => (video ? titleOf(video) : `The catalogue has no video “${videoId}”.`)),
    whenChanged(shotsPart, shots),
    whenChanged(featuresPart, features),
    whenChanged(factsPart, facts),
  ];
  const notice = h("div", { class: "notices" });
  const showWarning = whenChanged(notice, warning);
  const parts = h(
    "div",
    { class: "parts", hidden: true },
    panel("Shots", null, shotsPart),
    h(
      "div",
      { class: "pair" },
      panel("Tags and metadata", null, factsPart),
      panel("Visual features", null, featuresPart),
    ),
    panel("Neighbours", null, neighbours.element),
  );
  poll(signal, 3, async () => {
    const video = await unlessMissing(call(encoded`/v1/videos/${videoId}`));
    parts.hidden = !video;
    showWarning(video?.unavailable ?? null);
    if (!video) return shows[0](null);
    const { title, analysis, previews } = video;
    [{ title, video_id: videoId }, { analysis, previews }, analysis.features ?? null, video].forEach(
      (data, at) => shows[at](data),
    );
    const similar = await unlessMissing(call(encoded`/v1/videos/${videoId}/similar?k=6`));
    neighbours.update(await withCards(similar?.items ?? []));
  });
  return [
    h(
      "div",
      { class: "headline" },
      title,
      h("a", { class: "button", href: encoded`#/watch/${videoId}` }, "Play"),
    ),
    notice,
    parts,
  ];
}

export const page = (signal, id, query) => (id ? videoPage(signal, id) : videosPage(signal, query));
