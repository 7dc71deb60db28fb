// Scenarios: the list of them, and the editor of one.

import { h, panel } from "../dom.js";
import { counted } from "../words.js";
import { fileTransfer } from "./rules/files.js";
import { listing } from "./rules/listing.js";
import { preview } from "./rules/preview.js";
import { editor } from "./rules/publishing.js";
import { scenarioForm } from "./rules/scenario.js";

function describe(rules) {
  const counts = ["row", "pin", "boost", "cap"].map((noun) => [rules[`${noun}s`]?.length, noun]);
  const parts = counts.filter(([count]) => count).map((pair) => counted(...pair));
  return [...parts, ...(rules.filter ? ["a filter"] : [])].join(", ") || "–";
}

export const page = (signal, name) =>
  name
    ? editor(signal, "scenarios", name, { form: scenarioForm, beside: (draft) => preview(name, draft) })
    : h(
        "div",
        { class: "parts rules" },
        panel(
          "Scenarios",
          "A scenario is a home page, with pins, boosts and filters. Apps that name none get “default”.",
          listing(signal, "scenarios", describe, "default"),
        ),
        panel("Rules as a file", "Download them from staging, and load them in production.", fileTransfer()),
      );
