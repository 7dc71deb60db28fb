// Elements are built from nodes and text, never from markup, so a title cannot become any.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "vars") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export const h = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Draws only when the data differs from the last, so that focus and selection outlive a refresh. */
export function whenChanged(element, draw) {
  let last;
  return (data) => {
    if (last !== (last = JSON.stringify(data))) fill(element, draw(data));
  };
}

/** Keeps one element for each key, and slides those that move. `make` gives `{element, update}`. */
export function liveList(list, keyOf, make) {
  let members = new Map();
  return (items) => {
    const placeOf = ({ element }) => [element.offsetLeft, element.offsetTop];
    const places = new Map([...members].map(([key, member]) => [key, placeOf(member)]));
    const next = new Map(items.map((item) => [keyOf(item), members.get(keyOf(item)) ?? make(item)]));
    for (const [key, member] of members) if (!next.has(key)) member.element.remove();
    members = next;
    const focused = document.activeElement;
    items.forEach((item, at) => {
      const { element, update } = members.get(keyOf(item));
      if (list.children[at] !== element) list.insertBefore(element, list.children[at] ?? null);
      update(item);
    });
    if (document.activeElement !== focused) focused.focus({ preventScroll: true });
    if (!places.size || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    for (const [key, member] of members) {
      const [before, [x, y]] = [places.get(key), placeOf(member)];
      if (before?.[0] === x && before[1] === y) continue;
      const from = before ? { translate: `${before[0] - x}px ${before[1] - y}px` } : { opacity: 0 };
      member.element.animate([{ ...from, offset: 0 }], { duration: 500, easing: "ease-in-out" });
    }
  };
}

export const panel = (title, note, ...content) =>
  h(
    "section",
    { class: "panel", "aria-label": title },
    h("h2", {}, title),
    note && h("p", { class: "note" }, note),
    content,
  );

/** Opens a dialog, which leaves the page when it is closed. */
export function modal(title, ...content) {
  const dialog = h(
    "dialog",
    { "aria-label": title, closedby: "any", onclose: () => dialog.remove() },
    h("button", { class: "close", "aria-label": "Close", onclick: () => dialog.close() }, icon("close")),
    h("h2", {}, title),
    content,
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const nothing = (text) => h("p", { class: "nothing" }, text);

export const chips = (tags, kind = "") =>
  h(
    "ul",
    { class: `chips ${kind}` },
    tags.map((tag) => h("li", {}, tag)),
  );

export function table(label, heads, rows) {
  const head = h(
    "tr",
    {},
    heads.map((name) => h("th", { scope: "col" }, name)),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    ),
  );
  const scroller = { class: "table", tabindex: 0, role: "group", "aria-label": label };
  return h("div", scroller, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

/** One figure of a `<dl class="status">`. `mood` is "warn" or "bad". */
export const tile = (label, value, note, mood = "") =>
  h(
    "div",
    { class: `tile ${mood}` },
    h("dt", {}, label),
    h("dd", {}, h("b", {}, value), h("span", { class: "note" }, note)),
  );

/** Loads a page's own styles: `addStyles(new URL("rules.css", import.meta.url))`. */
export const addStyles = (href) => document.head.append(h("link", { rel: "stylesheet", href }));

export const meter = (share) =>
  h("span", { class: "meter", vars: { "--share": Math.min(Math.max(share, 0), 1) } });

const ICONS = {
  play: "M7 4.5v15l12.5-7.5z",
  like: "M7 11v9H4v-9zM7 11l4-7c1.7 0 2.5 1.2 2.2 2.7L12.7 10H19a1.6 1.6 0 0 1 1.5 2l-1.7 6.5A2 2 0 0 1 16.9 20H7",
  close: "M6 6l12 12M18 6 6 18",
  add: "M12 5v14M5 12h14",
  more: "M12 5v.01M12 12v.01M12 19v.01",
};

export const icon = (name) =>
  svg(
    "svg",
    { class: `icon icon-${name}`, viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] ?? ICONS.like }),
  );
