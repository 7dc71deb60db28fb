// Moves all the rules to another system, as a file.

import { call } from "../../api.js";
import { fill, h } from "../../dom.js";
import { encoded } from "../../words.js";
import { button, field } from "./fields.js";

export function fileTransfer() {
  const outcome = h("div", { role: "status", class: "parts" });
  const failed = (error) => fill(outcome, h("p", { class: "fault" }, error.message));

  async function download() {
    const href = URL.createObjectURL(new Blob([JSON.stringify(await call("/v1/rules"), null, 2)]));
    h("a", { href, download: "rules.json" }).click();
    URL.revokeObjectURL(href);
  }

  async function offer(file) {
    const rules = await new Response(file).json().catch(() => {
      throw new Error(`${file.name} is not JSON. For a TOML file, run: nextreel rules import FILE`);
    });
    const { changed, warnings } = await call("/v1/rules?dry_run=true", rules);
    const publish = () =>
      call(encoded`/v1/rules?note=${`From ${file.name}`}`, rules).then(
        (done) => fill(outcome, h("p", { class: "done" }, `Published ${done.changed.join(", ")}.`)),
        failed,
      );
    fill(
      outcome,
      h(
        "p",
        {},
        changed.length ? `This would change ${changed.join(", ")}.` : "These rules are in force already.",
      ),
      warnings.map((warning) => h("p", { class: "note" }, warning)),
      changed.length &&
        h("div", { class: "actions" }, button("Publish the file", publish, { class: "primary" })),
    );
  }

  const input = h("input", { type: "file", accept: ".json" });
  input.addEventListener("change", () =>
    offer(input.files[0])
      .catch(failed)
      .finally(() => (input.value = "")),
  );
  const saving = button("Download all rules", () => download().catch(failed));
  return [h("div", { class: "actions" }, saving, field("Load a rules file", input)), outcome];
}
