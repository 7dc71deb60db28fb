// Editing one scenario or experiment: its draft, publishing it, and its earlier versions.

import { call, poll, unlessMissing } from "../../api.js";
import { addStyles, fill, h, nothing, panel, table, whenChanged } from "../../dom.js";
import { encoded, moment } from "../../words.js";
import { button, field, text } from "./fields.js";

addStyles(new URL("rules.css", import.meta.url));

export const versionName = (version) => (version ? `Version ${version}` : "From the settings");

/** The editors' newest version, unless that is a deletion; then the settings', if they have one. */
const inForce = (versions) => (versions[0]?.rules ? versions[0] : versions.find((each) => !each.version));

/**
 * `form(rules)` gives controls that change `rules` in place.
 * `beside(draft)` gives `{element, refresh}`, to go beside them.
 */
export function editor(signal, section, name, { form, beside }) {
  const [path, stored] = [encoded`/v1/${section}/${name}`, `draft/${section}/${name}`];
  const controls = h("form", {
    class: "parts",
    oninput: edited,
    onsubmit: (event) => event.preventDefault(),
  });
  const [state, outcome, history] = [h("span", { class: "badge" }), h("div", { role: "alert" }), h("div")];
  const [discard, remove] = [button("Discard draft", () => start()), button("Delete", removeIt)];
  const [remark, showHistory] = [{}, whenChanged(history, historyTable)];
  const side = beside(() => (controls.checkValidity() ? draft.rules : null));
  const noteInput = text(remark, "note", { maxlength: 500, placeholder: "Who, and why" });
  let versions = [];
  let draft; // its rules, the version that it builds on, and the rules as that had them

  const isEdited = () => JSON.stringify(draft.rules) !== draft.original;
  const versionInForce = () => inForce(versions)?.version ?? 0;

  function start(rules = inForce(versions)?.rules ?? {}, kept = null) {
    const original = JSON.stringify(inForce(versions)?.rules ?? {});
    draft = kept ?? { rules: structuredClone(rules), base: versionInForce(), original };
    fill(controls, form(draft.rules));
    fill(outcome);
    edited();
  }

  function edited() {
    // Kept for this tab, so that a look at another page loses no work.
    if (isEdited()) sessionStorage.setItem(stored, JSON.stringify(draft));
    else sessionStorage.removeItem(stored);
    const published = inForce(versions) ? versionName(draft.base) : "Not published";
    state.textContent = isEdited() ? "Draft, not published" : published;
    [discard.hidden, remove.hidden] = [!isEdited(), !versionInForce()];
    side.refresh();
  }

  function tell(kind, message, ...buttons) {
    fill(
      outcome,
      h("p", { class: kind }, message),
      buttons.length && h("div", { class: "actions" }, buttons),
    );
  }

  function conflict() {
    const note = versions[0]?.note ? ` Their note: “${versions[0].note}”.` : "";
    tell(
      "fault",
      `Someone else has published a change since you began.${note}`,
      button("Take theirs", () => start()),
      button("Publish mine over theirs", () => publish(versionInForce())),
    );
  }

  /** Whether the versions have changed. A replica that lags may answer with older ones, which are ignored. */
  async function load() {
    const found = (await unlessMissing(call(`${path}/versions`))) ?? [];
    const newer = (found[0]?.version ?? -1) > (versions[0]?.version ?? -1);
    if (newer) versions = found;
    showHistory(versions);
    return newer;
  }

  let busy = false;
  async function send(method, { to = "", body, query = {}, base = draft.base }) {
    if (busy) return;
    busy = true;
    try {
      const address = `${path}${to}?${new URLSearchParams({ ...query, ...remark })}`;
      const { version, warnings } = await call(address, body, method, { "If-Match": `"${base}"` });
      await load();
      // The next call may reach a replica that has yet to hear of it.
      for (let tries = 0; tries < 20 && versionInForce() !== version; tries++) {
        await new Promise((resolve) => setTimeout(resolve, 100)).then(load);
      }
      noteInput.value = "";
      delete remark.note;
      start();
      tell("done", [version ? `Version ${version} is published` : "Deleted", ...warnings, ""].join(". "));
    } catch (error) {
      if (error.status === 412) await load().then(conflict, conflict);
      else tell("fault", error.message);
    } finally {
      busy = false;
    }
  }

  function publish(base) {
    for (const control of controls.querySelectorAll("details :invalid"))
      control.closest("details").open = true;
    if (controls.reportValidity()) send("PUT", { body: draft.rules, base });
  }

  function removeIt() {
    if (confirm(`Delete “${name}”? Lists that name it will fail, unless the settings have it too.`))
      send("DELETE", {});
  }

  function historyTable(versions) {
    if (!versions.length) return nothing("Nothing has been published yet.");
    const mayLose = () => !isEdited() || confirm("Discard your draft?");
    const rollBack = (to) =>
      mayLose() && send("POST", { to: "/rollback", query: { to }, base: versionInForce() });
    const tools = ({ version, rules }) =>
      h(
        "div",
        { class: "actions" },
        button("Open as draft", () => mayLose() && start(rules)),
        button("Roll back to this", () => rollBack(version)),
      );
    const rows = versions.map((each) => [
      versionName(each.version),
      each.time ? moment(each.time) : "–",
      each.note,
      each === inForce(versions) ? "In force" : each.rules ? tools(each) : "Deleted",
    ]);
    return table("Versions", ["Version", "Published", "Note", "State"], rows);
  }

  const element = h("div", { class: "parts rules" }, nothing("Loading…"));
  poll(signal, 2, async () => {
    if (busy) return;
    const newer = await load();
    if (busy || (draft && !newer)) return;
    if (draft) return isEdited() ? conflict() : start();
    const publishing = h("div", { class: "actions" }, field("Note", noteInput), discard, remove);
    publishing.append(button("Publish", () => publish(), { class: "primary" }));
    fill(
      element,
      h(
        "div",
        { class: "panel publishing" },
        h("div", { class: "headline" }, h("h2", {}, name, " ", state), publishing),
        outcome,
      ),
      h("div", { class: "pair" }, controls, side.element),
      panel("Versions", "The last 50 are kept. Rolling back publishes an earlier one again.", history),
    );
    start(undefined, JSON.parse(sessionStorage.getItem(stored)));
    if (draft.base !== versionInForce()) conflict();
  });
  return element;
}
