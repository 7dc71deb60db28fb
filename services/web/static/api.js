// Calls to the API, the key, and the notice that a server is down.

import { h, nothing, whenChanged } from "./dom.js";
import { encoded } from "./words.js";

export const MOST_CARDS = 500; // in one call

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

// Kept for this tab only.
export const key = () => sessionStorage.getItem("key");
export const setKey = (text) => sessionStorage.setItem("key", text);
export const authorization = () => (key() ? { Authorization: `Bearer ${key()}` } : {});

export async function call(path, body, method = body ? "POST" : "GET", headers = {}) {
  const options = { method, headers: { ...authorization(), ...headers }, body: body && JSON.stringify(body) };
  const answer = await fetch(path, { ...options, signal: AbortSignal.timeout(60_000) }).catch(() => null);
  if (!answer) throw new Refusal(0, "The server does not answer.");
  const content = await answer.json().catch(() => null);
  if (answer.ok && (content || answer.status === 204)) return content;
  throw new Refusal(answer.status, content?.detail ?? `The server answered ${answer.status}.`);
}

let editing = false;

/** Whether the key is an editor's and no admin's, as `learnRights` last found. */
export const isEditor = () => editing;

/** Neither call needs Redis or Kafka. */
export async function learnRights() {
  const status = (path) => call(path).then(() => 200, (error) => error.status);
  editing = !!key() && (await status("/v1/users?k=0")) === 403 && (await status("/v1/experiments")) === 200;
}

export const unlessMissing = (answer) =>
  answer.catch((error) => {
    if (error.status !== 404) throw error;
    return null;
  });

export const profileOf = (userId) => unlessMissing(call(encoded`/v1/users/${userId}`));

/** The items, each with its card as `video`, less those whose video is gone. A list's details come first. */
export async function withCards(items) {
  const cards = new Map();
  for (let at = 0; at < items.length; at += MOST_CARDS) {
    const video_ids = items.slice(at, at + MOST_CARDS).map((item) => item.video_id);
    for (const card of (await call("/v1/cards", { video_ids })).items) cards.set(card.video_id, card);
  }
  return items
    .filter((item) => cards.has(item.video_id))
    .map((item) => ({ ...item, video: { ...cards.get(item.video_id), ...item.video } }));
}

const troubles = new Map();

function showTrouble(source, message) {
  if (message) troubles.set(source, message);
  else troubles.delete(source);
  const notice = document.getElementById("outage");
  const text = troubles.size ? `${[...troubles.values()][0]} Trying again…` : "";
  if (notice.textContent !== text) notice.textContent = text;
  notice.hidden = !text;
}

/** Runs `work` every so often until `signal` ends it, or it returns "done". The result runs it at once. */
export function poll(signal, seconds, work) {
  let wake = () => {};
  signal.addEventListener("abort", () => wake());
  (async () => {
    while (!signal.aborted) {
      const woken = new Promise((resolve) => (wake = resolve));
      try {
        if (!document.hidden && (await work()) === "done") break;
        showTrouble(work, null);
      } catch (error) {
        if (signal.aborted) break;
        if (!(error instanceof Refusal)) reportError(error);
        if ([401, 403].includes(error.status)) dispatchEvent(new CustomEvent("keyneeded", { detail: error }));
        else showTrouble(work, error.message);
      }
      const rest = troubles.has(work) || document.hidden ? Math.min(seconds, 2) : seconds;
      await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, rest * 1000))]);
    }
    showTrouble(work, null);
  })();
  return () => wake();
}

/** Runs `work` until it succeeds. */
export const once = (signal, work) => poll(signal, 1, async () => (await work(), "done"));

/** An element that shows `draw(answer)` for a GET of `path`, and follows it. */
export function live(signal, seconds, path, draw) {
  const element = h("div", {}, nothing("Loading…"));
  const show = whenChanged(element, ({ data, failure }) => (failure ? nothing(failure) : draw(data)));
  poll(signal, seconds, async () => {
    try {
      show({ data: await call(path) });
    } catch (error) {
      show({ failure: error.message });
      throw error;
    }
  });
  return element;
}

/** Lists go on while Redis is down, but they are then nobody's own, which the page should say. */
export function refuseDegraded(list) {
  if (list.degraded) throw new Refusal(503, "Redis does not answer, so these lists are not personal.");
}
