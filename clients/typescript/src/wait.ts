import { GatewayError } from "./errors.js";

/** Timers take a longer delay for none at all. */
export const LONGEST_DELAY_MS = 2 ** 31 - 1;

export function checkDelay(name: string, ms: number): void {
  if (!(ms >= 0 && ms <= LONGEST_DELAY_MS)) {
    throw new RangeError(`${name} is ${ms}, and must be from 0 to ${LONGEST_DELAY_MS}`);
  }
}

/** A promise that is settled from outside, or else by its deadline or its signal. */
export class Wait<T> {
  readonly promise: Promise<T>;
  #settle!: { resolve: (value: T) => void; reject: (reason: unknown) => void };
  readonly #cleanups: (() => void)[] = [];

  constructor(awaited: string, timeoutMs: number, signal?: AbortSignal) {
    checkDelay("timeoutMs", timeoutMs);
    signal?.throwIfAborted();
    this.promise = new Promise((resolve, reject) => (this.#settle = { resolve, reject }));
    const timer = setTimeout(() => {
      this.reject(new GatewayError("TimedOut", `waited ${timeoutMs} ms for ${awaited}`));
    }, timeoutMs);
    const abort = (): void => this.reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    this.onEnd(() => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    });
  }

  /** Unlike `finally`, it runs at once, so nothing is handed to a wait that is over. */
  onEnd(cleanup: () => void): void {
    this.#cleanups.push(cleanup);
  }

  readonly resolve = (value: T): void => {
    this.#end();
    this.#settle.resolve(value);
  };

  readonly reject = (reason: unknown): void => {
    this.#end();
    this.#settle.reject(reason);
  };

  #end(): void {
    for (const cleanup of this.#cleanups.splice(0)) cleanup();
  }
}
