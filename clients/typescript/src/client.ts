// The address, the key, and how ids and parameters are written.

import createFetchClient, { type Client as FetchClient, type ClientOptions } from "openapi-fetch";
import type { components, paths } from "./schema.js";

export type Client = FetchClient<paths>;
export type Schemas = components["schemas"];

/** `key` is a key or a token, or a function that gives the current one. `options` go to openapi-fetch. */
export function createClient(
  url: string,
  key?: string | (() => string | Promise<string>),
  options?: ClientOptions,
): Client {
  const client = createFetchClient<paths>({ baseUrl: url, querySerializer, pathSerializer, ...options });
  client.use({
    async onRequest({ request }) {
      const current = typeof key === "function" ? await key() : key;
      if (current) request.headers.set("Authorization", `Bearer ${current}`);
    },
  });
  return client;
}

function querySerializer(query: Record<string, unknown>): string {
  const written = new URLSearchParams();
  for (const [name, given] of Object.entries(query)) {
    for (const value of [given].flat()) {
      if (value != null) written.append(name, typeof value === "object" ? JSON.stringify(value) : `${value}`);
    }
  }
  return written.toString();
}

// `fetch` drops `.` and `..` from a path however they are encoded, so the API takes them after a `=`.
function pathSerializer(path: string, ids: Record<string, unknown>): string {
  return path.replace(/\{(\w+)\}/g, (_, name) =>
    encodeURIComponent(`${ids[name]}`).replace(/^\.\.?$/, "=$&"),
  );
}
