import assert from "node:assert/strict";
import { test } from "node:test";

import { GatewayError, type Session } from "callboard-client";

import { retryAfter, STEADY_AFTER_MS } from "../dist/reconnection.js";
import { Gateway, pair } from "./gateway.js";

const bind = (session: Session): Promise<unknown> => session.request("Bind", {});

test("pauses double up to their limit, and start over only after a steady connection", () => {
  const backoff = { firstDelayMs: 100, maxDelayMs: 500, attempts: Infinity };
  const cause = new GatewayError("Disconnected", "", { closeCode: 1006 });
  const delay = (attempt: number, random: number, upForMs = 0): number | undefined =>
    retryAfter({ cause, attempt, upForMs }, backoff, random)?.delayMs;
  assert.deepEqual(
    [0, 1, 2, 3, 5000].map((n) => delay(n, 1)),
    [100, 200, 400, 500, 500],
  );
  assert.deepEqual(
    [0, 1, 2, 3, 5000].map((n) => delay(n, 0)),
    [50, 100, 200, 250, 250],
  );
  assert.deepEqual([delay(9, 1, STEADY_AFTER_MS - 1), delay(9, 1, STEADY_AFTER_MS)], [500, 100]);
});

for (const closeCode of [1001, 1009, 4002, 4003]) {
  test(`after ${closeCode} it binds again, then writes what it held, and repeats nothing`, async (t) => {
    const { gateway, client, peer } = await pair(t, { bind });
    const news = client.waitFor("News");
    const lost = assert.rejects(client.request("Lost", {}), { code: "Disconnected", closeCode });
    peer.socket.close(closeCode);
    await lost;
    const held = Promise.all([client.send("First", {}), client.request("Second", {})]);

    const next = await gateway.peers.next();
    const binding = await next.frames.next();
    assert.deepEqual([binding.type, client.state.name], ["Bind", "reconnecting"]);
    next.push("News", "during the bind");
    assert.equal(await news, "during the bind");
    assert.equal(next.frames.length, 0);
    next.write({ type: "Bound", re: binding.id });
    assert.equal((await next.frames.next()).type, "First");
    assert.equal((await next.answer(2)).type, "Second");
    assert.deepEqual([await held, client.state.name], [[undefined, 2], "open"]);
  });
}

for (const closeCode of [1000, 4001]) {
  test(`after ${closeCode} it ends for good`, async (t) => {
    const { gateway, client, peer } = await pair(t, { bind });
    const waiting = assert.rejects(client.waitFor("News"), { code: "Closed", closeCode });
    peer.socket.close(closeCode);
    assert.equal((await client.closed).closeCode, closeCode);
    await waiting;
    await assert.rejects(client.send("Say", {}), { code: "Closed", closeCode });
    const states = [await gateway.states.next(), await gateway.states.next()];
    assert.deepEqual(
      states.map(({ name }) => name),
      ["open", "closed"],
    );
  });
}

test("4001 during a bind is final too, whatever the hook makes of it", async (t) => {
  const { gateway, client, peer } = await pair(t, {
    bind: (session) => bind(session).catch(() => assert.fail("wrapped")),
  });
  peer.socket.terminate();
  const next = await gateway.peers.next();
  await next.frames.next();
  next.socket.close(4001);
  assert.equal((await client.closed).closeCode, 4001);
});

test("a bind that is Unavailable is tried again, and one that is Forbidden is not", async (t) => {
  const { gateway, client, peer } = await pair(t, { bind });
  peer.socket.close(4003);
  await gateway.reached("reconnecting");
  const held = assert.rejects(client.send("Say", {}), { code: "Closed", message: /Forbidden/ });
  for (const code of ["Unavailable", "Forbidden"]) {
    const next = await gateway.peers.next();
    await next.refuse(code);
    await next.closed;
    assert.equal(next.frames.length, 0);
  }
  assert.equal((await client.closed).code, "Forbidden");
  await held;
});

test("it gives up after its attempts", async (t) => {
  const { gateway, client, peer } = await pair(t, { backoff: { attempts: 3 } });
  gateway.admits = false;
  peer.socket.terminate();
  for (const expected of [
    [1, "Disconnected"],
    [2, "ConnectFailed"],
    [3, "ConnectFailed"],
  ]) {
    const { attempt, cause } = await gateway.reached("reconnecting");
    assert.deepEqual([attempt, cause.code], expected);
  }
  assert.equal((await gateway.states.next()).name, "closed");
  assert.match((await client.closed).message, /401/);
});

test("held calls are limited, and one that timed out is never written", async (t) => {
  const { gateway, client, peer } = await pair(t, { bind, limits: { calls: 1 } });
  peer.socket.terminate();
  const next = await gateway.peers.next();
  await assert.rejects(client.send("Stale", {}, { timeoutMs: 5 }), { code: "TimedOut" });
  const held = client.send("Fresh", {});
  await assert.rejects(client.send("Excess", {}), { code: "Overflow" });
  await next.answer();
  await held;
  assert.equal((await next.frames.next()).type, "Fresh");
});

test("each connection asks for its URL, and a failure to get one is tried again", async (t) => {
  const gateway = await Gateway.start(t);
  let asked = 0;
  await gateway.connect({}, () => (++asked === 2 ? assert.fail() : `${gateway.url}/${asked}`));
  const first = await gateway.peers.next();
  first.socket.terminate();
  assert.deepEqual([first.path, (await gateway.peers.next()).path], ["/1", "/3"]);
});

test("the first connection is not tried again, and leaves no socket open", async (t) => {
  const gateway = await Gateway.start(t);
  const refused = assert.rejects(gateway.connect({ bind }), { code: "Unavailable" });
  const peer = await gateway.peers.next();
  await Promise.all([peer.refuse("Unavailable"), refused, peer.closed]);

  const endless = { bind: () => new Promise(() => undefined), timeoutMs: 50 };
  await assert.rejects(gateway.connect(endless), { code: "TimedOut" });
  gateway.admits = false;
  await assert.rejects(gateway.connect(), { code: "ConnectFailed" });
  assert.equal(gateway.states.length, 0);
});

test("a close during a bind ends the socket and the held calls", async (t) => {
  const { gateway, client, peer } = await pair(t, { bind });
  peer.socket.terminate();
  const next = await gateway.peers.next();
  await next.frames.next();
  const held = assert.rejects(client.send("Say", {}), { code: "Closed" });
  await Promise.all([client.close(), held, next.closed]);
  assert.deepEqual([client.state.name, next.frames.length], ["closed", 0]);
});

test("a close during a pause leaves no timer behind", async (t) => {
  const backoff = { firstDelayMs: 60_000, maxDelayMs: 60_000 };
  const { gateway, client, peer } = await pair(t, { backoff });
  const timers = (): number =>
    process.getActiveResourcesInfo().filter((it) => it === "Timeout").length;
  peer.socket.terminate();
  await gateway.reached("reconnecting");
  const before = timers();
  await client.close();
  assert.equal(timers(), before - 1);
});

for (const junk of ["{", "null", '{"type":1}', '{"type":"A","re":"1"}', Buffer.from("{}")]) {
  test(`${JSON.stringify(junk)} is no frame, and costs the connection`, async (t) => {
    const { gateway, peer } = await pair(t);
    peer.socket.send(junk);
    assert.equal((await gateway.reached("reconnecting")).cause.code, "Malformed");
    await gateway.reached("open");
  });
}

test("a heartbeat takes a refusal for life, and silence for a lost connection", async (t) => {
  const { gateway, client, peer } = await pair(t, { heartbeatMs: 20, timeoutMs: 1000 });
  for (let beat = 0; beat < 3; beat++)
    assert.equal((await peer.refuse("UnknownType")).type, "Heartbeat");
  assert.deepEqual([client.state.name, gateway.errors.length], ["open", 0]);
  assert.match((await gateway.reached("reconnecting")).cause.message, /silent/);
});
