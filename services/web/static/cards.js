// A video's picture, whose preview frames play on hover and on focus, and the cards made with it.

import { h, liveList, meter } from "./dom.js";
import { clock, day, encoded, episodeOf, hueOf, showTitleOf, stateOf } from "./words.js";

const FRAME_MS = 450;

export const watchLink = (item) =>
  encoded`#/watch/${item.video_id}` + (item.list ? encoded`?list=${item.list}` : "");

function placeholder(videoId) {
  const hue = hueOf(videoId);
  return `data:image/svg+xml,${encodeURIComponent(
    `<svg xmlns="http://www.w3.org/2000/svg" width="640" height="360"><linearGradient id="g" x2="1" y2="1">
    <stop stop-color="hsl(${hue} 45% 32%)"/><stop offset="1" stop-color="hsl(${hue + 50} 50% 14%)"/></linearGradient>
    <rect width="640" height="360" fill="url(#g)"/><path d="M295 145v70l62-35z" fill="#fff" opacity=".3"/></svg>`,
  )}`;
}

/** An <img>, and the way to tell it which video it shows. One that fails to load is tried again then. */
export function picture() {
  const image = h("img", { alt: "", width: 640, height: 360, draggable: "false" });
  let fallback;
  image.addEventListener("error", () => image.setAttribute("src", fallback));
  function show(video) {
    fallback = placeholder(video.video_id);
    const source = video.poster ?? video.previews[video.previews.length >> 1] ?? fallback;
    if (image.getAttribute("src") !== source) image.setAttribute("src", source);
  }
  return { image, show };
}

/** A small picture beside the title, for a row of a table. */
export function pictured(video) {
  const { image, show } = picture();
  show(video);
  const under = [stateOf(video), episodeOf(video)].filter(Boolean).join(" · ");
  const words = h("span", {}, showTitleOf(video), under && h("span", { class: "note" }, under));
  return h("span", { class: `pictured ${video.unavailable ? "unavailable" : ""}` }, image, words);
}

/** `link` is the element whose hover and focus play the frames. */
function thumbnail(link) {
  const { image, show } = picture();
  const [length, state, progress] = [h("span", { class: "length" }), h("span", { class: "state" }), meter(0)];
  const element = h("span", { class: "thumbnail" }, image, length, state, progress);
  let previews = [];
  let frames = [];
  let timer;
  function stop() {
    clearInterval(timer);
    for (const frame of frames) frame.remove();
  }
  function play() {
    stop();
    frames = previews.map((src) => h("img", { class: "frame", src, alt: "" }));
    let at = 0;
    timer = setInterval(() => {
      if (!element.isConnected || !frames.length) return stop();
      const frame = frames[at++ % frames.length];
      if (frame.naturalWidth) length.before(frame);
    }, FRAME_MS);
  }
  for (const name of ["pointerenter", "focus"]) link.addEventListener(name, play);
  for (const name of ["pointerleave", "blur"]) link.addEventListener(name, stop);
  function update({ video, position_s }) {
    previews = video.previews;
    show(video);
    const startsAt = video.live === "upcoming" && video.starts_at;
    length.textContent = startsAt ? day(startsAt) : video.duration_s ? clock(video.duration_s) : "";
    state.textContent = stateOf(video);
    state.classList.toggle("on-air", video.live === "live");
    element.classList.toggle("unavailable", Boolean(video.unavailable));
    progress.hidden = !(position_s && video.duration_s);
    progress.style.setProperty("--share", position_s / video.duration_s || 0);
  }
  return { element, update };
}

function card(linkOf, makeButton) {
  const link = h("a", { class: "card" });
  const [image, button] = [thumbnail(link), makeButton?.(link)];
  const [title, episode, reason] = ["title", "episode", "reason"].map((name) => h("span", { class: name }));
  link.append(image.element, h("span", { class: "words" }, title, episode, reason));
  function update(item) {
    link.href = linkOf(item);
    image.update(item);
    button?.update(item);
    title.textContent = showTitleOf(item.video);
    episode.textContent = episodeOf(item.video);
    reason.textContent = item.reason;
  }
  return { element: h("li", { onfocusin: reveal }, link, button?.element), update };
}

/** Browsers leave a focused card where it is if any sliver of it shows. */
function reveal({ target, currentTarget }) {
  if (target.matches(":focus-visible")) currentTarget.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/**
 * A list of cards, and the way to fill it with items. `layout` is "shelf", "stack" or "wall".
 * `makeButton` gets a card's link, and gives the `{element, update}` of a button to stand beside it.
 */
export function cardList(layout, linkOf = watchLink, makeButton = null) {
  const element = h("ul", { class: `cards ${layout}` });
  return {
    element,
    update: liveList(
      element,
      (item) => item.video_id,
      () => card(linkOf, makeButton),
    ),
  };
}
