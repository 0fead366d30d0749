/** The client as a user gets it: packed, installed elsewhere, and used as its manual says. */

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";

import { createDelivery } from "../http-api.js";
import { ROOT, Server } from "./server.js";

const MANUALS_URL = "ws://127.0.0.1:7401";
const project = fs.mkdtempSync(join(tmpdir(), "callboard-client-"));

async function run(cwd: string, program: string, ...words: string[]): Promise<string> {
  // Under `npm test`, these would point npm back at the repository.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_config_(local_)?prefix$/i.test(name)),
  );
  return (await promisify(execFile)(program, words, { cwd, env })).stdout;
}

/** Node.js 22 has one, 20 has it behind a flag, and 18 has none. */
function flagsForGlobalWebSocket(): string[] {
  if ("WebSocket" in globalThis) return [];
  const flag = "--experimental-websocket";
  if (process.allowedNodeEnvironmentFlags.has(flag)) return [flag];
  fs.writeFileSync(join(project, "global.cjs"), 'globalThis.WebSocket = require("ws");');
  return ["--require", "./global.cjs"];
}

before(async () => {
  const packed = await run(
    ROOT,
    "npm",
    "pack",
    "--workspace=callboard-client",
    `--pack-destination=${project}`,
  );
  fs.writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  await run(project, "npm", "install", "--offline", "--no-audit", `./${packed.trim()}`);
  for (const lent of ["@types", "ws"]) {
    fs.symlinkSync(
      join(ROOT, "node_modules", lent),
      join(project, "node_modules", lent),
      "junction",
    );
  }
});

after(() => fs.rmSync(project, { recursive: true }));

test("the manual's examples type-check against the tarball, and its courier delivers", async (t) => {
  const manual = fs.readFileSync(join(ROOT, "docs/typescript.md"), "utf8");
  const examples = Array.from(manual.matchAll(/```ts\r?\n(.*?)```/gs), ([, code = ""]) => code);
  assert.ok(examples[0]?.includes(MANUALS_URL));
  const server = await Server.start(t, []);
  const files = examples.map((code, index) => {
    fs.writeFileSync(
      join(project, `${index}.ts`),
      code.replaceAll(MANUALS_URL, server.urls.courier),
    );
    return `${index}.ts`;
  });
  fs.copyFileSync(
    join(ROOT, "samples/delivery-dispatch/typescript/contract.ts"),
    join(project, "contract.ts"),
  );
  // With no DOM among the libraries, as in a project for Node.js alone.
  const options = "--strict --module nodenext --target es2022 --lib es2022 --types node".split(" ");
  await run(
    project,
    process.execPath,
    join(ROOT, "node_modules/typescript/bin/tsc"),
    ...options,
    ...files,
  );

  const flags = flagsForGlobalWebSocket();
  const order = async (): Promise<void> => {
    await server.wrote(/courier bound courier=courier-a/);
    const route = { pickupAddress: "depot", dropoffAddress: "door" };
    await createDelivery(server.urls.http, { deliveryId: "d", customerId: "c", ...route });
  };
  await Promise.all([run(project, process.execPath, ...flags, "0.js"), order()]);
  await server.wrote(/tracking status=Delivered delivery=d$/);
});

test("the tarball has its licences, and neither sources nor tests", () => {
  const files = fs.readdirSync(join(project, "node_modules/callboard-client")).sort();
  assert.deepEqual(files, ["LICENSE-APACHE", "LICENSE-MIT", "README.md", "dist", "package.json"]);
});

test("the lockfile names no registry", () => {
  assert.doesNotMatch(
    fs.readFileSync(join(ROOT, "package-lock.json"), "utf8"),
    /"resolved": "\w+:/,
  );
});
