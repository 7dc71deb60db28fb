// What a viewer says of a video: a click, an opinion, My list, "not interested", and taking those back.

import { call, profileOf } from "../api.js";
import { fill, h, modal } from "../dom.js";
import { viewer } from "../viewer.js";
import { encoded, showTitleOf, titleOf } from "../words.js";

const NOTICE_MS = 8000;
const APPLIED_MS = 250; // about how long an event takes to reach the lists

const notice = document.getElementById("notice");
let fading;

/** An event of the present viewer, as a function that sends it. */
export function event(type, videoId, fields) {
  const record = { user_id: viewer(), video_id: videoId, type, ...fields };
  return () => call("/v1/events", record);
}

/** Runs `send`, and says `done` or why it failed. `undo` takes it back. */
export async function act(send, done, undo) {
  try {
    await send();
  } catch (error) {
    return announce(`That was not saved. ${error.message}`);
  }
  announce(done, undo);
  setTimeout(() => dispatchEvent(new Event("vieweracted")), APPLIED_MS);
}

export const afterActions = (signal, refresh) => addEventListener("vieweracted", refresh, { signal });

function announce(text, undo) {
  clearTimeout(fading);
  fill(notice, text && h("span", {}, text), undo && h("button", { onclick: () => act(undo) }, "Undo"));
  fading = setTimeout(() => fill(notice), NOTICE_MS);
}

/** A lost click is not worth a message. */
export function reportClick(item) {
  if (item.list) event("click", item.video_id, { recommendation_id: item.list })().catch(() => {});
}

/** The id under which it is in My list, if it is. */
export const savedAs = (video, profile) =>
  [video.trailer_of, video.series_id, video.video_id].find((id) => profile?.saved?.includes(id));

/** An episode saves its show, and a trailer its film. */
export function toggleSaved(video, saved) {
  const id = saved ?? video.trailer_of ?? video.series_id ?? video.video_id;
  const [save, unsave] = [event("save", id), event("unsave", id)];
  return saved ? act(unsave, "Removed from My list.", save) : act(save, "Added to My list.", unsave);
}

function refusals(video) {
  const refuse = (label, scope, done) => [
    label,
    () =>
      act(
        event("not_interested", video.video_id, { scope }),
        done,
        event("unrate", video.video_id, { scope }),
      ),
  ];
  return [
    refuse("Not interested in this video", "video", `“${titleOf(video)}” will not be offered again.`),
    video.series_id &&
      refuse("Not interested in this show", "series", `“${showTitleOf(video)}” will not be offered again.`),
    video.owner_id &&
      refuse(
        "Not interested in this channel",
        "owner",
        `Nothing more from “${video.owner_id}” will be offered.`,
      ),
  ];
}

export async function openMenu({ video, kind }) {
  const userId = viewer();
  const saved = savedAs(video, await profileOf(userId).catch(() => null));
  const dismiss = () => call(encoded`/v1/users/${userId}/continue/${video.video_id}`, undefined, "DELETE");
  const choices = [
    [saved ? "Remove from My list" : "Add to My list", () => toggleSaved(video, saved)],
    ["continue", "next_episode"].includes(kind) && [
      "Remove from Continue watching",
      () => act(dismiss, "Removed from Continue watching."),
    ],
    ...refusals(video),
  ];
  const button = ([label, work], at) =>
    h("button", { autofocus: at === 0, onclick: () => (dialog.close(), work()) }, label);
  const dialog = modal(showTitleOf(video), choices.filter(Boolean).map(button));
  dialog.classList.add("menu");
}

// The next viewer must not be offered the last one's Undo.
addEventListener("viewerchange", () => fill(notice));
