// The operators' console: the status line, and under it the page that the address names.

import { isEditor } from "./api.js";
import { problems, statusLine } from "./console/status.js";
import { h } from "./dom.js";

// Each has the file console/NAME.js, which exports `page(signal, id, query)`. The first is the default.
const SECTIONS = [
  ["overview", "Overview"],
  ["viewers", "Viewers"],
  ["videos", "Videos"],
  ["scenarios", "Scenarios"],
  ["experiments", "Experiments"],
  ["results", "Results"],
];

const EDITORS_SECTIONS = ["scenarios", "experiments"];

const sections = await Promise.all(
  SECTIONS.map(async ([name, label]) => ({ name, label, page: (await import(`./console/${name}.js`)).page })),
);

/** For the address #/console/SECTION/ID?QUERY. */
export function consolePage(signal, [section, id = ""], query) {
  document.title = "Console · nextreel";
  const offered = sections.filter(({ name }) => !isEditor() || EDITORS_SECTIONS.includes(name));
  const asked = offered.find(({ name }) => name === section);
  const shown = asked ?? offered[0];
  const tabs = offered.map(({ name, label }) =>
    h("a", { href: `#/console/${name}`, "aria-current": name === shown.name && "page" }, label),
  );
  return h(
    "div",
    { class: "console" },
    h("div", { class: "headline" }, h("h1", {}, "Console"), h("nav", { "aria-label": "Console" }, tabs)),
    !isEditor() && [statusLine(signal), problems(signal)],
    shown.page(signal, asked ? id : "", query),
  );
}
