// A viewer's history, a page at a time, as the Watch app and the console show it.

import { call, poll, unlessMissing, withCards } from "./api.js";
import { h, meter, nothing, whenChanged } from "./dom.js";
import { clock, encoded, percent, whole } from "./words.js";

const PAGE_LENGTH = 50;

/** How much was watched: a share where the length is known, or else the time. */
export function amountWatched(play) {
  if (play.watched != null) return percent(play.watched);
  return play.watched_s ? clock(play.watched_s) : "";
}

export const watchedMeter = (play) =>
  h(
    "span",
    { class: "measured" },
    play.watched == null ? h("span") : meter(play.watched),
    amountWatched(play),
  );

/** `draw` gets the plays of the page that `query` names. One has no `video` if that is gone. */
export function pagedPlays(signal, userId, query, draw) {
  const [cursor, skipped] = [query.get("cursor"), Number(query.get("skipped")) || 0];
  const address = location.hash.split("?")[0];
  const element = h("div", { class: "parts" }, nothing("Loading…"));
  const show = whenChanged(element, ({ plays, total, older }) => {
    const end = skipped + plays.length;
    const link = (label, to) => h("a", { class: "button", href: address + to }, label);
    return [
      draw(plays),
      (cursor || older) &&
        h(
          "p",
          { class: "actions paging" },
          plays.length &&
            h("span", { class: "note" }, `${whole(skipped + 1)} to ${whole(end)} of ${whole(total)}`),
          cursor && link("Newest", ""),
          older && link("Older", encoded`?cursor=${older}&skipped=${end}`),
        ),
    ];
  });
  const refresh = poll(signal, 3, async () => {
    const path =
      encoded`/v1/users/${userId}/history?k=${PAGE_LENGTH}` + (cursor ? encoded`&cursor=${cursor}` : "");
    const { items = [], total, cursor: older } = (await unlessMissing(call(path))) ?? {};
    const known = await withCards(items.filter((play) => play.video_id != null));
    const videos = new Map(known.map((play) => [play.video_id, play.video]));
    show({ plays: items.map((play) => ({ ...play, video: videos.get(play.video_id) })), total, older });
  });
  return { element, refresh };
}
