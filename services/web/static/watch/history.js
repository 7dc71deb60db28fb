// What a viewer has watched, and what they are not interested in. Each entry can be taken back.

import { call, poll, profileOf, withCards } from "../api.js";
import { pictured, watchLink } from "../cards.js";
import { h, nothing, panel, whenChanged } from "../dom.js";
import { pagedPlays, watchedMeter } from "../plays.js";
import { viewer } from "../viewer.js";
import { day, encoded, showTitleOf, titleOf } from "../words.js";
import { act, afterActions, event } from "./actions.js";

const SCOPES = { video: "Video", series: "Show", owner: "Channel" };

function playList(userId, plays) {
  if (!plays.length) return nothing("Nothing has been watched yet.");
  const entry = (play) => {
    const forget = () => call(encoded`/v1/users/${userId}/history/${play.video_id}`, undefined, "DELETE");
    const title = play.video ? titleOf(play.video) : "A video that is gone";
    const facts = [
      play.timestamp && day(play.timestamp),
      play.finished && "Finished",
      play.liked && "Liked",
      play.disliked && "Disliked",
    ];
    return h(
      "li",
      {},
      play.video
        ? h("a", { href: watchLink(play) }, pictured(play.video))
        : h("span", { class: "note" }, title),
      h("span", { class: "note" }, facts.filter(Boolean).join(" · ")),
      watchedMeter(play),
      play.video_id != null &&
        h(
          "button",
          { "aria-label": `Remove ${title}`, onclick: () => act(forget, "Removed from the history.") },
          "Remove",
        ),
    );
  };
  return h("ul", { class: "entries" }, plays.map(entry));
}

function refusalList(refusals) {
  if (!refusals.length)
    return nothing("Nothing is hidden. A card’s menu hides a video, a show or a channel.");
  const entry = ({ scope, id, name }) =>
    h(
      "li",
      {},
      h("span", {}, h("span", { class: "badge" }, SCOPES[scope]), " ", name),
      h(
        "button",
        { "aria-label": `Offer ${name} again`, onclick: () => act(event("unrate", id, { scope })) },
        "Offer again",
      ),
    );
  return h("ul", { class: "entries short" }, refusals.map(entry));
}

async function refusalsOf(userId) {
  const refusals = (await profileOf(userId))?.not_interested ?? [];
  const videos = new Map((await withCards(refusals)).map((item) => [item.video_id, item.video]));
  return refusals.map(({ scope, video_id: id }) => {
    const video = videos.get(id) ?? { video_id: id };
    const names = { video: titleOf(video), series: showTitleOf(video), owner: video.owner_id };
    return { scope, id, name: names[scope] ?? `That of “${titleOf(video)}”` };
  });
}

export function historyPage(signal, _, query) {
  document.title = "History · nextreel";
  const [userId, hidden] = [viewer(), h("div", {}, nothing("Loading…"))];
  const plays = pagedPlays(signal, userId, query, (page) => playList(userId, page));
  const showRefusals = whenChanged(hidden, refusalList);
  afterActions(signal, plays.refresh);
  afterActions(
    signal,
    poll(signal, 3, async () => showRefusals(await refusalsOf(userId))),
  );
  return h(
    "div",
    { class: "parts" },
    h("h1", {}, "History"),
    h(
      "div",
      { class: "pair wide-first" },
      panel("Watched", null, plays.element),
      panel("Not interested", null, hidden),
    ),
  );
}
