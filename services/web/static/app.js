// Shows the page that the address names.

import { call, key, poll, setKey } from "./api.js";
import { consolePage } from "./console.js";
import { fill, h } from "./dom.js";
import { homePage } from "./watch/home.js";
import { playerPage } from "./watch/player.js";
import { acceptFiles } from "./watch/upload.js";
import { openOn, viewer } from "./viewer.js";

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
  const [path, query] = location.hash.split("?");
  const [section, ...rest] = path.split("/").slice(1).map(decoded);
  const inConsole = section === "console";
  document.getElementById("to-watch").ariaCurrent = inConsole ? null : "page";
  document.getElementById("to-console").ariaCurrent = inConsole ? "page" : null;
  if (inConsole) show((signal) => consolePage(signal, rest, new URLSearchParams(query)));
  else if (!viewer()) show(opening);
  else if (section === "watch" && rest[0])
    show((signal) => playerPage(signal, rest[0], new URLSearchParams(query).get("list")));
  else show(homePage);
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function opening(signal) {
  const note = h("p", { class: "nothing" }, "Loading…");
  poll(signal, 1, async () => {
    // With k=0 it needs no Redis, so the app opens while that is down.
    const { featured } = await call("/v1/users?k=0").catch((error) => {
      fill(note, error.message);
      throw error;
    });
    openOn(featured[0] ?? "guest"); // never a real viewer by chance, whose history a visitor would change
    return "done";
  });
  return note;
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
    route();
  }
  queueMicrotask(() => input.focus());
  return h(
    "form",
    { class: "panel sign-in", onsubmit: submit },
    h("h1", {}, "This server has a key"),
    h(
      "p",
      { class: "note" },
      "The app shows viewers’ histories, so it needs NEXTREEL_API_KEY. The key stays in this tab.",
    ),
    h("label", { for: "key" }, "Admin key"),
    input,
    key() && h("p", { class: "fault", role: "alert" }, refusal.message),
    h("button", { class: "primary" }, "Open"),
  );
}

addEventListener("keyneeded", (event) => show(() => keyPage(event.detail)));
addEventListener("viewerchange", route);
addEventListener("hashchange", () => {
  route();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
acceptFiles();
route();
