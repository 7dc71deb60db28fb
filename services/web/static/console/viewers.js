// Any viewer's history, and why each video of their list ranks where it does.

import { call, poll, unlessMissing, withCards } from "../api.js";
import { picture } from "../cards.js";
import { h, meter, nothing, panel, table, whenChanged } from "../dom.js";
import { tastePanel } from "../taste.js";
import { choose, nameplate, viewerTile } from "../viewer.js";
import { encoded, figure, moment, percent, titleOf } from "../words.js";

const STRONGEST = 4;
const KINDS = {
  cowatch: "co-visitation",
  neighbours: "similar viewers",
  tastes: "taste",
  words: "title words",
  facts: "metadata",
  joint: "tags and looks",
};

function viewersPage(signal) {
  const people = h("div", { class: "people" }, nothing("Loading…"));
  const input = h("input", { id: "find-viewer", required: true, maxlength: 512, autocomplete: "off" });
  const show = whenChanged(people, (viewers) =>
    viewers.length
      ? viewers.map((each) =>
          h("a", { class: "button", href: encoded`#/console/viewers/${each.user_id}` }, viewerTile(each)),
        )
      : nothing("Nobody has watched anything yet."),
  );
  poll(signal, 1, async () => (show((await call("/v1/users?k=24")).items), "done"));
  function find(event) {
    event.preventDefault();
    location.hash = encoded`#/console/viewers/${input.value}`;
  }
  const form = h(
    "form",
    { class: "inline", onsubmit: find },
    h("label", { for: "find-viewer" }, "Viewer’s id"),
    input,
    h("button", {}, "Look up"),
  );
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
    play.video
      ? h("a", { href: encoded`#/console/videos/${play.video_id}` }, pictured(play.video))
      : play.video_id,
    h("span", { class: "measured" }, meter(play.watched), percent(play.watched)),
    `${play.rating.toFixed(1)}${play.liked ? " · liked" : play.disliked ? " · disliked" : ""}`,
    moment(play.timestamp),
  ]);
  return table("Plays", ["Video", "Watched", "Rating", "When"], rows);
}

function pushes(influences = {}) {
  const strongest = Object.entries(influences).filter(([, push]) => Math.abs(push) >= 0.05);
  strongest.sort((one, other) => Math.abs(other[1]) - Math.abs(one[1]));
  const chip = ([kind, push]) =>
    h(
      "span",
      { class: push > 0 ? "up" : "down" },
      `${KINDS[kind] ?? kind} ${push > 0 ? "+" : "−"}${Math.abs(push).toFixed(1)}`,
    );
  return h("span", { class: "pushes" }, strongest.slice(0, STRONGEST).map(chip));
}

function signalList(signals, at) {
  const entry = ([name, values]) => {
    const [low, high] = [Math.min(0, ...values), Math.max(...values)];
    const value = h(
      "dd",
      { class: "measured" },
      meter((values[at] - low) / (high - low || 1)),
      figure(values[at]),
    );
    return h("div", {}, h("dt", {}, name.replaceAll("_", " ")), value);
  };
  return h("dl", { class: "figures" }, Object.entries(signals).map(entry));
}

function ranking({ items, signals, influences }) {
  if (!items.length) return nothing("There is nothing to recommend to this viewer.");
  const entry = (item) => {
    const why = h("span", {}, item.reason, pushes(influences[item.video_id]));
    const score = h("span", { class: "measured" }, meter(item.score / items[0].score), figure(item.score));
    return h(
      "li",
      {},
      h("details", {}, h("summary", {}, pictured(item.video), why, score), signalList(signals, item.at)),
    );
  };
  return h("ol", { class: "ranking" }, items.map(entry));
}

function viewerPage(signal, userId) {
  const [taste, history, list] = [
    tastePanel(10),
    h("div", {}, nothing("Loading…")),
    h("div", {}, nothing("Loading…")),
  ];
  const [showHistory, showList] = [whenChanged(history, historyTable), whenChanged(list, ranking)];
  poll(signal, 3, async () => {
    const profile = await unlessMissing(call(encoded`/v1/users/${userId}`));
    const plays = profile?.history ?? [];
    const videos = new Map((await withCards(plays)).map((play) => [play.video_id, play.video]));
    taste.update(profile);
    showHistory(plays.map((play) => ({ ...play, video: videos.get(play.video_id) })));
    const { items, signals } = await call(encoded`/v1/users/${userId}/signals?k=10`);
    const [ranked, { videos: influences }] = await Promise.all([
      withCards(items.map((item, at) => ({ ...item, at }))),
      call(encoded`/v1/users/${userId}/influences`, { video_ids: items.map((item) => item.video_id) }),
    ]);
    const beingRead = list.querySelector("details[open], summary:focus");
    if (!beingRead) showList({ items: ranked, signals, influences });
  });
  const watchAs = () => {
    location.hash = "#/";
    choose(userId);
  };
  return [
    h(
      "div",
      { class: "headline" },
      h("h2", { class: "who" }, nameplate(userId)),
      h("button", { onclick: watchAs }, "Watch as this viewer"),
    ),
    panel(
      "Why each video ranks where it does",
      "The kinds of signal that lift or lower it most, beside the rest of this list. Open one for every signal.",
      list,
    ),
    h("div", { class: "pair wide-first" }, panel("History", null, history), taste.element),
  ];
}

export const page = (signal, id, query) => (id ? viewerPage(signal, id) : viewersPage(signal, query));
