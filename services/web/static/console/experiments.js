// Experiments: the list of them, and the editor of one.

import { call, isEditor, once } from "../api.js";
import { fill, h, meter, nothing, panel } from "../dom.js";
import { encoded, percent } from "../words.js";
import { adder, choice, field, fields, listOf, number } from "./rules/fields.js";
import { listing } from "./rules/listing.js";
import { editor } from "./rules/publishing.js";

function parts(shares) {
  const total = Object.values(shares).reduce((sum, share) => sum + share, 0);
  return Object.entries(shares).map(([scenario, share]) => [scenario, share / total || 0]);
}

const describe = (shares) =>
  parts(shares)
    .map(([scenario, part]) => `${scenario} ${percent(part)}`)
    .join(", ");

function form(shares, scenarios) {
  const variants = Object.entries(shares).map(([scenario, share]) => ({ scenario, share }));
  function stored() {
    for (const scenario of Object.keys(shares)) delete shares[scenario];
    for (const { scenario, share = 0, control } of variants) {
      control.setCustomValidity(
        Object.hasOwn(shares, scenario) ? "This scenario is in the experiment already." : "",
      );
      shares[scenario] = share;
    }
  }
  function draw(variant) {
    const names = scenarios.map((name) => [name, name]);
    return fields(
      field("Scenario", (variant.control = choice(variant, "scenario", names)), "wide"),
      field("Share", number(variant, "share", { required: true, min: 0, step: "any" })),
    );
  }
  const list = listOf(variants, { noun: "variant", draw, stored, ordered: true });
  list.addEventListener("input", stored);
  const next = () => ({
    scenario: scenarios.find((name) => !Object.hasOwn(shares, name)) ?? "default",
    share: 50,
  });
  return panel(
    "Variants",
    "The others are compared with the first. Changing the shares moves viewers, and starts the results afresh.",
    list,
    h("div", { class: "actions" }, adder("Add a variant", list, next)),
  );
}

function split(name, draft) {
  const bars = h("div", { class: "parts" });
  const bar = ([scenario, part]) =>
    h(
      "div",
      {},
      h("a", { href: encoded`#/console/scenarios/${scenario}`, class: "named" }, scenario),
      ` ${percent(part)}`,
      meter(part),
    );
  const results = h("a", { class: "button", href: encoded`#/console/results/${name}` }, "See the results");
  return {
    element: panel(
      "Split of viewers",
      "Each viewer always gets the same variant.",
      bars,
      !isEditor() && h("div", { class: "actions" }, results),
    ),
    refresh: () => fill(bars, parts(draft() ?? {}).map(bar)),
  };
}

export function page(signal, name) {
  if (!name) {
    const note =
      "An experiment splits viewers between scenarios. One named “default” takes all apps that name none.";
    return h("div", { class: "rules" }, panel("Experiments", note, listing(signal, "experiments", describe)));
  }
  const element = h("div", {}, nothing("Loading…"));
  once(signal, async () => {
    const scenarios = [...new Set(["default", ...(await call("/v1/scenarios")).map((each) => each.name)])];
    const views = { form: (shares) => form(shares, scenarios), beside: (draft) => split(name, draft) };
    fill(element, editor(signal, "experiments", name, views));
  });
  return element;
}
