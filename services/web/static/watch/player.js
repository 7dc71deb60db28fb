// The player, and beside it the viewer's profile and list, which change as they watch.

import { call, key, poll, refuseDegraded, unlessMissing, withCards } from "../api.js";
import { cardList, picture } from "../cards.js";
import { chips, fill, h, icon, nothing, panel, whenChanged } from "../dom.js";
import { trackPlayback } from "../heartbeat.js";
import { tastePanel } from "../taste.js";
import { viewer } from "../viewer.js";
import { clock, counted, encoded, languageName, percent, titleOf } from "../words.js";

const HEARTBEAT_S = 2; // short, to show the loop at work
const REPORTS_SHOWN = 8;

function screen(video, resumeAt) {
  const player = h("video", {
    controls: true,
    playsinline: true,
    src: video.file,
    poster: video.poster ?? video.previews[0],
  });
  const element = h("div", { class: "screen" }, player);
  function unplayable(why) {
    const { image, show } = picture();
    show(video);
    fill(element, image, h("p", { class: "unplayable" }, why));
  }
  if (!video.file) unplayable("This video has no file that a browser plays.");
  player.addEventListener("error", () =>
    unplayable("The file cannot be read, or this browser lacks its codec."),
  );
  player.addEventListener(
    "loadedmetadata",
    () => {
      if (resumeAt < 0.95 * player.duration) player.currentTime = resumeAt;
      // A browser that will not start with sound may still start without.
      player.play().catch((error) => {
        if (error.name !== "NotAllowedError") return;
        player.muted = true;
        player.play().catch(() => {});
      });
    },
    { once: true },
  );
  return { element, player };
}

const about = (video) => [
  chips([languageName(video.language), counted(video.plays, "play"), ...video.tags].filter(Boolean)),
  video.visual_tags.length &&
    h(
      "div",
      { class: "seen" },
      h("span", { class: "note" }, "Seen in the picture"),
      chips(video.visual_tags, "automatic"),
    ),
  video.description && h("p", { class: "note description" }, video.description),
];

export function playerPage(signal, videoId, listId) {
  const userId = viewer();
  const [stage, details, standing] = [
    h("div", {}, nothing("Loading…")),
    h("div", { class: "about" }),
    h("span", { class: "standing" }),
  ];
  const [taste, next, alike, reports] = [
    tastePanel(6),
    cardList("stack"),
    cardList("shelf"),
    h("ol", { class: "reports" }),
  ];
  const describe = whenChanged(details, about);
  const noNext = nothing("Nothing else to recommend yet.");
  noNext.hidden = true;
  const alikeRow = h(
    "section",
    { class: "row", "aria-label": "More like this", hidden: true },
    h("h2", {}, "More like this"),
    alike.element,
  );
  const nextPanel = panel("Up next", null, next.element, noNext);
  nextPanel.classList.add("live");
  let tracker;
  const opinions = ["like", "dislike"].map((name) =>
    h(
      "button",
      { "aria-pressed": "false", onclick: () => tracker[name]() },
      icon(name),
      name === "like" ? "Like" : "Dislike",
    ),
  );

  function sent(records) {
    for (const { type, position_s } of records) {
      reports.prepend(h("li", {}, h("b", {}, type), position_s !== undefined && ` ${clock(position_s)}`));
    }
    while (reports.children.length > REPORTS_SHOWN) reports.lastChild.remove();
    setTimeout(refresh, 250);
  }

  const playOf = (profile) => profile?.history.find((play) => play.video_id === videoId);

  poll(signal, 1, async () => {
    const [[item], profile] = await Promise.all([
      withCards([{ video_id: videoId }]),
      call(encoded`/v1/users/${userId}`).catch(() => null), // it plays from the start while Redis is down
    ]);
    if (signal.aborted) return;
    if (!item)
      return fill(stage, h("h1", {}, "No such video"), nothing(`The catalogue has no video “${videoId}”.`));
    const { element, player } = screen(item.video, playOf(profile)?.position_s ?? 0);
    const fields = { recommendation_id: listId, audio_language: item.video.language };
    tracker = trackPlayback(player, {
      token: key,
      userId,
      videoId,
      fields,
      everyS: HEARTBEAT_S,
      onSent: sent,
    });
    signal.addEventListener("abort", () => {
      tracker.stop();
      player.removeAttribute("src");
      player.load();
    });
    document.title = `${titleOf(item.video)} · nextreel`;
    const inspect = h("a", { class: "button", href: encoded`#/console/videos/${videoId}` }, "Inspect");
    fill(
      stage,
      element,
      h(
        "div",
        { class: "headline" },
        h("h1", {}, titleOf(item.video)),
        h("p", { class: "actions" }, opinions, inspect),
      ),
      details,
      h("div", { class: "wire" }, standing, h("span", { class: "note" }, "Sent to Kafka"), reports),
      alikeRow,
    );
    return "done";
  });

  const refresh = poll(signal, 2, async () => {
    const list = await call(encoded`/v1/users/${userId}/recommendations?k=5&exclude=${videoId}`);
    next.update(await withCards(list.items.map((item) => ({ ...item, list: list.id }))));
    noNext.hidden = list.items.length > 0;
    refuseDegraded(list);
    const profile = await unlessMissing(call(encoded`/v1/users/${userId}`));
    const play = playOf(profile);
    taste.update(profile);
    standing.textContent = play
      ? `Watched ${percent(play.watched)} · rating ${play.rating.toFixed(1)}`
      : "Not watched yet";
    opinions[0].ariaPressed = Boolean(play?.liked);
    opinions[1].ariaPressed = Boolean(play?.disliked);
  });

  poll(signal, 5, async () => {
    const video = await unlessMissing(call(encoded`/v1/videos/${videoId}`));
    if (!video) return;
    describe({ ...video, previews: null });
    if (alikeRow.querySelector("a:hover, a:focus")) return;
    const list = await unlessMissing(call(encoded`/v1/videos/${videoId}/similar?k=4&user_id=${userId}`));
    alike.update(await withCards((list?.items ?? []).map((item) => ({ ...item, list: list.id }))));
    alikeRow.hidden = !list?.items.length;
  });

  return h("div", { class: "watching" }, stage, h("aside", {}, taste.element, nextPanel));
}
