/** Reads the self-check's options, and makes its connections. */

import { parseArgs } from "node:util";

import { type Client, connect, type Protocol } from "callboard-client";
import { WebSocket } from "ws";

import type { CouriersProtocol, CustomersProtocol } from "../contract.js";
import { PROMPTLY_MS, Scenario } from "./scenario.js";
import { ServerEvidence } from "./server-evidence.js";
import { WireCheck } from "./wire-check.js";

const USAGE = "usage: npm run self-check -- --http URL --courier URL --customer URL --evidence DIR";

async function main(): Promise<void> {
  const text = { type: "string" } as const;
  const options = { http: text, courier: text, customer: text, evidence: text };
  const { http, courier, customer, evidence } = parseArgs({ options }).values;
  if (!http || !courier || !customer || !evidence) throw new Error(USAGE);

  const wire = new WireCheck();
  const openSocket = (url: string): WebSocket =>
    new WebSocket(url).on("message", (frame: Buffer) => wire.inspectFrame(frame.toString()));
  const clients: { close(): Promise<void> }[] = [];
  async function open<P extends Protocol>(url: string): Promise<Client<P>> {
    // A connection that breaks must fail the check, and not be mended.
    const client = await connect<P>(url, {
      openSocket,
      timeoutMs: PROMPTLY_MS,
      backoff: { attempts: 0 },
    });
    clients.push(client);
    return client;
  }

  try {
    await new Scenario({
      http,
      wire,
      evidence: new ServerEvidence(evidence),
      couriers: {
        "courier-a": await open<CouriersProtocol>(courier),
        "courier-b": await open<CouriersProtocol>(courier),
      },
      customer: await open<CustomersProtocol>(customer),
    }).run();
  } finally {
    await Promise.all(clients.map((client) => client.close()));
  }
}

main().catch((error: unknown) => {
  console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
});
