// The status line and the problems, which stand above every page of the console.

import { call, poll } from "../api.js";
import { h, tile, whenChanged } from "../dom.js";
import { figure, percent, whole } from "../words.js";

const RATE_READINGS = 6;

function rankerTile({ learner, ranker }) {
  const serving = (ranker.learned ? "learned ranker" : "fixed blend") + (ranker.frozen ? ", frozen" : "");
  if (!learner) return tile("Hit rate", "–", "the learner does not report", "bad");
  if (learner.hit_rate == null) return tile("Hit rate", "–", `${serving}; too few plays yet`);
  return tile(
    "Hit rate in the top ten",
    percent(learner.hit_rate),
    `against ${percent(learner.trending_hit_rate)} for trending · ${serving}`,
  );
}

function tiles({ status, rate }) {
  if (!status)
    return ["Events a second", "Lag", "Hit rate", "Videos", "Dead letters"].map((label) =>
      tile(label, "–", "no answer yet"),
    );
  const { analyses: pending, learner: unlearned } = status.lag_by_stage;
  return [
    tile(
      "Events a second",
      rate == null ? "–" : figure(Math.round(rate * 10) / 10),
      "into Kafka, over ten seconds",
    ),
    tile(
      "Lag",
      whole(status.lag - pending - unlearned),
      `events not yet in the lists${unlearned ? `; the learner has ${whole(unlearned)} to train on` : ""}`,
    ),
    rankerTile(status),
    tile(
      "Videos",
      whole(status.videos),
      status.in_progress?.join(" ") ||
        (pending ? `${whole(pending)} still to analyse` : "none waits for analysis"),
    ),
    tile("Dead letters", whole(status.rejected), "records refused in all", status.rejected ? "warn" : ""),
  ];
}

let readings = []; // kept from one console page to the next

export function statusLine(signal) {
  const line = h("dl", { class: "status", "aria-label": "Status" });
  const show = whenChanged(line, tiles);
  show({});
  poll(signal, 2, async () => {
    try {
      const [status, now] = await Promise.all([call("/v1/status?passive=true"), call("/v1/traffic")]);
      readings = [...readings.filter((reading) => now.time - reading.time < 15), now].slice(-RATE_READINGS);
      const seconds = now.time - readings[0].time;
      show({
        status,
        rate: seconds > 1 ? Math.max(now.playback_records - readings[0].playback_records, 0) / seconds : null,
      });
    } catch (error) {
      show({}); // old figures would pass for present ones
      throw error;
    }
  });
  return line;
}

export function problems(signal) {
  const list = h("ul", { class: "problems", "aria-label": "Problems" });
  const show = whenChanged(list, (texts) => texts.map((text) => h("li", {}, text)));
  poll(signal, 3, () => call("/v1/problems").then(show));
  return list;
}
