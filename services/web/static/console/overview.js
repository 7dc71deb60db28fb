// The two maps, and the dead letters.

import { live } from "../api.js";
import { fill, h, nothing, panel, table } from "../dom.js";
import { counted, moment } from "../words.js";
import { cohortMap, tagMap } from "./maps.js";

function origin({ via, topic, partition, offset }) {
  if (via === "http") return `${topic}, over HTTP`;
  return offset == null ? topic : `${topic} ${partition}:${offset}`;
}

function letterTable(letters) {
  if (!letters.length) return nothing("No record has been refused.");
  const rows = letters.map((letter) => [
    h("span", { class: "fault" }, letter.reason),
    letter.timestamp ? moment(letter.timestamp) : "–",
    origin(letter),
    h(
      "code",
      { class: "record" },
      letter.record ?? (letter.record_base64 ? `base64 ${letter.record_base64}` : "(empty)"),
      letter.truncated && "…",
    ),
  ]);
  return table(counted(letters.length, "dead letter"), ["Reason", "When", "From", "Record"], rows);
}

/** `cursors` lead from the newest page to the one shown. */
function deadLetters(signal) {
  const element = h("div");
  let leaving;
  function turnTo(cursors) {
    leaving?.abort();
    leaving = new AbortController();
    const path = `/v1/dead-letters${cursors.length ? `?cursor=${cursors.at(-1)}` : ""}`;
    const button = (label, to) => h("button", { onclick: () => (turnTo(to), element.focus()) }, label);
    const page = ({ items, cursor }) => [
      letterTable(items),
      h(
        "div",
        { class: "actions" },
        cursors.length && button("Newer", cursors.slice(0, -1)),
        cursor != null && button("Older", [...cursors, cursor]),
      ),
    ];
    fill(element, live(AbortSignal.any([signal, leaving.signal]), 5, path, page));
  }
  element.tabIndex = -1;
  turnTo([]);
  return element;
}

export const page = (signal) => [
  h(
    "div",
    { class: "pair" },
    panel(
      "Map of tags",
      "Tags lie close together when their videos look alike.",
      live(signal, 10, "/v1/maps/tags", tagMap),
    ),
    panel(
      "Map of cohorts",
      "Each dot is a viewer. Viewers lie close together when their tastes are alike.",
      live(signal, 10, "/v1/maps/cohorts", cohortMap),
    ),
  ),
  panel("Dead letters", "The records that were refused, newest first, and why.", deadLetters(signal)),
];
