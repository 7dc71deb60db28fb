// The search box, and the page of results. The address holds the text, so Back returns to it.

import { once } from "../api.js";
import { h } from "../dom.js";
import { viewer } from "../viewer.js";
import { encoded } from "../words.js";
import { afterActions } from "./actions.js";
import { fetchPages, offerWall } from "./offers.js";

const PAGE_LENGTH = 24;
const TYPING_MS = 150;

const input = document.getElementById("search");
let search = null; // while the page of results is shown

/** `route` shows the page that the address names, and leaves the focus in the box. */
export function acceptSearches(route) {
  let typing;
  function typed() {
    history[search ? "replaceState" : "pushState"](null, "", encoded`#/search?q=${input.value}`);
    if (search) search();
    else route();
  }
  input.addEventListener("input", () => (clearTimeout(typing), (typing = setTimeout(typed, TYPING_MS))));
  input.form.addEventListener("submit", (event) => (event.preventDefault(), clearTimeout(typing), typed()));
  addEventListener("hashchange", () => clearTimeout(typing));
}

export function searchPage(signal, _, query) {
  const userId = viewer();
  let [text, pages, asking] = ["", 1, null];
  const wall = offerWall(
    () => (text ? `Nothing was found for “${text}”.` : "Type a title, a person, or what a video shows."),
    () => (pages++, load()),
  );
  function load() {
    asking?.abort();
    asking = new AbortController();
    const wanted = AbortSignal.any([signal, asking.signal]);
    once(wanted, async () => {
      const path = encoded`/v1/search?q=${text}&user_id=${userId}&k=${PAGE_LENGTH}`;
      const list = text ? await fetchPages(path, pages) : { items: [] };
      if (!wanted.aborted) wall.update(list);
    });
  }
  search = () => {
    [text, pages] = [input.value.trim(), 1];
    document.title = `${text || "Search"} · nextreel`;
    load();
  };
  signal.addEventListener("abort", () => ([search, input.value] = [null, ""]));
  input.value = query.get("q") ?? "";
  search();
  afterActions(signal, load);
  return h("section", { class: "parts", "aria-label": "Results" }, h("h1", {}, "Search"), wall.element);
}
