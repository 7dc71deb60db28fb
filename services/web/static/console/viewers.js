// Any viewer's history, and why each video of their list ranks where it does.

import { call, once, poll, profileOf, withCards } from "../api.js";
import { pictured } from "../cards.js";
import { fill, h, liveList, meter, nothing, panel, table, whenChanged } from "../dom.js";
import { pagedPlays, watchedMeter } from "../plays.js";
import { tastePanel } from "../taste.js";
import { choose, idMeant, nameplate, viewerTile } from "../viewer.js";
import { encoded, figure, moment } from "../words.js";
import { explanation, sourceName } from "./signals.js";
import { inspectLink } from "./videos.js";

const STRONGEST = 4;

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
  once(signal, async () => show((await call("/v1/users?k=24")).items));
  async function find(event) {
    event.preventDefault();
    location.hash = encoded`#/console/viewers/${await idMeant(input.value)}`;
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

const videoLink = (item) => h("a", { href: inspectLink(item) }, pictured(item.video));

function historyTable(plays) {
  if (!plays.length) return nothing("This viewer has played nothing.");
  const rows = plays.map((play) => [
    play.video ? videoLink(play) : `${play.video_id ?? "A video"} (not in the catalogue)`,
    watchedMeter(play),
    [play.rating?.toFixed(1), play.liked && "liked", play.disliked && "disliked"].filter(Boolean).join(" · "),
    play.timestamp ? moment(play.timestamp) : "–",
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
      `${sourceName(kind)} ${push > 0 ? "+" : "−"}${Math.abs(push).toFixed(1)}`,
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
    return h(
      "div",
      {},
      h("dt", {}, h("code", {}, name), h("span", { class: "note" }, explanation(name))),
      value,
    );
  };
  return h("dl", { class: "figures" }, Object.entries(signals).map(entry));
}

/** It stays open, and keeps the focus, while its figures change and it moves in the list. */
function rankedVideo() {
  const [video, why, score, figures] = [h("span"), h("span"), h("span", { class: "measured" }), h("div")];
  const details = h(
    "details",
    { ontoggle: () => showSignals() },
    h("summary", {}, video, why, score),
    figures,
  );
  const showVideo = whenChanged(video, videoLink);
  const drawSignals = whenChanged(figures, ({ signals, at }) => signalList(signals, at));
  let latest;
  const showSignals = () => details.open && drawSignals({ signals: latest.signals, at: latest.at });
  function update(item) {
    latest = item;
    showVideo({ video_id: item.video_id, video: item.video });
    fill(why, item.reason, pushes(item.influences));
    fill(score, meter(item.share), figure(item.score));
    showSignals();
  }
  return { element: h("li", {}, details), update };
}

function identity({ userId, account }) {
  if (account === null)
    return h(
      "p",
      { class: "problems" },
      `There is no viewer “${userId}”. Check the id’s spelling and case. Below is what any stranger gets.`,
    );
  const link = h("a", { class: "link", href: encoded`#/console/viewers/${account}` }, account);
  const words = h("span", {}, "This id was merged into the account ", link, ", which is shown below.");
  return account !== userId && h("p", { class: "problems" }, words);
}

function viewerPage(signal, userId, query) {
  const [taste, list, none] = [tastePanel(10), h("ol", { class: "ranking" }), nothing("Loading…")];
  const who = h("div", { class: "notices" });
  const [showIdentity, showList] = [
    whenChanged(who, identity),
    liveList(list, (item) => item.video_id, rankedVideo),
  ];
  const history = pagedPlays(signal, userId, query, historyTable);
  const past = h("div", { class: "pair wide-first" }, panel("History", null, history.element), taste.element);
  poll(signal, 3, async () => {
    const profile = await profileOf(userId);
    showIdentity({ userId, account: profile && profile.user_id });
    past.hidden = !profile;
    taste.update(profile);
    const { items, signals } = await call(encoded`/v1/users/${userId}/signals?k=10`);
    const [ranked, { videos: influences }] = await Promise.all([
      withCards(items.map((item, at) => ({ ...item, at, signals, share: item.score / items[0].score }))),
      call(encoded`/v1/users/${userId}/influences`, { video_ids: items.map((item) => item.video_id) }),
    ]);
    showList(ranked.map((item) => ({ ...item, influences: influences[item.video_id] })));
    [none.textContent, none.hidden] = ["There is nothing to recommend to this viewer.", ranked.length > 0];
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
    who,
    panel(
      "Why each video ranks where it does",
      "The kinds of signal that lift or lower it most, beside the rest of this list. Open one for every signal.",
      list,
      none,
    ),
    past,
  ];
}

export const page = (signal, id, query) => (id ? viewerPage(signal, id, query) : viewersPage(signal));
