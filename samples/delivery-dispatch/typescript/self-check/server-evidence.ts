/** Checks each delivery's statuses and attempts in the evidence store. */

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

import type { DeliveryStatus, DeliveryStatusChangedReq } from "../contract.js";

export type Status = [status: DeliveryStatus, courierId: string | null];
export type Attempt = [attempt: number, courierId: string, outcome: string];

interface AttemptRecord {
  deliveryId: string;
  attempt: number;
  courierId: string;
  outcome: string;
}

const POLL_MS = 100;
const POLLS = 150;

/** It leaves out what is there already, which an earlier server may have written of the same ids. */
export class ServerEvidence {
  readonly #statuses: Tail<DeliveryStatusChangedReq>;
  readonly #attempts: Tail<AttemptRecord>;

  constructor(directory: string) {
    this.#statuses = new Tail(join(directory, "statuses.jsonl"));
    this.#attempts = new Tail(join(directory, "attempts.jsonl"));
  }

  /** There is no wait, because a status is written before it is pushed. */
  expectStatuses(deliveryId: string, expected: Status[]): void {
    const recorded = this.#statuses.of(deliveryId).map((it) => [it.status, it.courierId ?? null]);
    assert.deepEqual(recorded, expected);
  }

  /** Polls until there are as many records as expected, because nothing is pushed for a stale one. */
  async expectAttempts(deliveryId: string, expected: Attempt[]): Promise<void> {
    const recorded = (): Attempt[] =>
      this.#attempts.of(deliveryId).map((it) => [it.attempt, it.courierId, it.outcome]);
    for (let poll = 0; poll < POLLS && recorded().length < expected.length; poll++)
      await setTimeout(POLL_MS);
    assert.deepEqual(recorded(), expected);
  }
}

/** The part of a file that is written from now on. */
class Tail<Line extends { deliveryId: string }> {
  readonly #start: number;

  constructor(private readonly path: string) {
    this.#start = statSync(path).size;
  }

  of(deliveryId: string): Line[] {
    // A last line with no end is still being written.
    const whole = readFileSync(this.path).subarray(this.#start).toString().split("\n").slice(0, -1);
    return whole
      .map((line) => JSON.parse(line) as Line)
      .filter((it) => it.deliveryId === deliveryId);
  }
}
