import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { WireCheck } from "../self-check/wire-check.js";
import { ROOT, Server } from "./server.js";

async function selfCheck({ urls, evidence }: Server): Promise<string> {
  const options = Object.entries({ ...urls, evidence }).flatMap(([name, value]) => [
    `--${name}`,
    value,
  ]);
  const main = join(ROOT, "samples/delivery-dispatch/typescript/build/self-check/main.js");
  return (await promisify(execFile)(process.execPath, [main, ...options])).stdout;
}

test("the self-check passes against the Rust server", async (t) => {
  const server = await Server.start(t, ["--offer-deadline", "2s"]);
  assert.deepEqual((await selfCheck(server)).trim().split("\n"), [
    "deliverydispatch-reassignment=completed",
    "deliverydispatch-server-evidence=completed",
    "deliverydispatch=completed",
  ]);
  await server.wrote(
    /stale-decision-ignored delivery=delivery-reassign courier=courier-a attempt=1/,
  );
});

test("it fails, with no marker, against a server that tries another courier first", async (t) => {
  const server = await Server.start(t, ["--couriers", "nobody,courier-a"]);
  await assert.rejects(selfCheck(server), { code: 1, stdout: "", stderr: /nobody/ });
});

test("a field around the body, or a node's name, fails the wire check", () => {
  const inspect = (rest: string) => (): void => {
    const check = new WireCheck();
    check.inspectFrame(`{"type":"BindCourierSessionRes","re":1,${rest}}`);
    check.verdict();
  };
  assert.doesNotThrow(inspect('"body":{"courierId":"courier-a"}'));
  assert.throws(inspect('"body":{"courierId":"courier-a"},"route":7'));
  assert.throws(inspect('"body":{"courierId":"courier-a@courier-node-1"}'));
});
