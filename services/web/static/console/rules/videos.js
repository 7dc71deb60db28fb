// Choosing videos by their titles, and showing the chosen ones.

import { call, MOST_CARDS } from "../../api.js";
import { picture } from "../../cards.js";
import { fill, h } from "../../dom.js";
import { encoded, titleOf } from "../../words.js";
import { button, field } from "./fields.js";

const TYPING_MS = 200;

function pictured(video, note) {
  const { image, show } = picture();
  show(video);
  const words = h("span", {}, titleOf(video), h("span", { class: "note" }, " ", note ?? video.video_id));
  return h("span", { class: "pictured" }, image, words);
}

let asked = []; // the labels of one turn share a call

async function describeAsked() {
  const labels = asked.splice(0, MOST_CARDS);
  if (asked.length) describeAsked();
  const answer = await call("/v1/cards", { video_ids: labels.map(([id]) => id) }).catch(() => null);
  for (const [video_id, element] of answer ? labels : []) {
    const video = answer.items.find((each) => each.video_id === video_id);
    fill(
      element,
      video ? pictured(video) : pictured({ video_id, previews: [] }, "a show, or not uploaded yet"),
    );
  }
}

export function videoLabel(videoId) {
  const element = h("span", {}, `${videoId}`);
  if (asked.push([`${videoId}`, element]) === 1) queueMicrotask(describeAsked);
  return element;
}

/** A search box. `choose` gets the id of the video that is picked, which need not be uploaded yet. */
export function videoSearch(label, choose) {
  const input = h("input", {
    type: "search",
    placeholder: "Title or id",
    maxlength: 512,
    autocomplete: "off",
  });
  const found = h("div", { class: "found" });
  const option = (content, videoId) =>
    button(content, () => {
      input.value = "";
      fill(found);
      input.focus();
      choose(videoId);
    });

  async function search() {
    const typed = input.value.trim();
    if (!typed) return fill(found);
    const { items = [], message } = await call(encoded`/v1/videos?k=6&search=${typed}`).catch(
      (error) => error,
    );
    if (typed !== input.value.trim()) return;
    const shows = new Map(
      items.filter((each) => each.series_id).map((each) => [each.series_id, each.series_title]),
    );
    fill(
      found,
      message && h("p", { class: "fault" }, message),
      [...shows].map(([id, title]) => option(`The whole show: ${title ?? id}`, id)),
      items.map((video) => option(pictured(video), video.video_id)),
      !items.some((video) => video.video_id === typed) && option(`Use “${typed}” as an id`, typed),
    );
  }

  let timer;
  input.addEventListener("input", (event) => {
    event.stopPropagation(); // the draft has not changed
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_MS);
  });
  return h("div", {}, field(label, input), found);
}
