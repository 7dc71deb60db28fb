// What came of the lists: figures by day, row and variant, and an experiment's verdict.

import { call, live, once } from "../api.js";
import { addStyles, fill, h, nothing, panel, table, tile } from "../dom.js";
import { counted, figure, moment, whole } from "../words.js";
import { MOST_SERIES, dayChart, intervalChart, legend } from "./charts.js";

addStyles(new URL("results.css", import.meta.url));

const DAY_MS = 86_400_000;
const REFRESH_S = 10;
const STALE_S = 120;
const NO_UPPER_END = 1000;
const PERIODS = { 7: "7 days", 30: "30 days", 90: "90 days", 365: "A year" };
const DIMENSIONS = { scenario: "Variant", row: "Row", list: "Kind of list" };

const percent = (share, options) =>
  share?.toLocaleString("en", { style: "percent", maximumFractionDigits: 1, ...options }) ?? "–";
const signed = (share) => percent(share, { signDisplay: "exceptZero" });
const range = ([low, high]) => (high < NO_UPPER_END ? `${signed(low)} to ${signed(high)}` : `${signed(low)} or more`);
const short = (number) => number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const unitOf = (seconds) => (seconds >= 7200 ? [3600, "h"] : seconds >= 120 ? [60, "min"] : [1, "s"]);

function duration(seconds) {
  const [size, unit] = unitOf(seconds);
  return `${figure(seconds / size)} ${unit}`;
}

function verdict([baseline, ...others]) {
  if (!others.length) return `Only ${baseline.scenario} has a share of the viewers, so there is nothing to compare.`;
  const found = others.filter(({ significant }) => significant);
  if (!found.length) return `No variant is known to differ from ${baseline.scenario} so far.`;
  const sentence = ({ scenario, interval }) =>
    `Viewers watch ${interval[0] > 0 ? "more" : "less"} under ${scenario} than under ${baseline.scenario}.`;
  return found.map(sentence).join(" ");
}

function experimentReport({ variants, warnings, since }) {
  const rows = variants.map((variant, number) => [
    variant.scenario,
    percent(variant.share),
    whole(variant.viewers),
    whole(variant.lists),
    whole(variant.plays),
    duration(variant.watch_s_per_viewer),
    number ? signed(variant.lift) : "baseline",
    variant.interval ? range(variant.interval) : "–",
  ]);
  const heads = ["Variant", "Share", "Viewers", "Lists", "Plays", "Watch time a viewer", "Lift", "95% interval"];
  const compared = variants.filter(({ interval }) => interval);
  const outliers = variants.reduce((sum, variant) => sum + variant.outliers, 0);
  return h(
    "div",
    { class: "parts" },
    warnings.map((warning) => h("p", { class: "warning", role: "alert" }, warning)),
    h("p", { class: "verdict" }, since ? verdict(variants) : "No viewer has been served under these shares yet."),
    compared.length && intervalChart(compared, signed),
    table("Variants", heads, rows),
    h(
      "p",
      { class: "note" },
      since && `Since ${moment(since)}, whatever period is chosen above. `,
      outliers && `The lift counts only part of the time of ${counted(outliers, "viewer")} far above the rest.`,
    ),
  );
}

function totals({ total, as_of }) {
  const stale = !as_of || Date.now() / 1000 - as_of > STALE_S;
  const since = as_of ? `These figures are from ${moment(as_of)}.` : "There are no figures yet.";
  return [
    stale && h("p", { class: "warning" }, `${since} Check that the learner runs.`),
    h(
      "dl",
      { class: "status", role: "group", "aria-label": "Totals" },
      tile("Lists", whole(total.lists), "served"),
      tile("Click-through", percent(total.click_through), "of lists led to a click or a play"),
      tile("Plays", whole(total.plays), "came of a list"),
      tile("Completion", percent(total.completion), "of plays reached 90%"),
      tile("Watch time", duration(total.watch_s), "in those plays"),
    ),
  ];
}

function charts({ since, until, groups }, by) {
  if (!groups.length) return nothing("No list was served in this period.");
  const first = Date.parse(since);
  const days = Array.from({ length: (Date.parse(until) - first) / DAY_MS + 1 }, (_, number) =>
    new Date(first + number * DAY_MS).toISOString().slice(0, 10),
  );
  const served = (own) => own.reduce((sum, group) => sum + group.lists, 0);
  const all = [...Map.groupBy(groups, (group) => group[by])].sort((a, b) => served(b[1]) - served(a[1]));
  // In order of name, so that a line keeps its colour when another overtakes it.
  const shown = all.slice(0, MOST_SERIES).sort((a, b) => a[0].localeCompare(b[0]));
  const series = (read) =>
    shown.map(([name, own]) => {
      const values = new Map(own.map((group) => [group.day, read(group)]));
      return { name, values: days.map((day) => values.get(day) ?? null) };
    });
  const chart = (title, read, written, least) =>
    h("div", {}, h("h3", {}, title), dayChart(`${title} by day`, days, series(read), written, least));
  const [size, unit] = unitOf(groups.reduce((most, group) => Math.max(most, group.watch_s), 0));
  return h(
    "div",
    { class: "parts" },
    legend(series(() => 0)),
    h(
      "div",
      { class: "pair" },
      chart("Click-through", (group) => group.click_through, percent, 0.001),
      chart("Plays", (group) => group.plays, short, 1),
      chart("Completion", (group) => group.completion, percent, 0.001),
      chart("Watch time", (group) => group.watch_s / size, (amount) => `${short(amount)} ${unit}`),
    ),
    all.length > shown.length && h("p", { class: "note" }, `The ${shown.length} most served of ${all.length}.`),
  );
}

const breakdown = (label, nameOf) => (report) => {
  if (!report.groups.length) return nothing("No list was served in this period.");
  const rows = report.groups
    .toSorted((one, other) => other.watch_s - one.watch_s)
    .map((group) => [
      nameOf(group),
      whole(group.lists),
      percent(group.click_through),
      whole(group.plays),
      percent(group.completion),
      duration(group.watch_s),
    ]);
  return table(label, [label, "Served", "Click-through", "Plays", "Completion", "Watch time"], rows);
};

const rowName = ({ list, row }) => (list === row ? list : `${list} › ${row}`);

/** For the address #/console/results/EXPERIMENT?days=30&by=scenario. */
export function page(signal, experiment, query) {
  const chosen = (name, options, usual) => (Object.hasOwn(options, query.get(name)) ? query.get(name) : usual);
  const choices = { experiment, days: chosen("days", PERIODS, "30"), by: chosen("by", DIMENSIONS, "scenario") };

  const options = (labels, value) =>
    labels.map(([each, label]) => h("option", { value: each, selected: each === value }, label));
  function select(name, labels) {
    const onchange = ({ target }) => {
      const { experiment, ...rest } = { ...choices, [name]: target.value };
      location.hash = `#/console/results/${encodeURIComponent(experiment)}?${new URLSearchParams(rest)}`;
    };
    return h("select", { id: `results-${name}`, onchange }, options(labels, choices[name]));
  }
  const field = (label, control) => h("div", { class: "field" }, h("label", { for: control.id }, label), control);
  const named = (names) => [["", "All lists"], ...[...new Set(names)].filter(Boolean).map((name) => [name, name])];
  const experiments = select("experiment", named([experiment]));
  once(signal, async () => {
    const items = await call("/v1/experiments");
    fill(experiments, options(named([...items.map(({ name }) => name), experiment]), experiment));
  });

  const since = new Date(Date.now() - (choices.days - 1) * DAY_MS).toISOString().slice(0, 10);
  const report = (by, draw) => {
    const parameters = new URLSearchParams({ by, since, ...(experiment && { experiment }) });
    return live(signal, REFRESH_S, `/v1/analytics?${parameters}`, draw);
  };
  return h(
    "div",
    { class: "results parts" },
    h(
      "div",
      { class: "choices" },
      field("Experiment", experiments),
      field("Period", select("days", Object.entries(PERIODS))),
      field("A line for each", select("by", Object.entries(DIMENSIONS))),
    ),
    experiment &&
      panel(
        "Verdict",
        "Watch time for each viewer, against the first variant. It holds however often you look.",
        live(signal, REFRESH_S, `/v1/experiments/${encodeURIComponent(experiment)}/report`, experimentReport),
      ),
    report("", (answer) => h("div", { class: "parts" }, totals(answer))),
    panel(
      "By day",
      "A play counts on the day, in UTC, on which its list was served.",
      report(`day,${choices.by}`, (answer) => charts(answer, choices.by)),
    ),
    panel("By row", "Each row of the home page, and each other list.", report("list,row", breakdown("Row", rowName))),
    panel(
      "By variant",
      "Each scenario that lists were served under.",
      report("scenario", breakdown("Variant", (group) => group.scenario)),
    ),
  );
}
