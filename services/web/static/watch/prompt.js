// What is offered over the picture when a video ends: the next episode, a trailer's film, or else the best guess.

import { watchLink } from "../cards.js";
import { fill, h, icon } from "../dom.js";
import { episodeOf, showTitleOf } from "../words.js";
import { reportingClicks } from "./offers.js";

const COUNTDOWN_S = 10;
const HEADINGS = { next_episode: "Next episode", trailer: "Watch it in full" };

/** `fetchNext` gives the item that follows, if any. */
export function promptAtEnd(signal, { player, overlay }, fetchNext) {
  let ticking;
  function dismiss() {
    clearInterval(ticking);
    overlay.querySelector(".prompt")?.remove();
  }

  function countDown(item, note) {
    let left = COUNTDOWN_S;
    const tick = () => {
      if (document.querySelector("dialog[open]")) return;
      if (left) note.textContent = `Starts in ${left--} s`;
      else location.hash = watchLink(item);
    };
    tick();
    ticking = setInterval(tick, 1000);
  }

  async function offer() {
    const item = await fetchNext().catch(() => null);
    if (!item || signal.aborted || !player.ended) return;
    dismiss();
    const heading = HEADINGS[item.kind] ?? "Play next";
    const play = h("a", { class: "button primary", href: watchLink(item) }, icon("play"), "Play now");
    const note = h("p", { class: "note" });
    fill(
      overlay,
      h(
        "section",
        { class: "prompt", "aria-label": heading },
        h("p", { class: "eyebrow" }, heading),
        h("h2", {}, episodeOf(item.video) || showTitleOf(item.video)),
        item.missing_episodes && h("p", { class: "fault" }, item.reason),
        note,
        h(
          "p",
          { class: "actions" },
          reportingClicks(play, () => item),
          h("button", { onclick: dismiss }, "Cancel"),
        ),
      ),
    );
    if (document.fullscreenElement) document.exitFullscreen();
    // It starts by itself only if nothing would be passed over.
    if (item.kind === "next_episode" && !item.missing_episodes) countDown(item, note);
  }

  player.addEventListener("ended", offer);
  for (const name of ["play", "seeking"]) player.addEventListener(name, dismiss);
  signal.addEventListener("abort", dismiss);
}
