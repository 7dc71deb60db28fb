// The maps of tags and of cohorts, as SVG.

import { h, nothing, svg } from "../dom.js";
import { counted } from "../words.js";
import { COLOURS as SERIES_COLOURS } from "./charts.js";

const [WIDTH, HEIGHT, MARGIN] = [600, 380, 36];
const COLOURS = [...SERIES_COLOURS, "#4fd8d0", "#ff8f5e", "#a9c27a", "#e59be9"];
const [LETTER_WIDTH, LINE_HEIGHT] = [7, 14];

/** Stretches the points over the map. */
function placed(points) {
  const spread = (values, room) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return values.map(
      (value) => MARGIN + (room - 2 * MARGIN) * (high > low ? (value - low) / (high - low) : 0.5),
    );
  };
  const [across, down] = [
    spread(
      points.map((point) => point.x),
      WIDTH,
    ),
    spread(
      points.map((point) => point.y),
      HEIGHT,
    ),
  ];
  return points.map((point, at) => ({ ...point, x: across[at], y: down[at] }));
}

const chart = (label, ...marks) =>
  svg("svg", { class: "map", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label }, marks);

/** Each label goes on a free side of its dot. One with no free side is left to the dot's tooltip. */
function labels(points) {
  const taken = points.map(({ x, y, radius }) => [x - radius, y - radius, x + radius, y + radius]);
  const isFree = ([left, top, right, bottom]) =>
    left >= 0 &&
    right <= WIDTH &&
    taken.every((box) => right <= box[0] || left >= box[2] || bottom <= box[1] || top >= box[3]);
  return points.map(({ x, y, radius, tag }) => {
    const text = tag.length > 24 ? `${tag.slice(0, 23)}…` : tag;
    const [width, gap] = [text.length * LETTER_WIDTH, radius + 3];
    const corners = [
      [x + gap, y - LINE_HEIGHT / 2],
      [x - gap - width, y - LINE_HEIGHT / 2],
      ...[0.5, 0, 1].flatMap((side) => [
        [x - width * side, y - gap - LINE_HEIGHT],
        [x - width * side, y + gap],
      ]),
    ];
    const box = corners.map(([left, top]) => [left, top, left + width, top + LINE_HEIGHT]).find(isFree);
    if (!box) return null;
    taken.push(box);
    return svg("text", { x: box[0] + width / 2, y: box[3] - 3 }, text);
  });
}

export function tagMap({ tags }) {
  if (!tags.length) return nothing("The map appears once three tags are each on two analysed videos.");
  const points = placed(tags).map((point) => ({
    ...point,
    radius: 3 + 7 * Math.sqrt(point.videos / tags[0].videos),
  }));
  const dots = points.map(({ x, y, radius, tag, videos }) =>
    svg(
      "circle",
      { cx: x, cy: y, r: radius, fill: COLOURS[1] },
      svg("title", {}, `${tag}: ${counted(videos, "video")}`),
    ),
  );
  return chart(`Map of the tags ${tags.map(({ tag }) => tag).join(", ")}`, dots, labels(points));
}

export function cohortMap({ cohorts, viewers }) {
  if (!cohorts.length) return nothing("The map appears once there are enough viewers for two cohorts.");
  const colour = (cohort) => (cohort < 0 ? "#667085" : COLOURS[cohort % COLOURS.length]);
  const points = placed(viewers.map(([x, y, cohort]) => ({ x, y, cohort })));
  const dots = points.map(({ x, y, cohort }) =>
    svg("circle", { cx: x, cy: y, r: 3.5, fill: colour(cohort) }),
  );
  const median = (values) => values.sort((one, other) => one - other)[values.length >> 1];
  const numbers = cohorts.map((_, at) => {
    const own = points.filter((point) => point.cohort === at);
    const [x, y] = ["x", "y"].map((axis) => median(own.map((point) => point[axis])));
    // Beside its cohort, whose dots may be so close that it would hide them.
    return (
      own.length && svg("text", { class: "number", x: x + (x < WIDTH / 2 ? -24 : 24), y: y + 6 }, `${at + 1}`)
    );
  });
  const legend = cohorts.map(({ size, tags }, at) =>
    h(
      "li",
      {},
      h("b", { vars: { "--colour": colour(at) } }, `${at + 1}`),
      h(
        "span",
        {},
        tags.slice(0, 3).join(", ") || "no tags",
        h("span", { class: "note" }, ` · ${counted(size, "viewer")}`),
      ),
    ),
  );
  return [
    chart(`Map of ${counted(viewers.length, "viewer")} in ${cohorts.length} cohorts`, dots, numbers),
    h("ol", { class: "legend" }, legend),
  ];
}
