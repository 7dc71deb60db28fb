// What a viewer would get under the draft.

import { call } from "../../api.js";
import { cardList } from "../../cards.js";
import { fill, h, nothing, panel } from "../../dom.js";
import { choice, field, fields, text, time } from "./fields.js";

const TYPING_MS = 300;
const LISTS = [
  [undefined, "Home page"],
  ["recommendations", "For you"],
  ["next", "Up next"],
  ["trending", "Trending"],
  ["new", "New"],
  ["discover", "Something different"],
];

const asked = {}; // outlasts the page, so that the next scenario is seen as the same viewer

function shelf({ title, items }) {
  const cards = cardList("wall");
  cards.update(items.map((item) => ({ ...item, video: { ...item.video, video_id: item.video_id } })));
  // A click must not lead away from the draft, and an editor's key opens no video's page.
  for (const link of cards.element.querySelectorAll("a")) link.removeAttribute("href");
  return h("section", { "aria-label": title }, title && h("h3", {}, title), cards.element);
}

/** `draft()` gives the rules, or null while the form is not complete. Call `refresh` after a change. */
export function preview(scenario, draft) {
  const [notes, rows] = [h("div", { role: "status" }), h("div", { class: "parts" })];
  let timer;
  let latest;

  async function load() {
    const [rules, mine] = [draft(), (latest = {})];
    const answer = rules
      ? await call("/v1/preview", { scenario, rules, ...asked }).catch((error) => error)
      : new Error("Fill in the marked fields to see the draft.");
    if (mine !== latest) return;
    rows.classList.toggle("outdated", answer instanceof Error);
    if (answer instanceof Error) return fill(notes, h("p", { class: "fault" }, answer.message));
    const stranger = asked.user_id && !answer.personal && "Nothing is known of this viewer.";
    fill(
      notes,
      [stranger, ...answer.warnings].map((note) => note && h("p", { class: "note" }, note)),
    );
    fill(rows, answer.rows.length ? answer.rows.map(shelf) : nothing("No video would be shown."));
  }

  function refresh() {
    clearTimeout(timer);
    timer = setTimeout(load, TYPING_MS);
  }

  const controls = fields(
    field("Viewer’s id", text(asked, "user_id", { placeholder: "A new viewer" })),
    field("At", time(asked, "now"), "date"),
    field("Viewer’s country", text(asked, "territory", { placeholder: "Their own" })),
    field("Viewer’s language", text(asked, "language", { placeholder: "Their own" })),
    field("List", choice(asked, "list", LISTS)),
  );
  controls.addEventListener("input", refresh);
  const element = panel(
    "Preview",
    "The draft, which only you see until you publish it.",
    controls,
    notes,
    rows,
  );
  element.classList.add("preview");
  return { element, refresh };
}
