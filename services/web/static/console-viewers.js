// Any viewer's history, and why each video of their list ranks where it does.

import { call, poll, unlessMissing, withCards } from "./api.js";
import { picture } from "./cards.js";
import { h, meter, nothing, panel, table, whenChanged } from "./dom.js";
import { tastePanel } from "./taste.js";
import { choose, nameplate, viewerTile } from "./viewer.js";
import { capital, encoded, figure, moment, percent, titleOf } from "./words.js";

const STRONGEST = 3;

export function viewersPage(signal) {
  const people = h("div", { class: "people" }, nothing("Loading…"));
  const input = h("input", { id: "find-viewer", required: true, maxlength: 512, autocomplete: "off" });
  const show = whenChanged(people, (viewers) =>
    viewers.length
      ? viewers.map((each) => h("a", { class: "button", href: encoded`#/console/viewers/${each.user_id}` }, viewerTile(each)))
      : nothing("Nobody has watched anything yet."),
  );
  poll(signal, 1, async () => (show((await call("/v1/users?k=24")).items), "done"));
  function find(event) {
    event.preventDefault();
    location.hash = encoded`#/console/viewers/${input.value}`;
  }
  const form = h("form", { class: "inline", onsubmit: find }, h("label", { for: "find-viewer" }, "Viewer’s id"), input, h("button", {}, "Look up"));
  return panel("Viewers", "Look anyone up, or open one of this sample.", form, people);
}

function pictured(video) {
  const { image, show } = picture();
  show(video);
  return h("span", { class: "pictured" }, image, titleOf(video));
}

function historyTable(plays) {
  if (!plays.length) return nothing("Nothing is known of this viewer, who gets what is trending.");
  const rows = plays.map((play) => [
    play.video ? h("a", { href: encoded`#/console/videos/${play.video_id}` }, pictured(play.video)) : play.video_id,
    h("span", { class: "measured" }, meter(play.watched), percent(play.watched)),
    `${play.rating.toFixed(1)}${play.liked ? " · liked" : play.disliked ? " · disliked" : ""}`,
    moment(play.timestamp),
  ]);
  return table("Plays", ["Video", "Watched", "Rating", "When"], rows);
}

/** For each item, its signals: the value, and how far that stands above the list's mean, in deviations. */
function standings(signals, count) {
  const columns = Object.entries(signals).map(([name, values]) => {
    const mean = values.reduce((sum, value) => sum + value, 0) / count;
    const deviation = Math.hypot(...values.map((value) => value - mean)) / Math.sqrt(count);
    const [low, high] = [Math.min(0, ...values), Math.max(...values)];
    const label = capital(name.replaceAll("_", " "));
    return values.map((value) => ({ label, value, lead: deviation > 1e-9 ? (value - mean) / deviation : 0, share: (value - low) / (high - low || 1) }));
  });
  return Array.from({ length: count }, (_, at) => columns.map((column) => column[at]));
}

function ranking(items) {
  if (!items.length) return nothing("There is nothing to recommend to this viewer.");
  const entry = (item) => {
    const strongest = item.signals.filter((each) => each.lead > 0).sort((one, other) => other.lead - one.lead).slice(0, STRONGEST);
    return h(
      "details",
      {},
      h(
        "summary",
        {},
        pictured(item.video),
        h("span", {}, item.reason, strongest.length && h("span", { class: "note" }, `Stands out in: ${strongest.map((each) => each.label.toLowerCase()).join(", ")}`)),
        h("span", { class: "measured" }, meter(item.score / items[0].score), figure(item.score)),
      ),
      h("dl", { class: "figures" }, item.signals.map(({ label, value, share }) => h("div", {}, h("dt", {}, label), h("dd", { class: "measured" }, meter(share), figure(value))))),
    );
  };
  return h("ol", { class: "ranking" }, items.map((item) => h("li", {}, entry(item))));
}

export function viewerPage(signal, userId) {
  const [taste, history, list] = [tastePanel(10), h("div", {}, nothing("Loading…")), h("div", {}, nothing("Loading…"))];
  const [showHistory, showList] = [whenChanged(history, historyTable), whenChanged(list, ranking)];
  poll(signal, 3, async () => {
    const profile = await unlessMissing(call(encoded`/v1/users/${userId}`));
    const plays = profile?.history ?? [];
    const videos = new Map((await withCards(plays)).map((play) => [play.video_id, play.video]));
    taste.update(profile);
    showHistory(plays.map((play) => ({ ...play, video: videos.get(play.video_id) })));
    const { items, signals } = await call(encoded`/v1/users/${userId}/signals?k=10`);
    const standing = standings(signals, items.length);
    const ranked = await withCards(items.map((item, at) => ({ ...item, signals: standing[at] })));
    if (!list.querySelector("details[open], summary:focus")) showList(ranked); // not while someone reads it
  });
  const watchAs = () => {
    location.hash = "#/";
    choose(userId);
  };
  return [
    h("div", { class: "headline" }, h("h2", { class: "who" }, nameplate(userId)), h("button", { onclick: watchAs }, "Watch as this viewer")),
    panel("Why each video ranks where it does", "Open one for all the signals that the ranker weighs. Bars compare it with the rest of this list.", list),
    h("div", { class: "pair wide-first" }, panel("History", null, history), taste.element),
  ];
}
