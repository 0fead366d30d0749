// Two peers, whose jobs say by their id how to behave. It serves until SIGTERM.
import { webcrypto } from "node:crypto";
import { once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";

import { connect } from "@nats-io/transport-node";

import type { Answer, Work } from "./exchanges/contract.js";
import { JobError, serveAsk, serveKeep, type Job } from "./exchanges/peers.js";

// Node.js 18 lacks the global.
if (!("crypto" in globalThis)) Object.assign(globalThis, { crypto: webcrypto });

async function work({ payload, attempt, parameters, signal }: Job<Work>): Promise<Answer> {
  console.log(`${parameters["peer"]} has ${payload.id}`);
  if (payload.id === "refused") throw new JobError(422, "not\r\nthis one");
  if (payload.id === "flaky" && attempt < 3) throw new Error("not yet");
  if (payload.id === "endless") await pause(60_000, undefined, { signal });
  if (payload.id === "slow") await pause(1500);
  return { n: attempt };
}

const nats = await connect({ servers: process.argv[2] ?? "" });
const serving = ["ana", "ben"].flatMap((peer) => [serveAsk(nats, peer, work), serveKeep(nats, peer, work)]);
const peers = await Promise.all(serving);
await serveAsk(nats, "ana.>", work).catch((error: unknown) => console.log(String(error)));
console.log("ready");
await once(process, "SIGTERM");
await Promise.all(peers.map((peer) => peer.stop()));
await nats.close();
