// A video's picture, whose preview frames play on hover and on focus, and the cards made with it.

import { h, liveList, meter } from "./dom.js";
import { clock, encoded, hueOf, titleOf } from "./words.js";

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

/** `link` is the element whose hover and focus play the frames. */
function thumbnail(link) {
  const { image, show } = picture();
  const [length, progress] = [h("span", { class: "length" }), meter(0)];
  const element = h("span", { class: "thumbnail" }, image, length, progress);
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
    length.textContent = video.duration_s ? clock(video.duration_s) : "";
    progress.hidden = !(position_s && video.duration_s);
    progress.style.setProperty("--share", position_s / video.duration_s || 0);
  }
  return { element, update };
}

function card(linkOf) {
  const link = h("a", { class: "card" });
  const [pictured, title, reason] = [
    thumbnail(link),
    h("span", { class: "title" }),
    h("span", { class: "reason" }),
  ];
  link.append(pictured.element, h("span", { class: "words" }, title, reason));
  function update(item) {
    link.href = linkOf(item);
    pictured.update(item);
    title.textContent = titleOf(item.video);
    reason.textContent = item.reason;
  }
  return { element: h("li", {}, link), update };
}

/** A list of cards, and the way to fill it with items. `layout` is "shelf", "stack" or "wall". */
export function cardList(layout, linkOf = watchLink) {
  const element = h("ul", { class: `cards ${layout}` });
  return {
    element,
    update: liveList(
      element,
      (item) => item.video_id,
      () => card(linkOf),
    ),
  };
}
