// Takes a dropped or chosen file, and follows it until it is analysed and in the lists.

import { authorization, call, isEditor, poll, unlessMissing, withCards } from "../api.js";
import { cardList } from "../cards.js";
import { chips, fill, h, icon, meter, whenChanged } from "../dom.js";
import { openViewer, viewer } from "../viewer.js";
import { counted, encoded, titleOf, viewerName } from "../words.js";

const MAX_BYTES = 2 * 2 ** 30; // the server's limit; it would close the connection, and no reason would arrive
const RANKS_SEARCHED = 200;
const POLLS_BETWEEN_PROBLEMS = 3;

export function acceptFiles() {
  const input = h("input", { type: "file", accept: "video/*,.mkv", multiple: true, hidden: true });
  const curtain = document.getElementById("drop");
  const carriesFiles = (event) => !isEditor() && event.dataTransfer.types.includes("Files");
  document.body.append(input);
  document.getElementById("add-video").addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    [...input.files].forEach(upload);
    input.value = "";
  });
  addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    curtain.hidden = false;
  });
  addEventListener("dragleave", (event) => (curtain.hidden ||= !event.relatedTarget));
  addEventListener("drop", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    curtain.hidden = true;
    [...event.dataTransfer.files].forEach(upload);
  });
}

// Not `fetch`, which tells nothing of its progress.
function send(file, signal, onProgress) {
  return new Promise((resolve, reject) => {
    if (file.size > MAX_BYTES) throw new Error("The file is over the limit of 2 GiB.");
    const request = new XMLHttpRequest();
    request.open("POST", encoded`/v1/files?name=${file.name}`);
    request.responseType = "json";
    for (const header of Object.entries(authorization())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onerror = () => reject(new Error("The server does not answer."));
    request.onload = () => {
      if (request.status === 202) resolve(request.response);
      else reject(new Error(request.response?.detail ?? `The server answered ${request.status}.`));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(file);
  });
}

async function upload(file) {
  const closing = new AbortController();
  const progress = meter(0);
  const state = h("div", {}, h("p", { class: "note" }, "Sending…"), progress);
  const close = h(
    "button",
    { class: "close", "aria-label": "Close", onclick: () => (closing.abort(), toast.remove()) },
    icon("close"),
  );
  const toast = h("article", { class: "panel" }, close, h("h2", {}, file.name), state);
  const fail = (why) => fill(state, h("p", { class: "fault" }, why));
  document.getElementById("uploads").append(toast);
  let receipt;
  try {
    receipt = await send(file, closing.signal, (share) => progress.style.setProperty("--share", share));
  } catch (error) {
    return fail(error.message);
  }
  const { video_id: videoId, warning } = receipt;
  if (warning) {
    const words = `${warning} It is recommended all the same; MP4 with H.264 plays everywhere.`;
    state.before(h("p", { class: "fault" }, words));
  }
  const showWaiting = whenChanged(state, (faults) => [
    h("p", { class: "note" }, "Finding its shots and tags… The first analysis waits for the picture model."),
    h("span", { class: "meter busy" }),
    faults.length && h("p", { class: "note" }, "The file is kept, and is analysed once the server can."),
    faults.map((fault) => h("p", { class: "fault" }, fault)),
  ]);
  showWaiting([]);
  let polls = 0;
  poll(closing.signal, 1, async () => {
    const video = await unlessMissing(call(encoded`/v1/videos/${videoId}`));
    if (!video || video.analysis.state === "pending") {
      if (++polls % POLLS_BETWEEN_PROBLEMS) return;
      // The server removes a damaged file with its video. Only the dead letter then says why.
      const letter =
        !video && (await call("/v1/dead-letters?k=100")).items.find(({ key }) => key === videoId);
      if (letter) return (fail(letter.reason.replace("The file at `uri`", "It")), "done");
      showWaiting(await call("/v1/problems"));
    } else if (video.analysis.will_retry) {
      showWaiting([`It cannot be analysed yet: ${video.analysis.error}.`]);
    } else if (video.analysis.error) {
      fail(`It cannot be analysed: ${video.analysis.error}.`);
      return "done";
    } else {
      fill(state, await findings(video));
      return "done";
    }
  });
}

async function findings(video) {
  if (!viewer()) await openViewer();
  const [alike, list] = await Promise.all([
    call(encoded`/v1/videos/${video.video_id}/similar?k=2`),
    call(encoded`/v1/users/${viewer()}/recommendations?k=${RANKS_SEARCHED}`),
  ]);
  const rank = list.items.findIndex((item) => item.video_id === video.video_id);
  const neighbours = await withCards(alike.items);
  const card = cardList("stack");
  const name = viewerName(viewer());
  const reason =
    rank < 0
      ? `In the catalogue, but not on the list for ${name}`
      : `No. ${rank + 1} for ${name}: ${list.items[rank].reason}`;
  card.update(await withCards([{ video_id: video.video_id, reason }]));
  return [
    h("p", { class: "note" }, `Analysed: ${counted(video.analysis.shots, "shot")}`),
    card.element,
    chips(video.visual_tags, "automatic"),
    neighbours.length &&
      h("p", { class: "note" }, `Nearest: ${neighbours.map((item) => titleOf(item.video)).join(", ")}`),
  ];
}
