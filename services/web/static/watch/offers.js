// Lists as a viewer is offered them: each card reports its click, and has a menu.

import { call, withCards } from "../api.js";
import { cardList, watchLink } from "../cards.js";
import { h, icon } from "../dom.js";
import { showTitleOf } from "../words.js";
import { openMenu, reportClick } from "./actions.js";

/** The list at `path`, whose items have their cards and know their list. */
export async function fetchList(path) {
  const list = await call(`${path}&details=true`);
  return { ...list, items: await withCards(list.items.map((item) => ({ ...item, list: list.id }))) };
}

/** `current` gives the item that the link leads to. A middle click opens it in a new tab. */
export function reportingClicks(link, current) {
  link.addEventListener("click", () => reportClick(current()));
  link.addEventListener("auxclick", (event) => event.button === 1 && reportClick(current()));
  return link;
}

/** A button that opens the menu of the item that it was last given. */
export function menuButton() {
  let item;
  const element = h(
    "button",
    { class: "more", "aria-haspopup": "dialog", onclick: () => openMenu(item) },
    icon("more"),
  );
  function update(shown) {
    item = shown;
    element.ariaLabel = `More for ${showTitleOf(item.video)}`;
  }
  return { element, update, current: () => item };
}

export const offerList = (layout) =>
  cardList(layout, watchLink, (link) => {
    const menu = menuButton();
    reportingClicks(link, menu.current);
    return menu;
  });

/** Cards to be filled a page at a time, with a button for the next page and words for when there is none. */
export function offerWall(emptyText, onMore) {
  const [cards, empty] = [offerList("wall"), h("p", { class: "nothing" }, "Loading…")];
  const more = h("button", { hidden: true, onclick: onMore }, "Show more");
  function update({ items, cursor }) {
    cards.update(items);
    empty.textContent = emptyText();
    [empty.hidden, more.hidden] = [items.length > 0, !cursor];
  }
  return { element: [cards.element, empty, h("p", { class: "actions" }, more)], update };
}

/** The first `count` pages of the list at `path`, as one. */
export async function fetchPages(path, count) {
  let list = await fetchList(path);
  while (--count > 0 && list.cursor) {
    const next = await fetchList(`${path}&cursor=${encodeURIComponent(list.cursor)}`);
    list = { ...next, items: [...list.items, ...next.items] };
  }
  return list;
}
