// All the scenarios or all the experiments, and the way to a new one.

import { live } from "../../api.js";
import { h, nothing, table } from "../../dom.js";
import { encoded, moment } from "../../words.js";
import { field } from "./fields.js";
import { versionName } from "./publishing.js";

/** `describe(rules)` says in a line what one does. `always` is listed even before anyone has changed it. */
export function listing(signal, section, describe, always = null) {
  const address = (name) => encoded`#/console/${section}/${name}`;

  function draw(all) {
    if (always && !all.some(({ name }) => name === always)) all = [{ name: always, rules: {} }, ...all];
    const rows = all.map(({ name, version, time, note, rules }) => [
      h("a", { href: address(name), class: "named" }, name),
      describe(rules),
      version === undefined ? "–" : versionName(version),
      time ? moment(time) : "–",
      note,
    ]);
    const heads = ["Name", "Rules", "In force", "Published", "Note"];
    return rows.length ? table(section, heads, rows) : nothing(`There are no ${section} yet.`);
  }

  const input = h("input", {
    required: true,
    pattern: "[A-Za-z0-9_\\-]{1,64}",
    title: "Letters, digits, _ and -",
  });
  function open(event) {
    event.preventDefault();
    location.hash = address(input.value);
  }
  return [
    live(signal, 2, `/v1/${section}`, draw),
    h(
      "form",
      { class: "actions", onsubmit: open },
      field("Name of a new one", input),
      h("button", {}, "Create"),
    ),
  ];
}
