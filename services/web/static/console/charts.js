// Charts of results, as SVG: figures by day, and an experiment's intervals.

import { h, svg } from "../dom.js";

export const COLOURS = ["#ffb347", "#5cc8ff", "#ff7a9c", "#6fdc9b", "#b79cff", "#f2e36b"];
export const MOST_SERIES = COLOURS.length;
const MOST_DOTS = 45; // on a line; more would run together

const at = (share) => `${(100 * share).toFixed(2)}%`;
const dayName = (day) => new Date(day).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });

/** About four round numbers that cover the range. */
function ticks(low, high, least = 0) {
  const rough = Math.max((high - low) / 4, least) || 0.25;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return Array.from({ length: Math.max(last - first, 1) + 1 }, (_, number) => (first + number) * step);
}

/** `series` are `{name, values}`, with a value or null for each day. `least` is the smallest step of the axis. */
export function dayChart(label, days, series, written, least) {
  const levels = ticks(0, Math.max(0, ...series.flatMap(({ values }) => values)), least);
  // Places are percentages, so that the text keeps its size at any width.
  const x = (day) => at((day + 0.5) / days.length);
  const y = (value) => at(1 - value / levels.at(-1));
  const grid = levels.map((level) => [
    svg("line", { class: "grid", x1: 0, x2: "100%", y1: y(level), y2: y(level) }),
    svg("text", { x: -8, y: y(level), dy: 4, "text-anchor": "end" }, written(level)),
  ]);
  const every = Math.ceil(days.length / 4);
  const dates = days.map(
    (day, number) =>
      (days.length - 1 - number) % every === 0 &&
      svg("text", { x: x(number), y: "100%", dy: 18, "text-anchor": "middle" }, dayName(day)),
  );
  const lines = series.map(({ name, values }, number) => {
    const marks = values.map((value, day) => {
      if (value == null) return null;
      const before = values[day - 1];
      const plain = days.length > MOST_DOTS && (before ?? values[day + 1]) != null;
      const tip = svg("title", {}, `${name}, ${dayName(days[day])}: ${written(value)}`);
      return [
        before != null && svg("line", { x1: x(day - 1), y1: y(before), x2: x(day), y2: y(value) }),
        svg("circle", { class: plain && "plain", cx: x(day), cy: y(value), r: 3 }, tip),
      ];
    });
    return svg("g", { class: "series", vars: { "--colour": COLOURS[number] } }, marks);
  });
  return h("div", { class: "chart" }, svg("svg", { role: "img", "aria-label": label }, grid, dates, lines));
}

export const legend = (series) =>
  h(
    "ul",
    { class: "key" },
    series.map(({ name }, number) => h("li", { vars: { "--colour": COLOURS[number] } }, name)),
  );

/** A bar for each variant's interval, with a dot at its lift, against a line at no difference. */
export function intervalChart(variants, written) {
  // Past a doubling, an interval says only that little is known, and it would squeeze the others.
  const highest = Math.max(...variants.map(({ lift, interval }) => Math.min(interval[1], 1 + 2 * Math.max(lift, 0))));
  const levels = ticks(Math.min(0, ...variants.map(({ interval }) => interval[0])), Math.max(0, highest), 0.01);
  const x = (lift) => at(Math.min((lift - levels[0]) / (levels.at(-1) - levels[0]), 1));
  const grid = levels.map((level) => [
    svg("line", { class: level ? "grid" : "zero", x1: x(level), x2: x(level), y1: 0, y2: "100%" }),
    svg("text", { x: x(level), y: "100%", dy: 18, "text-anchor": "middle" }, written(level)),
  ]);
  const bars = variants.map(({ scenario, lift, interval: [low, high], significant }, number) => {
    const [y, mood] = [38 + 48 * number, !significant ? "open" : low > 0 ? "better" : "worse"];
    return svg(
      "g",
      { class: `interval ${mood}` },
      svg("text", { x: 6, y: y - 15 }, scenario),
      svg("line", { x1: x(low), x2: x(high), y1: y, y2: y }),
      lift != null && svg("circle", { cx: x(lift), cy: y, r: 6 }),
    );
  });
  const drawing = svg("svg", { role: "img", "aria-label": "Each variant's lift, with its interval" }, grid, bars);
  return h("div", { class: "chart intervals", vars: { "--height": `${12 + 48 * variants.length}px` } }, drawing);
}
