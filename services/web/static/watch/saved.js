// My list.

import { poll, refuseDegraded } from "../api.js";
import { h } from "../dom.js";
import { viewer } from "../viewer.js";
import { encoded } from "../words.js";
import { afterActions } from "./actions.js";
import { fetchPages, offerWall } from "./offers.js";

const PAGE_LENGTH = 60;

export function savedPage(signal) {
  document.title = "My list · nextreel";
  const path = encoded`/v1/users/${viewer()}/saved?k=${PAGE_LENGTH}`;
  let pages = 1;
  const wall = offerWall(
    () => "Nothing is saved yet. Add videos and shows from a card’s menu, or from the player.",
    () => (pages++, refresh()),
  );
  const refresh = poll(signal, 3, async () => {
    const list = await fetchPages(path, pages);
    refuseDegraded(list); // or it would seem to be empty
    wall.update(list);
  });
  afterActions(signal, refresh);
  return h("section", { class: "parts", "aria-label": "My list" }, h("h1", {}, "My list"), wall.element);
}
