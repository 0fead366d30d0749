/** The real `delivery-dispatch serve`, for the length of a test. */

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import type { TestContext } from "node:test";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../../../..", import.meta.url));
const BINARY = resolve(
  ROOT,
  process.env["CARGO_TARGET_DIR"] ?? "target",
  "debug/delivery-dispatch",
);
const START_MS = 30_000;
const KINDS = ["http", "courier", "customer"] as const;

type Urls = Record<(typeof KINDS)[number], string>;

export class Server {
  private constructor(
    readonly urls: Urls,
    /** The address that it printed for a visitor. */
    readonly page: string,
    readonly evidence: string,
    private readonly child: ChildProcess,
    private readonly output: Lines,
  ) {}

  /** On free ports, or else on those of a server that has stopped. */
  static async start(test: TestContext, options: string[], successorOf?: Server): Promise<Server> {
    const evidence = mkdtempSync(join(tmpdir(), "evidence-"));
    const listeners = KINDS.flatMap((kind) => [
      `--${kind}`,
      successorOf ? new URL(successorOf.urls[kind]).host : "127.0.0.1:0",
    ]);
    const child = spawn(BINARY, ["serve", ...listeners, "--evidence", evidence, ...options]);
    test.after(() => {
      child.kill("SIGKILL");
      rmSync(evidence, { recursive: true, force: true, maxRetries: 3 });
    });
    await once(child, "spawn");
    const [output, errors] = [new Lines(child.stdout), new Lines(child.stderr)];
    const page = await errors.first(/^Open (\S+)/);
    const url = (kind: string): Promise<string> =>
      output.first(new RegExp(`kind=${kind} url=(\\S+)`));
    const urls = {
      http: await url("http"),
      courier: await url("courier"),
      customer: await url("customer"),
    };
    return new Server(urls, page, evidence, child, output);
  }

  /** Waits for a line of standard output. */
  async wrote(pattern: RegExp): Promise<void> {
    await this.output.first(pattern);
  }

  async stop(): Promise<void> {
    this.child.kill("SIGTERM");
    await once(this.child, "exit");
  }
}

class Lines {
  readonly #seen: string[] = [];
  readonly #reader: NodeJS.EventEmitter;

  constructor(input: Readable) {
    this.#reader = createInterface({ input }).on("line", (line) => this.#seen.push(line));
  }

  /** The first group of the first line that matches, once there is one. */
  async first(pattern: RegExp): Promise<string> {
    const signal = AbortSignal.timeout(START_MS);
    for (;;) {
      const found = this.#seen.map((line) => pattern.exec(line)).find(Boolean);
      if (found) return found[1] ?? found[0];
      await once(this.#reader, "line", { signal }).catch(() => {
        throw new Error(`no line matches ${pattern.source}:\n${this.#seen.join("\n")}`);
      });
    }
  }
}
