// A filter, as a list of conditions that must all hold.

import { fill, h } from "../../dom.js";
import { adder, choice, field, fields, listOf, number, text } from "./fields.js";

const CHOICE = [
  ["any", "is any of"],
  ["all", "is all of"],
  ["none", "is none of"],
];
const RANGE = [
  ["min", "is at least"],
  ["max", "is at most"],
];
// Each field's label, its tests, and an example of its values.
const FIELDS = {
  tags: ["Tag", CHOICE, "drama, crime"],
  topics: ["Tag, or automatic tag", CHOICE, "beach, dog"],
  language: ["Language", CHOICE, "fr, de"],
  series_id: ["Show’s id", CHOICE],
  owner_id: ["Owner’s id", CHOICE],
  asset_type: ["Type", CHOICE, "video, clip, trailer, live"],
  live: ["Live event", CHOICE.slice(0, 1), "upcoming, live, replay"],
  duration_s: ["Length in seconds", RANGE],
  age_days: ["Days since published", RANGE],
  attributes: ["Attribute", [...CHOICE, ...RANGE]],
};

const isRange = (test) => RANGE.some(([name]) => name === test);

function conditionsOf({ attributes, ...plain }) {
  const parts = [
    ...Object.entries(plain).map(([on, tests]) => [{ on }, tests]),
    ...Object.entries(attributes ?? {}).map(([name, tests]) => [{ on: "attributes", name }, tests]),
  ];
  return parts.flatMap(([what, tests]) =>
    Object.entries(tests.constructor === Object ? tests : { any: [tests].flat() }).map(([test, value]) => ({
      ...what,
      test,
      value,
    })),
  );
}

function filterOf(conditions) {
  const [plain, attributes] = [new Map(), new Map()];
  for (const { on, name = "", test, value, control } of conditions) {
    const [table, key] = on === "attributes" ? [attributes, name] : [plain, on];
    const twice = table.get(key)?.[test] !== undefined;
    control.setCustomValidity(twice ? "There is such a condition already. Put all its values there." : "");
    table.set(key, { ...table.get(key), [test]: value });
  }
  if (plain.has("live")) plain.set("live", plain.get("live").any); // it takes a bare list only
  if (attributes.size) plain.set("attributes", Object.fromEntries(attributes));
  return Object.fromEntries(plain);
}

/** Commas part the values, but for those within double quotes. */
function values(condition, placeholder) {
  const input = h("input", { required: true, pattern: '.*[^\\s,"].*', placeholder, autocomplete: "off" });
  input.value = (condition.value ?? []).map((each) => (/,/.test(each) ? `"${each}"` : each)).join(", ");
  input.addEventListener("input", () => {
    const found = input.value.matchAll(/\s*(?:"([^"]+)"|([^,]+))/g);
    condition.value = [...found].map((match) => (match[1] ?? match[2]).trim()).filter(Boolean);
  });
  return input;
}

function conditionFields(condition) {
  const labels = Object.entries(FIELDS).map(([on, [label]]) => [on, label]);
  const [on, rest] = [choice(condition, "on", labels), h("div", { class: "contents" })];
  function draw() {
    const [, tests, example] = FIELDS[condition.on] ?? [, CHOICE];
    if (!tests.some(([name]) => name === condition.test)) condition.test = tests[0][0];
    if (isRange(condition.test) === Array.isArray(condition.value)) delete condition.value;
    const test = choice(condition, "test", tests);
    test.addEventListener("input", () => draw().focus());
    condition.control = isRange(condition.test)
      ? number(condition, "value", { required: true, step: "any" })
      : values(condition, example);
    fill(
      rest,
      condition.on === "attributes" && field("Attribute’s name", text(condition, "name", { required: true })),
      field("Test", test),
      field("Value", condition.control, "wide"),
    );
    return test;
  }
  on.addEventListener("input", draw);
  draw();
  return fields(field("Field", on), rest);
}

/** Edits `rule.filter`. One that is `needed` starts with a condition. */
export function filterEditor(rule, needed = false) {
  const blank = () => ({ on: "tags", test: "any" });
  const conditions = conditionsOf(rule.filter ?? {});
  if (needed && !conditions.length) conditions.push(blank());
  const stored = () => (conditions.length ? (rule.filter = filterOf(conditions)) : delete rule.filter);
  const list = listOf(conditions, { noun: "condition", draw: conditionFields, stored, kind: "plain" });
  list.addEventListener("input", stored);
  return { list, add: adder("Add a condition", list, blank) };
}
