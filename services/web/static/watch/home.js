// A viewer's home page: their best video, their tag profile, and rows.

import { call, poll, refuseDegraded, withCards } from "../api.js";
import { cardList, picture, watchLink } from "../cards.js";
import { chips, fill, h, icon, liveList, whenChanged } from "../dom.js";
import { tastePanel } from "../taste.js";
import { viewer } from "../viewer.js";
import { clock, encoded, languageName, titleOf, viewerName } from "../words.js";

const ROW_LENGTH = 5;
const STRANGERS_ROW_LENGTH = 12; // they get only two rows
const RESHUFFLE_MS = 20_000;

function hero(userId) {
  const [backdrop, words] = [picture(), h("div", { class: "words" })];
  const element = h(
    "section",
    { class: "hero", "aria-label": "Top pick", hidden: true },
    backdrop.image,
    words,
  );
  const play = h("a", { class: "button primary" }, icon("play"), "Play");
  const describe = whenChanged(words, ({ video, reason, personal }) => [
    h("p", { class: "eyebrow" }, personal ? `Top pick for ${viewerName(userId)}` : "Start here"),
    h("h1", {}, titleOf(video)),
    h("p", { class: "why" }, reason),
    chips(
      [
        video.duration_s && clock(video.duration_s),
        languageName(video.language),
        ...video.tags.slice(0, 3),
      ].filter(Boolean),
    ),
    h(
      "p",
      { class: "actions" },
      play,
      h("a", { class: "button", href: encoded`#/console/viewers/${userId}` }, "Why this?"),
    ),
  ]);
  function update(item, personal) {
    element.hidden = !item;
    if (!item) return;
    backdrop.show(item.video);
    play.href = watchLink(item);
    const { video_id, title, duration_s, language, tags } = item.video;
    describe({ video: { video_id, title, duration_s, language, tags }, reason: item.reason, personal });
  }
  return { element, update };
}

function shelf({ title }) {
  const cards = cardList("shelf");
  const element = h("section", { class: "row", "aria-label": title }, h("h2", {}, title), cards.element);
  function update({ items }) {
    element.style.setProperty("--cards", items.length);
    cards.update(items);
  }
  return { element, update };
}

export function homePage(signal) {
  const userId = viewer();
  const [top, taste, rows] = [hero(userId), tastePanel(7), h("div", { class: "rows" })];
  const showRows = liveList(rows, (row) => `${row.kind} ${row.because_of} ${row.title}`, shelf);
  const empty = h("section", { class: "panel welcome", hidden: true });
  const page = h(
    "div",
    { class: "home" },
    h("div", { class: "opening" }, top.element, empty, taste.element),
    rows,
  );
  let home;
  let madeFor;
  let madeAt = 0;

  poll(signal, 2, async () => {
    // The list below says so if Redis is down, and is still worth showing then.
    const profile = await call(encoded`/v1/users/${userId}`).catch(() => null);
    taste.update(profile);
    // Cards keep their places while someone is choosing among them, unless the viewer has changed.
    const history = JSON.stringify(profile?.history);
    const stale = Date.now() - madeAt > RESHUFFLE_MS && !page.querySelector("a:hover, a:focus");
    if (!home?.rows.length || home.degraded || history !== madeFor || stale) {
      home = await call(encoded`/v1/users/${userId}/home?k=${profile ? ROW_LENGTH : STRANGERS_ROW_LENGTH}`);
      [madeFor, madeAt] = [history, Date.now()];
    }
    const items = await withCards(
      home.rows.flatMap((row) => row.items.map((item) => ({ ...item, row, list: home.id }))),
    );
    const best = items.find((item) => item.row.kind !== "continue");
    top.update(best, home.personal);
    // The top pick is not repeated below, unless it is all that there is.
    const rest = items.filter((item) => item !== best || items.length === 1);
    const shown = home.rows.map((row) => ({ ...row, items: rest.filter((item) => item.row === row) }));
    showRows(shown.filter((row) => row.items.length));
    if (!best && empty.hidden) fill(empty, welcome(profile));
    empty.hidden = Boolean(best);
    refuseDegraded(home);
  });
  return page;
}

const welcome = (profile) => [
  h("h1", {}, profile ? "Nothing new to recommend" : "No videos yet"),
  h("p", {}, "Drop a video file anywhere on this page, or load a catalogue:"),
  h("pre", {}, "nextreel import --videos catalogue.csv --events plays.csv"),
  h("p", { class: "note" }, "To look around first, run ", h("code", {}, "nextreel demo"), "."),
];
