// The player, and beside it the viewer's profile and list, which change as they watch.

import { call, key, poll, profileOf, refuseDegraded, unlessMissing, withCards } from "../api.js";
import { watchLink } from "../cards.js";
import { chips, fill, h, icon, nothing, panel, whenChanged } from "../dom.js";
import { trackPlayback } from "../heartbeat.js";
import { amountWatched } from "../plays.js";
import { tastePanel } from "../taste.js";
import { viewer } from "../viewer.js";
import {
  clock,
  counted,
  day,
  encoded,
  episodeOf,
  languageName,
  showTitleOf,
  stateOf,
  titleOf,
} from "../words.js";
import { act, afterActions, event, savedAs, toggleSaved } from "./actions.js";
import { fetchList, menuButton, offerList } from "./offers.js";
import { promptAtEnd } from "./prompt.js";
import { screen, slate } from "./screen.js";

const HEARTBEAT_S = 2; // short, to show the loop at work
const REPORTS_SHOWN = 8;

async function playOf(userId, videoId) {
  return (await unlessMissing(call(encoded`/v1/users/${userId}/history?video_id=${videoId}`)))?.items[0];
}

const about = (video) => [
  chips(
    [video.owner_id, languageName(video.language), counted(video.plays, "play"), ...video.tags].filter(
      Boolean,
    ),
  ),
  video.visual_tags.length &&
    h(
      "div",
      { class: "seen" },
      h("span", { class: "note" }, "Seen in the picture"),
      chips(video.visual_tags, "automatic"),
    ),
  video.description && h("p", { class: "note description" }, video.description),
];

/** The title and the buttons. A button that is pressed again takes back what it said. */
function headline() {
  const [names, links, menu] = [h("div", { class: "names" }), h("span", { class: "actions" }), menuButton()];
  let video, saved;
  const opinion = (type, label) => {
    const say = () => act(event(button.ariaPressed === "true" ? "unrate" : type, video.video_id));
    const button = h("button", { "aria-pressed": "false", onclick: say }, icon(type), label);
    return button;
  };
  const [like, dislike] = [opinion("like", "Like"), opinion("dislike", "Dislike")];
  const save = h(
    "button",
    { "aria-pressed": "false", onclick: () => toggleSaved(video, saved) },
    icon("add"),
    "My list",
  );
  function showVideo(card, film) {
    video = card;
    menu.update({ video });
    fill(
      names,
      stateOf(video) && h("p", { class: "eyebrow" }, stateOf(video)),
      h("h1", {}, showTitleOf(video)),
      episodeOf(video) && h("p", { class: "why" }, episodeOf(video)),
    );
    fill(
      links,
      film &&
        h(
          "a",
          { class: "button primary", href: watchLink(film) },
          icon("play"),
          `Watch ${titleOf(film.video)}`,
        ),
      h("a", { class: "button", href: encoded`#/console/videos/${video.video_id}` }, "Inspect"),
    );
  }
  function showViewer(profile, play) {
    saved = video && savedAs(video, profile);
    [like.ariaPressed, dislike.ariaPressed, save.ariaPressed] = [play?.liked, play?.disliked, saved].map(
      Boolean,
    );
  }
  const buttons = h("p", { class: "actions" }, like, dislike, save, links, menu.element);
  return { element: h("div", { class: "headline" }, names, buttons), showVideo, showViewer };
}

/** Back may lead to a video that another viewer opened, which must then not start by itself. */
function mayAutoplay(userId) {
  if (!history.state?.viewer) history.replaceState({ viewer: userId }, "");
  return history.state.viewer === userId;
}

/** A show is never played itself, so its address leads on to the viewer's episode. */
async function openShow(signal, userId, show) {
  const { items } = await call("/v1/rank", { user_id: userId, video_ids: [show.video_id] });
  if (items.length && !signal.aborted) location.replace(watchLink(items[0]));
  return items.length ? nothing("Loading…") : slate(show, "This show has no episode to offer just now.");
}

export function playerPage(signal, videoId, query) {
  const userId = viewer();
  const [stage, display] = [h("div", {}, nothing("Loading…")), h("div")];
  const [details, standing] = [h("div", { class: "about" }), h("span", { class: "standing" })];
  const [heading, taste, next, alike] = [headline(), tastePanel(6), offerList("stack"), offerList("shelf")];
  const [reports, noNext] = [h("ol", { class: "reports" }), nothing("Nothing else to recommend yet.")];
  const describe = whenChanged(details, about);
  noNext.hidden = true;
  const alikeRow = h(
    "section",
    { class: "row", "aria-label": "More like this", hidden: true },
    h("h2", {}, "More like this"),
    alike.element,
  );
  const nextPanel = panel("Up next", null, next.element, noNext);
  nextPanel.classList.add("live");
  const upNext = (k) =>
    fetchList(encoded`/v1/users/${userId}/next?k=${k}&after=${videoId}&exclude=${videoId}`);

  function sent(records) {
    for (const { type, position_s } of records) {
      reports.prepend(h("li", {}, h("b", {}, type), position_s !== undefined && ` ${clock(position_s)}`));
    }
    while (reports.children.length > REPORTS_SHOWN) reports.lastChild.remove();
    setTimeout(refresh, 250);
  }

  function play(video, resumeAt) {
    const playing = screen(signal, video, resumeAt, mayAutoplay(userId));
    const tracker = trackPlayback(playing.player, {
      token: key,
      userId,
      videoId,
      fields: { recommendation_id: query.get("list"), audio_language: video.language },
      everyS: HEARTBEAT_S,
      onSent: sent,
    });
    signal.addEventListener("abort", () => (tracker.stop(), playing.release()));
    promptAtEnd(signal, playing, async () => (await upNext(1)).items[0]);
    return playing.element;
  }

  const showWaiting = whenChanged(display, (video) =>
    slate(video, video.starts_at ? `Starts ${day(video.starts_at)}.` : "It has not started yet."),
  );
  const showHeading = whenChanged(stage, ([video, film]) => {
    document.title = `${titleOf(video)} · nextreel`;
    heading.showVideo(video, film);
    const wire = h(
      "div",
      { class: "wire" },
      standing,
      h("span", { class: "note" }, "Sent to Kafka"),
      reports,
    );
    return [display, heading.element, details, wire, alikeRow];
  });

  // Until there is something to play: an upload may be on its way, or a live event about to start.
  poll(signal, 1, async () => {
    const [[item], earlier] = await Promise.all([
      withCards([{ video_id: videoId }]),
      playOf(userId, videoId).catch(() => null), // it plays from the start while Redis is down
    ]);
    if (!item)
      return fill(stage, h("h1", {}, "No such video"), nothing(`The catalogue has no video “${videoId}”.`));
    const { video } = item;
    const [film] = await withCards(video.trailer_of ? [{ video_id: video.trailer_of }] : []);
    if (signal.aborted) return;
    showHeading([video, film]);
    if (video.asset_type === "series") fill(display, await openShow(signal, userId, video));
    else if (video.live === "upcoming") return showWaiting(video);
    else if (video.file) fill(display, play(video, earlier?.position_s ?? 0));
    else fill(display, slate(video, "This video has no file that a browser plays."));
    refresh();
    return "done";
  });

  const refresh = poll(signal, 2, async () => {
    const list = await unlessMissing(upNext(5));
    if (!list) return;
    next.update(list.items);
    noNext.hidden = list.items.length > 0;
    refuseDegraded(list);
    const [profile, play] = await Promise.all([profileOf(userId), playOf(userId, videoId)]);
    taste.update(profile);
    heading.showViewer(profile, play);
    const amount = play && amountWatched(play);
    standing.textContent = amount
      ? `Watched ${amount} · rating ${play.rating.toFixed(1)}`
      : "Not watched yet";
  });

  const refreshAlike = poll(signal, 5, async () => {
    const video = await unlessMissing(call(encoded`/v1/videos/${videoId}`));
    if (!video) return;
    describe({ ...video, previews: null });
    if (alikeRow.querySelector("a:hover, a:focus")) return;
    const list = await unlessMissing(fetchList(encoded`/v1/videos/${videoId}/similar?k=4&user_id=${userId}`));
    alike.update(list?.items ?? []);
    alikeRow.hidden = !list?.items.length;
  });
  afterActions(signal, () => (refresh(), refreshAlike()));

  return h("div", { class: "watching" }, stage, h("aside", {}, taste.element, nextPanel));
}
