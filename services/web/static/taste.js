// A viewer's tag profile, as bars that move while they watch.

import { h, liveList, meter, nothing, panel } from "./dom.js";
import { counted, figure, languageName } from "./words.js";

function bar([tag]) {
  const [filled, value] = [meter(0), h("span", { class: "value" })];
  const element = h("li", {}, h("span", { class: "tag" }, tag), filled, value);
  function update([, weight, scale]) {
    filled.style.setProperty("--share", Math.abs(weight) / scale);
    element.classList.toggle("against", weight < 0);
    value.textContent = Math.abs(weight) < 0.01 ? figure(Number(weight.toPrecision(1))) : weight.toFixed(2);
  }
  return { element, update };
}

export function tastePanel(most) {
  const [list, summary] = [h("ol", { class: "taste" }), h("p", { class: "note" })];
  const blank = nothing("No tags yet. Play something, and they appear here.");
  blank.hidden = true;
  const showBars = liveList(list, ([tag]) => tag, bar);
  const element = panel("Tag profile", null, summary, list, blank);
  element.classList.add("live");
  function update(profile) {
    const weights = Object.entries(profile?.tags ?? {}).filter(([, weight]) => weight);
    weights.sort((one, other) => Math.abs(other[1]) - Math.abs(one[1]));
    const shown = weights.slice(0, most).sort((one, other) => other[1] - one[1]);
    showBars(shown.map((pair) => [...pair, Math.abs(weights[0][1])]));
    blank.hidden = shown.length > 0;
    const facts = [
      `Learned from ${counted(profile?.history.length ?? 0, "video")}`,
      languageName(profile?.language),
    ];
    summary.textContent = profile ? facts.filter(Boolean).join(" · ") : "";
  }
  return { element, update };
}
