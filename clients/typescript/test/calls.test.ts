import assert from "node:assert/strict";
import { test } from "node:test";

import { connect, type GatewayError } from "callboard-client";

import { flush, Gateway, pair } from "./gateway.js";

test("replies find their requests in any order, whatever other fields they have", async (t) => {
  const { client, peer } = await pair(t);
  const replies = Promise.all([client.request("Get", { n: 1 }), client.request("Get", { n: 2 })]);
  const [first, second] = [await peer.frames.next(), await peer.frames.next()];
  assert.deepEqual(first, { type: "Get", id: 1, body: { n: 1 } });
  peer.write({ body: false, traceparent: "00-ab", re: second.id, type: "Got" });
  peer.write({ type: "Got", re: first.id, body: null });
  assert.deepEqual(await replies, [{}, false]);
});

test("a refusal fails its request with the gateway's code, and the connection goes on", async (t) => {
  const { client, peer } = await pair(t);
  void peer.refuse("NotBound");
  await assert.rejects(client.request("Get", {}), { code: "NotBound", message: "NotBound: no" });
  await flush(client, peer);
});

test("a send has no id, and its refusal goes to onError", async (t) => {
  const { gateway, client, peer } = await pair(t);
  await client.send("Say", { text: "hello" });
  assert.deepEqual(await peer.refuse("Forbidden"), { type: "Say", body: { text: "hello" } });
  assert.equal(((await gateway.errors.next()) as GatewayError).code, "Forbidden");
  assert.equal(client.unread, 0);
});

test("a request that timed out frees its place, and its late reply is dropped", async (t) => {
  const { client, peer } = await pair(t, { limits: { calls: 1 } });
  const slow = client.request("Slow", {}, { timeoutMs: 20 });
  await assert.rejects(client.request("Second", {}), { code: "Overflow" });
  await assert.rejects(slow, { code: "TimedOut", message: /20 ms for the reply to Slow/ });
  await peer.answer();
  await flush(client, peer);
  assert.equal(client.unread, 0);
});

test("a signal ends a request, and one that has already fired writes nothing", async (t) => {
  const { client, peer } = await pair(t);
  const [controller, reason] = [new AbortController(), new Error("never mind")];
  const asked = client.request("First", {}, { signal: controller.signal });
  controller.abort(reason);
  await assert.rejects(asked, reason);
  await assert.rejects(client.send("Second", {}, { signal: controller.signal }), reason);
  await client.send("Third", {});
  const written = [await peer.frames.next(), await peer.frames.next()];
  assert.deepEqual(
    written.map(({ type }) => type),
    ["First", "Third"],
  );
});

test("a frame past the limit, counted in bytes, is not written", async (t) => {
  const { client, peer } = await pair(t);
  const room = 64 * 1024 - JSON.stringify({ type: "Say", body: "" }).length;
  await assert.rejects(client.send("Say", "é" + "a".repeat(room - 1)), { code: "Overflow" });
  await client.send("Say", "a".repeat(room));
  assert.equal((await peer.frames.next()).body, "a".repeat(room));
});

test("sends to a gateway that does not read fail once the socket's queue is full", async (t) => {
  const { client, peer } = await pair(t);
  peer.socket.pause();
  const flood = async (): Promise<void> => {
    for (let sent = 0; sent < 4000; sent++) await client.send("Say", "a".repeat(60_000));
  };
  await assert.rejects(flood, { code: "Overflow", message: /waiting to be written/ });
  peer.socket.terminate();
});

test("close delivers what was sent, and fails what comes after", async (t) => {
  const { client, peer } = await pair(t);
  void client.send("Last", {});
  await Promise.all([client.close(), client.close()]);
  assert.equal((await peer.frames.next()).type, "Last");
  assert.equal(await peer.closed, 1000);
  assert.equal((await client.closed).code, "Closed");
  await assert.rejects(client.request("Late", {}), { code: "Closed" });
});

test("close gives up on a gateway that does not answer", async (t) => {
  const { client, peer } = await pair(t, { timeoutMs: 1000 });
  peer.socket.pause();
  const unanswered = client.request("Get", {}, { timeoutMs: 60_000 });
  await Promise.all([client.close(), assert.rejects(unanswered, { code: "Disconnected" })]);
});

test("a setting that cannot work is refused by name", async (t) => {
  const gateway = await Gateway.start(t);
  await assert.rejects(gateway.connect({ timeoutMs: Infinity }), /RangeError: timeoutMs/);
  await assert.rejects(gateway.connect({ limits: { calls: NaN } }), /RangeError: calls/);
  await assert.rejects(gateway.connect({ backoff: { maxDelayMs: -1 } }), /RangeError: maxDelayMs/);
  const client = await gateway.connect();
  await assert.rejects(client.waitFor("News", { timeoutMs: 2 ** 31 }), /RangeError: timeoutMs/);
});

test("with no global WebSocket, the error says what to pass", async (t) => {
  const gateway = await Gateway.start(t);
  const global = Object.getOwnPropertyDescriptor(globalThis, "WebSocket");
  Reflect.deleteProperty(globalThis, "WebSocket");
  t.after(() => global && Object.defineProperty(globalThis, "WebSocket", global));
  await assert.rejects(connect(gateway.url), /pass `openSocket/);
});
