import { GatewayError } from "./errors.js";
import type { Limits } from "./options.js";
import type { Wait } from "./wait.js";
import type { Frame } from "./wire.js";

type Listener = (body: unknown) => void;

interface Waiter {
  type: string;
  where: (body: unknown) => boolean;
  wait: Wait<unknown>;
}

/** Hands each push to whoever wants it, and keeps it in order until somebody does. */
export class Inbox {
  readonly #limits: Limits;
  readonly #kept = new Map<string, Set<Frame>>();
  readonly #listeners = new Set<{ type: string; listener: Listener }>();
  readonly #waiters = new Set<Waiter>();
  #unread = 0;
  #unreadBytes = 0;
  #end: GatewayError | undefined;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get unread(): number {
    return this.#unread;
  }

  /** It is false if the push had to be kept, and there was no room. */
  accept(push: Frame): boolean {
    this.#catchUp(push.type);
    const isTaken = [...this.#waiters].some((waiter) => offer(waiter, push) === "taken");
    const isHeard = this.#announce(push);
    return isTaken || isHeard || this.#keep(push);
  }

  /** `listener` must not throw. */
  listen(type: string, listener: Listener): () => void {
    const entry = { type, listener };
    this.#listeners.add(entry);
    // Not at once, so that the listener can already use the function that removes it.
    queueMicrotask(() => this.#catchUp(type));
    return () => void this.#listeners.delete(entry);
  }

  /** A push that has come is given out even after the end. */
  take(waiter: Waiter): void {
    for (const push of this.#kept.get(waiter.type) ?? []) {
      const outcome = offer(waiter, push);
      if (outcome === "taken") this.#forget(push);
      if (outcome !== "passed") return;
    }
    if (this.#end) return waiter.wait.reject(this.#end);
    if (this.#waiters.size >= this.#limits.calls) {
      return waiter.wait.reject(new GatewayError("Overflow", "too many waits for a push"));
    }
    this.#waiters.add(waiter);
    waiter.wait.onEnd(() => this.#waiters.delete(waiter));
  }

  finish(end: GatewayError): void {
    this.#end = end;
    for (const { wait } of this.#waiters) wait.reject(end);
  }

  #announce(push: Frame): boolean {
    const interested = [...this.#listeners].filter(({ type }) => type === push.type);
    for (const { listener } of interested) listener(push.body);
    return interested.length > 0;
  }

  #catchUp(type: string): void {
    for (const push of this.#kept.get(type) ?? []) {
      if (![...this.#listeners].some((entry) => entry.type === type)) return;
      this.#forget(push);
      this.#announce(push);
    }
  }

  #keep(push: Frame): boolean {
    const { unreadPushes, unreadBytes } = this.#limits;
    if (this.#unread >= unreadPushes || this.#unreadBytes + push.bytes > unreadBytes) return false;
    this.#kept.set(push.type, (this.#kept.get(push.type) ?? new Set<Frame>()).add(push));
    this.#unread += 1;
    this.#unreadBytes += push.bytes;
    return true;
  }

  #forget(push: Frame): void {
    const ofType = this.#kept.get(push.type);
    ofType?.delete(push);
    if (ofType?.size === 0) this.#kept.delete(push.type);
    this.#unread -= 1;
    this.#unreadBytes -= push.bytes;
  }
}

function offer({ type, where, wait }: Waiter, push: Frame): "taken" | "passed" | "failed" {
  try {
    if (type !== push.type || !where(push.body)) return "passed";
  } catch (error) {
    wait.reject(error);
    return "failed";
  }
  wait.resolve(push.body);
  return "taken";
}
