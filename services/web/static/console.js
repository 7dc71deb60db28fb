// The operators' console: the status line, and under it the page that the address names.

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

const modules = await Promise.all(SECTIONS.map(([name]) => import(`./console/${name}.js`)));

/** For the address #/console/SECTION/ID?QUERY. */
export function consolePage(signal, [section, id = ""], query) {
  document.title = "Console · nextreel";
  const shown = Math.max(
    SECTIONS.findIndex(([name]) => name === section),
    0,
  );
  const tabs = SECTIONS.map(([name, label], at) =>
    h("a", { href: `#/console/${name}`, "aria-current": at === shown && "page" }, label),
  );
  return h(
    "div",
    { class: "console" },
    h("div", { class: "headline" }, h("h1", {}, "Console"), h("nav", { "aria-label": "Console" }, tabs)),
    statusLine(signal),
    problems(signal),
    modules[shown].page(signal, id, query),
  );
}
