import assert from "node:assert/strict";
import { test } from "node:test";

import { flush, pair, Queue } from "./gateway.js";

test("a wait takes the oldest push that it wants, and the others stay in order", async (t) => {
  const { client, peer } = await pair(t);
  peer.push("Other", 0);
  peer.push("News", 1, 2, 3);
  await flush(client, peer);
  assert.equal(await client.waitFor("News", { where: (n) => n !== 1 }), 2);
  assert.deepEqual([await client.waitFor("News"), await client.waitFor("News")], [1, 3]);
  assert.equal(client.unread, 1);
});

test("each push ends one wait, the oldest, even with fields that the client does not know", async (t) => {
  const { client, peer } = await pair(t);
  const waits = Promise.all([client.waitFor("News"), client.waitFor("News")]);
  peer.write({ type: "News", re: null, traceparent: "00-ab", body: 1 });
  peer.push("News", 2);
  assert.deepEqual(await waits, [1, 2]);
  assert.equal(client.unread, 0);
});

test("a wait that timed out, or whose test threw, takes nothing", async (t) => {
  const { client, peer } = await pair(t);
  await assert.rejects(client.waitFor("News", { timeoutMs: 5 }), { code: "TimedOut" });
  const broken = { where: (): boolean => assert.fail("broken") };
  const before = assert.rejects(client.waitFor("News", broken), /broken/);
  peer.push("News", 1);
  await before;
  await assert.rejects(client.waitFor("News", broken), /broken/);
  assert.equal(await client.waitFor("News"), 1);
});

test("a listener hears the unread pushes first, and none after it has stopped", async (t) => {
  const { client, peer } = await pair(t);
  peer.push("News", 1, 2, 3);
  await flush(client, peer);
  const heard: unknown[] = [];
  const stop = client.on("News", (n): void => {
    if (heard.push(n) === 2) stop();
  });
  peer.push("News", 4);
  await flush(client, peer);
  assert.deepEqual([heard, client.unread], [[1, 2], 2]);
});

test("every listener hears a push that a wait takes, even if one of them throws", async (t) => {
  const { gateway, client, peer } = await pair(t);
  const [heard, now, later] = [new Queue<unknown>(), new Error("now"), new Error("later")];
  client.on("News", () => assert.fail(now));
  client.on("News", () => Promise.reject(later));
  client.on("News", heard.put);
  const waited = client.waitFor("News");
  peer.push("News", 1);
  assert.deepEqual([await waited, await heard.next()], [1, 1]);
  assert.deepEqual([await gateway.errors.next(), await gateway.errors.next()], [now, later]);
});

for (const limits of [{ unreadPushes: 2 }, { unreadBytes: 50 }]) {
  test(`pushes past ${JSON.stringify(limits)} end the client, and the kept ones remain`, async (t) => {
    const { client, peer } = await pair(t, { limits });
    peer.push("News", 1, 2);
    await flush(client, peer);
    assert.equal(await client.waitFor("News"), 1);
    peer.push("News", 3, 4);
    assert.equal((await client.closed).code, "Overflow");
    await peer.closed;
    assert.deepEqual([await client.waitFor("News"), await client.waitFor("News")], [2, 3]);
    await assert.rejects(client.waitFor("News"), { code: "Closed" });
  });
}

test("waits are limited, and a close fails those that are open", async (t) => {
  const { client } = await pair(t, { limits: { calls: 1 } });
  const first = assert.rejects(client.waitFor("News"), { code: "Closed" });
  await assert.rejects(client.waitFor("News"), { code: "Overflow" });
  await Promise.all([client.close(), first]);
});
