// Form controls that each edit one key of a plain object. An empty control takes its key away.

import { fill, h } from "../../dom.js";

let made = 0;

/** Tells the editor around this element that its draft has changed. */
export const changed = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

export function field(label, control, kind = "") {
  control.id = `field-${++made}`;
  return h("div", { class: `field ${kind}` }, h("label", { for: control.id }, label), control);
}

export const fields = (...members) => h("div", { class: "fields" }, members);

export const button = (label, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, label);

function bound(control, object, key, shown, read) {
  control.value = shown ?? "";
  control.addEventListener("input", () => {
    if (control.value.trim()) object[key] = read(control.value);
    else delete object[key];
  });
  return control;
}

export const text = (object, key, attributes) =>
  bound(h("input", { autocomplete: "off", ...attributes }), object, key, object[key], (typed) =>
    typed.trim(),
  );

export const number = (object, key, attributes) =>
  bound(h("input", { type: "number", ...attributes }), object, key, object[key], Number);

/** `options` are pairs of a value and its label. The value `undefined` leaves the key out. */
export function choice(object, key, options) {
  if (!options.some(([value]) => value === (object[key] ?? undefined)) && object[key] != null) {
    options = [...options, [object[key], `${object[key]}`]];
  }
  const written = (value) => (value == null ? "" : JSON.stringify(value));
  const select = h(
    "select",
    {},
    options.map(([value, label]) => h("option", { value: written(value) }, label)),
  );
  return bound(select, object, key, written(object[key]), JSON.parse);
}

/** As the API reads a time: Unix seconds or milliseconds, or ISO 8601, which is UTC unless it says. */
function dateOf(time) {
  if (Number.isFinite(+time)) return new Date(Math.abs(time) >= 1e11 ? +time : time * 1000);
  return new Date(/[T ].*[Z+-]|^[\d-]+$/i.test(time) ? time : `${time}Z`);
}

/** It is shown in the browser's time zone. */
export function time(object, key) {
  const date = dateOf(object[key] ?? NaN);
  const local = new Date(date - date.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16);
  const input = h("input", { type: "datetime-local", min: "1900-01-01T00:00", max: "2199-12-31T23:59" });
  return bound(input, object, key, local, (typed) => new Date(typed).toJSON()?.replace(".000", ""));
}

export const dates = (rule) =>
  fields(field("From", time(rule, "from"), "date"), field("Until", time(rule, "until"), "date"));

/**
 * Edits an array: `draw(member)` gives each one's controls, and `noun` names one on the buttons.
 * `stored` is told after a member is added, moved or removed. The result has `add(member)`.
 */
export function listOf(members, { noun, draw, stored, ordered, kind = "" }) {
  const element = h("ol", { class: `members ${kind}`, tabindex: -1 });
  const drawn = members.map(item);

  function item(member) {
    const tools = h(
      "div",
      { class: "tools" },
      ordered && tool("↑", `Move ${noun} up`, (at) => at > 0 && move(at, at - 1)),
      ordered && tool("↓", `Move ${noun} down`, (at) => move(at, at + 1)),
      tool("✕", `Remove ${noun}`, (at) => [members, drawn].forEach((list) => list.splice(at, 1))),
    );
    const entry = h(
      "li",
      { role: "group", "aria-label": noun },
      h("div", { class: "parts" }, draw(member)),
      tools,
    );
    function tool(sign, label, act) {
      function click({ currentTarget }) {
        act(drawn.indexOf(entry));
        show();
        (currentTarget.isConnected ? currentTarget : element).focus();
      }
      return button(sign, click, { "aria-label": label, title: label });
    }
    return entry;
  }

  function move(from, to) {
    for (const list of [members, drawn]) list.splice(to, 0, ...list.splice(from, 1));
  }

  function show() {
    fill(element, drawn);
    stored();
    changed(element);
  }

  element.add = (member) => {
    members.push(member);
    drawn.push(item(member));
    show();
    return drawn.at(-1);
  };
  return fill(element, drawn);
}

/** `listOf` for the array under a key, which is left out while it is empty. */
export function listAt(object, key, options) {
  const members = object[key] ?? [];
  const stored = () => (members.length ? (object[key] = members) : delete object[key]);
  return listOf(members, { stored, ...options });
}

export const adder = (label, list, make) =>
  button(label, () => list.add(make()).querySelector("input, select")?.focus());
