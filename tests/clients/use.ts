// A program that uses the packed client. It prints what it found, for test_clients.py to check.

import { createClient, EventBatcher } from "nextreel-client";

declare const process: { argv: string[] };
const [url, flakyUrl, key] = process.argv.slice(2);
const client = createClient(url, key);

const ids = ["ts/é?#1", "..", "ts-3"];
await client.POST("/v1/videos", {
  body: ids.map((video_id, age) => ({ video_id, tags: ["ts"], duration_s: 100, attributes: { age } })),
});

const user_id = "ts viewer/1";
const token = async () => (await client.POST("/v1/tokens", { body: { user_id } })).data!.token;
const refused: unknown[] = [];
const batcher = new EventBatcher(createClient(flakyUrl, token), {
  onRefused: (event) => refused.push(event.position_s ?? event.user_id),
});
batcher.add({ user_id, video_id: ids[0], type: "start", position_s: 0 });
batcher.add({ user_id, video_id: ids[0], type: "progress", position_s: -1 });
batcher.add({ user_id: "someone else", video_id: ids[0], watched: 1 });
for (let second = 1; second <= 450; second++) {
  batcher.add({ user_id, video_id: ids[0], type: "progress", position_s: second / 10 });
}
await batcher.close();
while ((await client.GET("/v1/status")).data!.lag !== 0);

const viewer = await client.GET("/v1/users/{user_id}", { params: { path: { user_id } } });
const videos = ids.map((video_id) => client.GET("/v1/videos/{video_id}", { params: { path: { video_id } } }));
const query = { tag: ["ts", "other"], filter: { attributes: { age: { max: 1 } } } };
const list = await client.GET("/v1/users/{user_id}/recommendations", {
  params: { path: { user_id }, query },
});
// @ts-expect-error: `k` is a number.
const wrong = await client.GET("/v1/trending", { params: { query: { k: "many" } } });
const params = { path: { name: "ts" }, header: { "If-Match": '"0"' } };
const publish = () =>
  client.PUT("/v1/scenarios/{name}", { params, body: { pins: [{ video_id: ids[2], from: 0 }] } });

console.log(
  JSON.stringify({
    refused,
    position_s: viewer.data!.history[0].position_s,
    plays: (await Promise.all(videos)).map(({ data }) => data!.plays),
    list: list.data!.items.map((item) => item.video_id),
    wrong: wrong.error!.status_code,
    published: [(await publish()).data!.version, (await publish()).error!.status_code],
  }),
);
