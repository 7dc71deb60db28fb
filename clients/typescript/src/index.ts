export { EventBatcher, type BatcherOptions } from "./batching.js";
export { createClient, type Client, type Schemas } from "./client.js";
