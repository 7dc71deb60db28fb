// Who is watching, and the dialog that picks or creates a viewer.

import { call } from "./api.js";
import { fill, h, icon, nothing } from "./dom.js";
import { counted, hueOf, isSimulated, viewerName } from "./words.js";

const button = document.getElementById("viewer");
let watching = null;

export const viewer = () => watching;

/** Opens on the viewer that this tab chose, if it chose one. */
export const openOn = (userId) => become(sessionStorage.getItem("viewer") ?? userId);

export function choose(userId) {
  sessionStorage.setItem("viewer", userId);
  become(userId);
}

function become(userId) {
  watching = userId;
  fill(button, nameplate(userId));
  button.hidden = false;
  button.title = "Change viewer";
  dispatchEvent(new Event("viewerchange"));
}

export const nameplate = (userId) => [
  h(
    "span",
    { class: "avatar", "aria-hidden": "true", vars: { "--hue": hueOf(userId) } },
    [...viewerName(userId)][0],
  ),
  h("span", { class: "name" }, viewerName(userId)),
  isSimulated(userId) && h("span", { class: "badge" }, "simulated"),
];

export const viewerTile = (summary) => [
  h("span", { class: "who" }, nameplate(summary.user_id)),
  h("span", { class: "note" }, [counted(summary.videos, "video"), ...summary.tags].join(" · ")),
];

async function pick() {
  const people = h("div", { class: "people" }, nothing("Loading…"));
  const input = h("input", {
    id: "viewer-id",
    required: true,
    maxlength: 512,
    pattern: "(?!\\.\\.?$).*",
    autocomplete: "off",
    autofocus: true,
  });
  function picked(userId) {
    dialog.close();
    choose(userId);
  }
  const dialog = h(
    "dialog",
    { "aria-label": "Who is watching?", onclose: () => dialog.remove() },
    h("button", { class: "close", "aria-label": "Close", onclick: () => dialog.close() }, icon("close")),
    h("h2", {}, "Who is watching?"),
    h(
      "form",
      { class: "inline", onsubmit: (event) => (event.preventDefault(), picked(input.value)) },
      h("label", { for: "viewer-id" }, "A new name, or a viewer’s id"),
      input,
      h("button", { class: "primary" }, "Watch"),
    ),
    h("p", { class: "note" }, "What you play here goes into that viewer’s history."),
    people,
  );
  document.body.append(dialog);
  dialog.showModal();
  try {
    const { items } = await call("/v1/users?k=6");
    fill(
      people,
      items.map((each) => h("button", { onclick: () => picked(each.user_id) }, viewerTile(each))),
    );
  } catch (error) {
    fill(people, nothing(error.message));
  }
}

button.addEventListener("click", pick);
