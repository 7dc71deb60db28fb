// The choice of interests, which shapes a new viewer's first page.

import { call, once, profileOf } from "../api.js";
import { fill, h, nothing, panel } from "../dom.js";
import { viewer } from "../viewer.js";
import { encoded } from "../words.js";
import { act } from "./actions.js";

const TAGS_OFFERED = 24;

const skipKey = (userId) => `skippedInterests:${userId}`;

export const isNewcomer = (userId, profile) =>
  !profile?.history.length && !profile?.interests?.length && !localStorage.getItem(skipKey(userId));

/** The form, or null if the catalogue has no tags. `onLeft` is called once they have chosen or declined. */
export async function interestsForm(userId, before, onLeft) {
  const { items } = await call(encoded`/v1/tags?k=${TAGS_OFFERED}&user_id=${userId}`);
  const tags = [...new Set([...before, ...items.map((item) => item.tag)])];
  if (!tags.length) return null;
  const chosen = new Set(before);
  function toggle({ currentTarget: button }, tag) {
    if (!chosen.delete(tag)) chosen.add(tag);
    button.ariaPressed = chosen.has(tag);
  }
  function leave() {
    localStorage.setItem(skipKey(userId), "yes");
    onLeft();
  }
  const save = () => call(encoded`/v1/users/${userId}`, { interests: [...chosen] }, "PATCH").then(leave);
  const choice = (tag) =>
    h("button", { "aria-pressed": String(chosen.has(tag)), onclick: (event) => toggle(event, tag) }, tag);
  return panel(
    "What do you like to watch?",
    "Choose a few. They shape your first page, and fade as you watch.",
    h("p", { class: "actions interests" }, tags.map(choice)),
    h(
      "p",
      { class: "actions" },
      h("button", { class: "primary", onclick: () => act(save) }, "Done"),
      h("button", { onclick: leave }, "Not now"),
    ),
  );
}

export function interestsPage(signal) {
  document.title = "Interests · nextreel";
  const [userId, page] = [viewer(), h("div", {}, nothing("Loading…"))];
  once(signal, async () => {
    const before = (await profileOf(userId))?.interests ?? [];
    const form = await interestsForm(userId, before, () => (location.hash = "#/"));
    fill(page, form ?? nothing("No video has a tag yet."));
  });
  return page;
}
