// Shows the page that the address names.

import { isEditor, key, learnRights, once, setKey } from "./api.js";
import { consolePage } from "./console.js";
import { fill, h, nothing } from "./dom.js";
import { openViewer, viewer } from "./viewer.js";
import { historyPage } from "./watch/history.js";
import { homePage } from "./watch/home.js";
import { interestsPage } from "./watch/interests.js";
import { playerPage } from "./watch/player.js";
import { savedPage } from "./watch/saved.js";
import { acceptSearches, searchPage } from "./watch/search.js";
import { acceptFiles } from "./watch/upload.js";

// By the address #/NAME/ID?QUERY. Each takes a signal, the id and the query.
const PAGES = new Map([
  ["watch", playerPage],
  ["saved", savedPage],
  ["history", historyPage],
  ["interests", interestsPage],
  ["search", searchPage],
]);

const main = document.querySelector("main");
let leaving = new AbortController();

/** `page` gets a signal that ends when the next page is shown. */
function show(page) {
  leaving.abort();
  leaving = new AbortController();
  document.title = "nextreel";
  fill(main, page(leaving.signal));
}

function route() {
  const [, path, search] = location.hash.match(/([^?]*)(.*)/);
  const [section, ...rest] = path.split("/").slice(1).map(decoded);
  const query = new URLSearchParams(search);
  const links = [...document.querySelectorAll(".bar nav a")];
  const current = links.find((link) => link.hash === `#/${section}`) ?? links[0];
  for (const link of links) link.ariaCurrent = link === current ? "page" : null;
  if (isEditor()) show((signal) => consolePage(signal, section === "console" ? rest : [], query));
  else if (section === "console") {
    show((signal) => consolePage(signal, rest, query));
    // The console needs no viewer, so it opens even if there is none to be had.
    if (!viewer()) openViewer().catch(() => {});
  } else if (!viewer()) show(opening);
  else show((signal) => (PAGES.get(section) ?? homePage)(signal, rest[0] ?? "", query));
}

/** Offers only what the key may do. */
async function start() {
  await learnRights();
  document.body.classList.toggle("editing", isEditor());
  route();
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function opening(signal) {
  once(signal, () => openViewer().then(() => signal.aborted || route()));
  return nothing("Loading…");
}

function keyPage(refusal) {
  const input = h("input", {
    id: "key",
    type: "password",
    required: true,
    pattern: "\\s*[ -~]+\\s*",
    autocomplete: "off",
  });
  function submit(event) {
    event.preventDefault();
    setKey(input.value.trim());
    start();
  }
  queueMicrotask(() => input.focus());
  return h(
    "form",
    { class: "panel sign-in", onsubmit: submit },
    h("h1", {}, "This server has a key"),
    h(
      "p",
      { class: "note" },
      "An admin key, such as NEXTREEL_API_KEY, opens everything, and an editor’s key the rules. It stays in this tab.",
    ),
    h("label", { for: "key" }, "Key"),
    input,
    key() && h("p", { class: "fault", role: "alert" }, refusal.message),
    h("button", { class: "primary" }, "Open"),
  );
}

addEventListener("keyneeded", (event) => show(() => keyPage(event.detail)));
addEventListener("viewerchange", () => {
  // What one viewer was playing must not start in the next one's history.
  if (location.hash.startsWith("#/watch/")) location.replace("#/");
  else route();
});
addEventListener("hashchange", () => {
  route();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
acceptSearches(route);
acceptFiles();
document.getElementById("change-key").addEventListener("click", () => (setKey(""), location.reload()));
start();
