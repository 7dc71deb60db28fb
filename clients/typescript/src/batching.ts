// Sends playback events in batches, and tries again until the API has them.

import type { Client, Schemas } from "./client.js";

type Playback = Schemas["Playback"];

export interface BatcherOptions {
  batchSize?: number;
  intervalMs?: number;
  maxWaiting?: number;
  /** Is told of each event that the API will never take, or that found no room, and why. */
  onRefused?: (event: Playback, reason: string) => void;
}

const BATCH_BYTES = 60_000; // browsers let a request of up to 64 KiB outlive its page
const [FIRST_WAIT_MS, LONGEST_WAIT_MS, REQUEST_MS] = [100, 30_000, 30_000];
const ABOUT_THE_EVENTS = [400, 403, 413]; // any other refusal may pass, or end when someone mends the setup

const encoder = new TextEncoder();

/** In a browser, it also sends what waits when the page is hidden. Elsewhere, `close` it before you exit. */
export class EventBatcher {
  readonly #client: Client;
  readonly #options: Required<BatcherOptions>;
  readonly #waiting: string[] = []; // as JSON, so that the caller may change or reuse an event
  readonly #closing = new AbortController();
  #sending?: Promise<void>;
  #timer?: ReturnType<typeof setTimeout>;
  #lastTime = 0;
  #trouble = "";

  constructor(client: Client, options: BatcherOptions = {}) {
    const onRefused = (_: Playback, reason: string) => console.warn(`nextreel refused an event: ${reason}`);
    this.#client = client;
    this.#options = { batchSize: 200, intervalMs: 1000, maxWaiting: 100_000, onRefused, ...options };
    globalThis.document?.addEventListener("visibilitychange", () => this.#send(), {
      signal: this.#closing.signal,
    });
  }

  add(event: Playback): void {
    if (this.#closing.signal.aborted) throw new Error("The batcher is closed.");
    if (this.#waiting.length >= this.#options.maxWaiting) {
      return this.#refuse(event, `Too many events wait. ${this.#trouble}`);
    }
    // With its own time, an event that arrives twice counts once, and keeps its place in order.
    this.#lastTime = Math.max(Date.now() / 1000, this.#lastTime + 1e-6);
    this.#waiting.push(JSON.stringify({ ...event, timestamp: event.timestamp ?? this.#lastTime }));
    if (this.#waiting.length >= this.#options.batchSize || globalThis.document?.hidden) this.#send();
    else this.#timer ??= setTimeout(() => this.#send(), this.#options.intervalMs);
  }

  /** Resolves once the API has answered for every event, and rejects if that takes too long. */
  flush(timeoutMs = 60_000): Promise<void> {
    return new Promise((resolve, reject) => {
      const late = () => new Error(`${this.#waiting.length} events are not sent yet. ${this.#trouble}`);
      const timer = setTimeout(() => reject(late()), timeoutMs);
      this.#send().then(() => {
        clearTimeout(timer);
        if (this.#waiting.length) reject(late());
        else resolve();
      });
    });
  }

  close(timeoutMs = 60_000): Promise<void> {
    return this.flush(timeoutMs).finally(() => this.#closing.abort());
  }

  #send(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return (this.#sending ??= Promise.resolve().then(async () => {
      while (this.#waiting.length && !this.#closing.signal.aborted) {
        const batch = this.#nextBatch();
        if (await this.#deliver(batch)) this.#waiting.splice(0, batch.length);
      }
      this.#sending = undefined;
    }));
  }

  #nextBatch(): Playback[] {
    const batch: Playback[] = [];
    let bytes = 0;
    for (const event of this.#waiting.slice(0, this.#options.batchSize)) {
      bytes += encoder.encode(event).length + 1;
      if (batch.length && bytes > BATCH_BYTES) break;
      batch.push(JSON.parse(event));
    }
    return batch;
  }

  /** False if the batcher was closed first. */
  async #deliver(events: Playback[]): Promise<boolean> {
    for (let waitMs = FIRST_WAIT_MS; !this.#closing.signal.aborted; waitMs *= 2) {
      let retryAfterMs = 0;
      try {
        const { data, error, response } = await this.#client.POST("/v1/events", {
          body: events,
          // Only at first, since a browser fails such a request when others have used up its allowance.
          keepalive: waitMs === FIRST_WAIT_MS,
          signal: AbortSignal.timeout(REQUEST_MS),
        });
        const detail = error?.detail ?? response.statusText;
        if (data || ABOUT_THE_EVENTS.includes(response.status)) {
          const [rejected, half] = [(data ?? error)?.rejected, events.length >> 1];
          if (!rejected && half) {
            // One event may be the cause.
            return (await this.#deliver(events.slice(0, half))) && this.#deliver(events.slice(half));
          }
          this.#trouble = "";
          for (const { index, reason } of rejected ?? [{ index: 0, reason: detail }]) {
            this.#refuse(events[index], reason);
          }
          return true;
        }
        this.#trouble = `The last try failed: ${response.status}: ${detail}`;
        retryAfterMs = 1000 * Number(response.headers.get("Retry-After")) || 0;
      } catch (error) {
        this.#trouble = `The last try failed: ${error}`;
      }
      console.warn(`Events wait for nextreel. ${this.#trouble}`);
      await this.#sleep(retryAfterMs + (Math.min(waitMs, LONGEST_WAIT_MS) * (1 + Math.random())) / 2);
    }
    return false;
  }

  #refuse(event: Playback, reason: string): void {
    try {
      this.#options.onRefused(event, reason);
    } catch (error) {
      console.error("`onRefused` failed.", error);
    }
  }

  #sleep(ms: number): Promise<void> {
    const { signal } = this.#closing;
    return new Promise((resolve) => {
      const timer = setTimeout(wake, signal.aborted ? 0 : ms);
      function wake() {
        clearTimeout(timer);
        signal.removeEventListener("abort", wake);
        resolve();
      }
      signal.addEventListener("abort", wake);
    });
  }
}
