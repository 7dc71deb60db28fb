// A viewer's home page: their best video, their tag profile, and rows.

import { call, poll, profileOf, refuseDegraded, withCards } from "../api.js";
import { picture, watchLink } from "../cards.js";
import { chips, fill, h, icon, liveList, whenChanged } from "../dom.js";
import { tastePanel } from "../taste.js";
import { viewer } from "../viewer.js";
import { clock, encoded, episodeOf, languageName, showTitleOf, stateOf, viewerName } from "../words.js";
import { afterActions } from "./actions.js";
import { interestsForm, isNewcomer } from "./interests.js";
import { menuButton, offerList, reportingClicks } from "./offers.js";

const ROW_LENGTH = 5;
const STRANGERS_ROW_LENGTH = 12; // they get only three rows
const RESHUFFLE_MS = 20_000;
const SETTLING_MS = 5000; // for an action that the profile does not show, such as a dismissal, to reach the rows
const WHOLE_ROWS = ["collection", "top"];
const OWN_ROWS = ["continue", "saved"]; // what the viewer chose is no recommendation

function hero(userId) {
  const [backdrop, words] = [picture(), h("div", { class: "words" })];
  const element = h(
    "section",
    { class: "hero", "aria-label": "Top pick", hidden: true },
    backdrop.image,
    words,
  );
  const menu = menuButton();
  const play = reportingClicks(h("a", { class: "button primary" }, icon("play"), "Play"), menu.current);
  const describe = whenChanged(words, ({ title, lines, facts, personal }) => [
    h("p", { class: "eyebrow" }, personal ? `Top pick for ${viewerName(userId)}` : "Start here"),
    h("h1", {}, title),
    lines.map((line) => line && h("p", { class: "why" }, line)),
    chips(facts.filter(Boolean)),
    h(
      "p",
      { class: "actions" },
      play,
      h("a", { class: "button", href: encoded`#/console/viewers/${userId}` }, "Why this?"),
      menu.element,
    ),
  ]);
  function update(item, personal) {
    element.hidden = !item;
    if (!item) return;
    const { video } = item;
    backdrop.show(video);
    menu.update(item);
    play.href = watchLink(item);
    const length = video.duration_s && clock(video.duration_s);
    const facts = [stateOf(video), length, languageName(video.language), ...video.tags.slice(0, 3)];
    describe({ title: showTitleOf(video), lines: [episodeOf(video), item.reason], facts, personal });
  }
  return { element, update };
}

function shelf({ title }) {
  const cards = offerList("shelf");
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
  const firstVisit = h("div", { class: "first-visit" });
  taste.element.append(h("a", { class: "note link", href: "#/interests" }, "Choose interests"));
  const page = h(
    "div",
    { class: "home" },
    firstVisit,
    h("div", { class: "opening" }, top.element, empty, taste.element),
    rows,
  );
  let home;
  let madeFor;
  let madeAt = 0;
  let actedAt = 0;

  const refresh = poll(signal, 2, async () => {
    // The list below says so if Redis is down, and is still worth showing then.
    const profile = await profileOf(userId).catch(() => undefined);
    taste.update(profile);
    if (profile === undefined || !isNewcomer(userId, profile)) fill(firstVisit);
    else if (!firstVisit.firstChild)
      fill(firstVisit, await interestsForm(userId, [], () => fill(firstVisit)));
    // Cards keep their places while someone is choosing among them, unless the viewer has changed.
    const state = JSON.stringify({ ...profile, tags: null });
    const stale =
      Date.now() - madeAt > RESHUFFLE_MS && !page.querySelector(":is(a, button):is(:hover, :focus)");
    if (
      !home?.rows.length ||
      home.degraded ||
      state !== madeFor ||
      stale ||
      Date.now() - actedAt < SETTLING_MS
    ) {
      const k = profile ? ROW_LENGTH : STRANGERS_ROW_LENGTH;
      home = await call(encoded`/v1/users/${userId}/home?k=${k}&details=true`);
      [madeFor, madeAt] = [state, Date.now()];
    }
    const items = await withCards(
      home.rows.flatMap((row) => row.items.map((item) => ({ ...item, row, list: home.id }))),
    );
    const best = items.find((item) => !OWN_ROWS.includes(item.row.kind) && item.video.live !== "upcoming");
    top.update(best, home.personal);
    // The top pick is not repeated below, unless it is all that there is or its row must be whole.
    const rest = items.filter(
      (item) => item !== best || items.length === 1 || WHOLE_ROWS.includes(item.row.kind),
    );
    const shown = home.rows.map((row) => ({ ...row, items: rest.filter((item) => item.row === row) }));
    showRows(shown.filter((row) => row.items.length));
    if (!best && empty.hidden) fill(empty, welcome(profile));
    empty.hidden = Boolean(best);
    refuseDegraded(home);
  });
  afterActions(signal, () => ((actedAt = Date.now()), refresh()));
  return page;
}

const welcome = (profile) => [
  h("h1", {}, profile ? "Nothing new to recommend" : "No videos yet"),
  h("p", {}, "Drop a video file anywhere on this page, or load a catalogue:"),
  h("pre", {}, "nextreel import --videos catalogue.csv --events plays.csv"),
  h("p", { class: "note" }, "To look around first, run ", h("code", {}, "nextreel demo"), "."),
];
