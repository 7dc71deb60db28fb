// The <video> element: it plays a file or an HLS stream, and picks up where it was after a failure.

import { withCards } from "../api.js";
import { picture } from "../cards.js";
import { fill, h } from "../dom.js";

const RETRY_S = [0.5, 1, 2, 4];
const CANNOT_PLAY = "The file cannot be read, or this browser lacks its codec.";

const isStream = (file) => file.split("?")[0].endsWith(".m3u8");

/** A video's picture with words over it, where nothing can play. */
export function slate(video, ...words) {
  const { image, show } = picture();
  show(video);
  return h("div", { class: "screen" }, image, h("div", { class: "overlay" }, words));
}

/** Gives `player` the video's stream or file. A stream loads from `startAt`. The result lets go of it. */
async function attach(player, { file }, startAt, onFailure) {
  const Hls = isStream(file) && (await import("../vendor/hls-1.7.5.min.js")).default;
  if (!Hls || !Hls.isSupported()) {
    player.src = file; // an iPhone plays HLS by itself
    return () => (player.removeAttribute("src"), player.load());
  }
  // The page's policy allows no worker. An infinite duration keeps a live window from being reported as a length.
  const hls = new Hls({ enableWorker: false, liveDurationInfinity: true, startPosition: startAt || -1 });
  hls.on(Hls.Events.ERROR, (_, { fatal }) => fatal && onFailure());
  hls.loadSource(file);
  hls.attachMedia(player);
  return () => hls.destroy();
}

/** A browser that will not start with sound may still start without. */
const start = (player) =>
  player.play().catch((error) => {
    if (error.name !== "NotAllowedError") return;
    player.muted = true;
    player.play().catch(() => {});
  });

function pauseOnSpace(signal, player) {
  function pressed(event) {
    const taken = event.target.closest("button, input, select, textarea, summary, dialog, video");
    if (event.key !== " " || taken || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (event.repeat) return;
    if (player.paused) start(player);
    else player.pause();
  }
  addEventListener("keydown", pressed, { signal });
}

/** `overlay` is for words over the picture. Call `release` before the element is dropped. */
export function screen(signal, video, resumeAt, autoplay) {
  const player = h("video", { controls: true, playsinline: true, poster: video.poster ?? video.previews[0] });
  const overlay = h("div", { class: "overlay" });
  let [position, playing, failures] = [resumeAt, autoplay, 0];
  let detach = null; // null between a failure and the next try
  const startAt = () => (video.live === "live" ? 0 : position);

  async function load(card) {
    if (signal.aborted) return;
    const attached = await attach(player, card, startAt(), failed);
    if (signal.aborted) attached();
    else detach = attached;
  }

  function release() {
    const attached = detach;
    detach = null;
    attached?.();
  }

  // With a new card, since the signature in the old one's URL may have run out.
  async function retry() {
    fill(overlay);
    try {
      const [{ video: card }] = await withCards([{ video_id: video.video_id }]);
      await load(card);
    } catch {
      tryLater();
    }
  }

  function tryLater() {
    if (signal.aborted) return;
    if (failures < RETRY_S.length) return void setTimeout(retry, RETRY_S[failures++] * 1000);
    const again = h("button", { onclick: () => ((failures = 0), retry()) }, "Try again");
    fill(overlay, h("p", { role: "alert" }, CANNOT_PLAY), again);
  }

  function failed() {
    if (!detach) return;
    release();
    tryLater();
  }

  const loaded = () => detach && !player.error && player.readyState > player.HAVE_NOTHING;
  player.addEventListener("error", failed);
  player.addEventListener("loadedmetadata", () => {
    if (startAt()) player.currentTime = startAt();
    if (playing) start(player);
  });
  player.addEventListener("loadeddata", () => {
    if (!player.videoWidth && !isStream(video.file))
      fill(overlay, h("p", {}, "This browser lacks the picture’s codec."));
  });
  for (const name of ["play", "pause"])
    player.addEventListener(name, () => loaded() && (playing = !player.paused));
  let failedAt = position;
  player.addEventListener("timeupdate", () => {
    if (!loaded() || player.seeking) return;
    position = player.currentTime;
    // Only getting past the place counts as recovery, or a damaged spot would be tried for ever.
    if (!failures) failedAt = position;
    else if (Math.abs(position - failedAt) > 5) failures = 0;
  });
  pauseOnSpace(signal, player);
  load(video).catch(tryLater);
  return { element: h("div", { class: "screen" }, player, overlay), player, overlay, release };
}
