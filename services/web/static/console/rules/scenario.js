// The form of one scenario.

import { fill, h, panel } from "../../dom.js";
import { adder, changed, choice, dates, field, fields, listAt, number } from "./fields.js";
import { filterEditor } from "./filters.js";
import { rowsEditor } from "./rows.js";
import { videoLabel, videoSearch } from "./videos.js";

const SHARE = { min: 0, max: 1, step: "any", placeholder: "Default" };

const actions = (...buttons) => h("div", { class: "actions" }, buttons);

function filterOf(rule, needed) {
  const { list, add } = filterEditor(rule, needed);
  return [list, actions(add)];
}

function pinnedVideo(pin) {
  const chosen = h("div", {}, pin.video_id != null && videoLabel(pin.video_id));
  function choose(videoId) {
    fill(chosen, videoLabel((pin.video_id = videoId)));
    changed(chosen);
  }
  return [chosen, videoSearch("Video to pin", choose)];
}

const pinFields = (pin) => [
  pin.filter ? filterOf(pin, true) : pinnedVideo(pin),
  fields(field("Position", number(pin, "position", { min: 1, placeholder: 1 }))),
  dates(pin),
];

const boostFields = (boost) => [
  filterOf(boost, true),
  fields(field("Factor", number(boost, "factor", { required: true, min: 0, step: "any" }))),
  dates(boost),
];

function capFields(cap) {
  const groups = [
    ["tag", "Tag"],
    ["series", "Show"],
    ["owner", "Owner"],
  ];
  const most = field("At most", number(cap, "max", { required: true, min: 1 }));
  return cap.per
    ? fields(most, field("For each", choice(cap, "per", groups)))
    : [filterOf(cap, true), fields(most)];
}

/** `starts` has the label of each button, and the rule that it adds. */
function rules(scenario, noun, draw, starts) {
  const list = listAt(scenario, `${noun}s`, { noun, draw });
  const adders = Object.entries(starts).map(([label, rule]) =>
    adder(label, list, () => structuredClone(rule)),
  );
  return [list, actions(adders)];
}

function ranking(scenario) {
  const unset = [undefined, "Default"];
  const recommenders = ["learned", "content", "collaborative", "cohort"].map((name) => [name, name]);
  return fields(
    field(
      "Watched videos",
      choice(scenario, "rewatch", [unset, [false, "Stay out"], [true, "May come back"]]),
    ),
    field("Recommender", choice(scenario, "recommender", [unset, ...recommenders])),
    field("Diversity", number(scenario, "diversity", SHARE)),
    field("Serendipity", number(scenario, "serendipity", SHARE)),
    field("Resume from", number(scenario, "continue_from", SHARE)),
    field("Resume until", number(scenario, "continue_until", SHARE)),
    field("Factor if passed over", number(scenario, "impression_factor", SHARE)),
    field("For how many days", number(scenario, "impression_days", { ...SHARE, max: null })),
  );
}

export function scenarioForm(scenario) {
  const zone = `Dates are in your time zone, ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`;
  return [
    panel("Home page", `With no rows, viewers get the standard page. ${zone}`, rowsEditor(scenario)),
    panel(
      "Pins",
      "A pin puts a video at a position in each ranked list. On the home page it goes in For you.",
      rules(scenario, "pin", pinFields, { "Pin a video": {}, "Pin the best match": { filter: {} } }),
    ),
    panel(
      "Boosts",
      "A factor of 2 or 3 moves videos some way up. Below 1 it moves them down.",
      rules(scenario, "boost", boostFields, { "Add a boost": { factor: 2 } }),
    ),
    panel(
      "Caps",
      "A cap limits how many videos of one sort are in a row, or on a page of a list.",
      rules(scenario, "cap", capFields, {
        "Cap each tag, show or owner": { max: 2, per: "owner" },
        "Cap videos that match": { max: 2 },
      }),
    ),
    panel("Filter", "Only videos that meet every condition are ever shown.", filterOf(scenario)),
    panel("Ranking", "Shares and factors go from 0 to 1.", ranking(scenario)),
  ];
}
