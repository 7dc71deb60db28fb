// The rows of a scenario's home page.

import { h } from "../../dom.js";
import { adder, button, choice, dates, field, fields, listAt, listOf, number, text } from "./fields.js";
import { filterEditor } from "./filters.js";
import { videoLabel, videoSearch } from "./videos.js";

// Each kind's label, and what its title may hold.
const KINDS = {
  collection: ["Collection"],
  for_you: ["For you"],
  top: ["Top ten", "{territory} stands for the country."],
  continue: ["Continue watching"],
  saved: ["My list"],
  because_you_watched: ["Because you watched", "{title} stands for the video."],
  tag: ["Favourite tags", "{tag} stands for the tag."],
  trending: ["Trending"],
  new: ["New"],
  discover: ["Something different"],
  list: ["Another list"],
};
const STANDARD = [
  "continue",
  "for_you",
  "saved",
  "because_you_watched",
  "trending",
  "new",
  "discover",
  "tag",
];
const PERIODS = [
  [undefined, "Default: a week"],
  ["day", "A day"],
  ["week", "A week"],
  ["month", "A month"],
];

function translations(row) {
  const pairs = Object.entries(row.titles ?? {}).map(([language, title]) => ({ language, title }));
  function stored() {
    row.titles = Object.fromEntries(pairs.map(({ language = "", title }) => [language, title]));
    if (!pairs.length) delete row.titles;
  }
  const draw = (pair) =>
    fields(
      field("Language", text(pair, "language", { required: true, placeholder: "fr" })),
      field("Title in that language", text(pair, "title", { required: true, maxlength: 200 }), "wide"),
    );
  const list = listOf(pairs, { noun: "translation", draw, stored, kind: "plain" });
  list.addEventListener("input", stored);
  return { list, add: adder("Add a translation", list, () => ({})) };
}

function collection(row) {
  const list = listAt(row, "video_ids", { noun: "video", draw: videoLabel, ordered: true, kind: "plain" });
  return [list, videoSearch("Add a video", (id) => row.video_ids?.includes(id) || list.add(id))];
}

function rowFields(row) {
  const [label, hint] = KINDS[row.kind];
  const [titles, filter] = [translations(row), filterEditor(row)];
  const own = ["collection", "list"].includes(row.kind);
  const heading = h("span", { class: "note" });
  const summarise = () => {
    const parts = [row.title, row.filter && "filtered", (row.from ?? row.until) != null && "dated"];
    heading.textContent = parts.filter(Boolean).join(" · ");
  };
  summarise();
  return h(
    "details",
    { oninput: summarise },
    h("summary", {}, h("b", {}, label), " ", heading),
    h(
      "div",
      { class: "parts" },
      fields(
        field(
          "Title",
          text(row, "title", { required: own, maxlength: 200, placeholder: !own && label }),
          "wide",
        ),
        field("At most", number(row, "k", { min: 1, max: 100, placeholder: "videos" })),
        ["tag", "because_you_watched"].includes(row.kind) &&
          field("Rows", number(row, "count", { min: 1, max: 5, placeholder: 2 })),
        row.kind === "list" && field("List", text(row, "list", { required: true, placeholder: "next" })),
        row.kind === "top" && [
          field("Period", choice(row, "period", PERIODS)),
          field("Country", text(row, "territory", { placeholder: "The viewer’s" })),
        ],
      ),
      hint && h("p", { class: "note" }, `In a title, ${hint}`),
      titles.list,
      row.kind === "collection" && collection(row),
      filter.list,
      dates(row),
      field("Name in reports", text(row, "name", { maxlength: 200, placeholder: "Its title" })),
      h("div", { class: "actions" }, titles.add, filter.add),
    ),
  );
}

export function rowsEditor(scenario) {
  const list = listAt(scenario, "rows", { noun: "row", draw: rowFields, ordered: true });
  const next = { kind: "collection" };
  const kinds = Object.entries(KINDS).map(([kind, [label]]) => [kind, label]);
  function add() {
    const row = list.add({ ...next });
    row.querySelector("details").open = true;
    row.querySelector("input").focus();
  }
  const standard = button("Start from the standard rows", () =>
    STANDARD.forEach((kind) => list.add({ kind })),
  );
  const offerStandard = () => (standard.hidden = Boolean(scenario.rows));
  list.addEventListener("input", offerStandard);
  offerStandard();
  return [
    list,
    h(
      "div",
      { class: "actions" },
      field("Kind of row", choice(next, "kind", kinds)),
      button("Add a row", add),
      standard,
    ),
  ];
}
