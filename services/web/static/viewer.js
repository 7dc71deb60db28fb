// Who is watching, and the dialog that picks or creates a viewer.

import { call, profileOf } from "./api.js";
import { fill, h, modal, nothing } from "./dom.js";
import { counted, encoded, hueOf, isSimulated, viewerName } from "./words.js";

const HANDOVER_MS = 10 * 60_000; // a later visitor must not play into the last one's history
const REMEMBERED = 8;

const button = document.getElementById("viewer");
const stored = (name) => JSON.parse(localStorage.getItem(name));
let watching = null;

export const viewer = () => watching;

/** This tab's viewer, or that of the tab that it was opened from, if there is one. */
function inherit() {
  const last = stored("lastViewer");
  const handedOver = Date.now() - last?.at < HANDOVER_MS ? last.userId : null;
  const userId = sessionStorage.getItem("viewer") ?? handedOver;
  if (userId !== null) become(userId);
}

/** Opens on the default. It is never a real viewer, whose history a visitor would change. */
export async function openViewer() {
  const { featured } = await call("/v1/users?k=0"); // with k=0 it needs no Redis
  become(watching ?? featured[0] ?? "guest");
}

export function choose(userId) {
  const others = (stored("recentViewers") ?? []).filter((each) => each !== userId);
  localStorage.setItem("recentViewers", JSON.stringify([userId, ...others].slice(0, REMEMBERED)));
  become(userId);
  dispatchEvent(new Event("viewerchange"));
}

function become(userId) {
  watching = userId;
  sessionStorage.setItem("viewer", userId);
  fill(button, nameplate(userId));
  button.hidden = false;
  button.title = "Change viewer";
}

// A new tab gets no sessionStorage, so the press that may open one leaves word of who is watching.
function handOver() {
  if (watching) localStorage.setItem("lastViewer", JSON.stringify({ userId: watching, at: Date.now() }));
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

/** The id that typed text means. An id that exists stands as it is; otherwise spaces and case are slips. */
export async function idMeant(text, offered = []) {
  const name = text.trim();
  for (const userId of new Set([text, name])) {
    if (userId && (await profileOf(userId).catch(() => null))) return userId;
  }
  const alike = (userId) => viewerName(userId).localeCompare(name, "en", { sensitivity: "accent" }) === 0;
  return offered.find(alike) ?? name;
}

async function summaryOf(userId) {
  const profile = await profileOf(userId);
  const played = profile && (await call(encoded`/v1/users/${userId}/history?k=1`));
  return { user_id: userId, videos: played?.total ?? 0, tags: Object.keys(profile?.tags ?? {}).slice(0, 3) };
}

async function pick() {
  const recent = stored("recentViewers") ?? [];
  const offered = [...recent];
  const people = h("div", { class: "people" }, nothing("Loading…"));
  const input = h("input", {
    id: "viewer-id",
    required: true,
    maxlength: 512,
    pattern: ".*\\S.*",
    autocomplete: "off",
    autofocus: true,
  });
  function picked(userId) {
    dialog.close();
    choose(userId);
  }
  async function submit(event) {
    event.preventDefault();
    picked(await idMeant(input.value, offered));
  }
  const dialog = modal(
    "Who is watching?",
    h(
      "form",
      { class: "inline", onsubmit: submit },
      h("label", { for: "viewer-id" }, "A new name, or a viewer’s id"),
      input,
      h("button", { class: "primary" }, "Watch"),
    ),
    h("p", { class: "note" }, "What you play here goes into that viewer’s history."),
    people,
  );
  try {
    const { items } = await call("/v1/users?k=6");
    const own = await Promise.all(recent.map(summaryOf));
    const summaries = new Map([...own, ...items].map((each) => [each.user_id, each]));
    offered.push(...summaries.keys());
    fill(
      people,
      [...summaries.values()].map((each) =>
        h("button", { onclick: () => picked(each.user_id) }, viewerTile(each)),
      ),
    );
  } catch (error) {
    fill(people, nothing(error.message));
  }
}

button.addEventListener("click", pick);
for (const name of ["pointerdown", "keydown"]) addEventListener(name, handOver, { capture: true });
inherit(); // at once, since a tab in the background may be shown much later
