/** What a client can be told, and the defaults. */

import type { GatewayError } from "./errors.js";
import type { Protocol, Session, Untyped } from "./protocol.js";
import type { Backoff } from "./reconnection.js";
import { checkDelay } from "./wait.js";

/** A function is asked before each connection, so that the URL can hold a fresh token. */
export type Url = string | URL | (() => string | URL | Promise<string | URL>);

/** The part of a WebSocket that the client uses. A browser's fits, and so does that of `ws`. */
export interface Socket {
  readonly readyState: number;
  readonly bufferedAmount: number;
  send(text: string): void;
  close(code?: number): void;
  /** Ends the connection without waiting for the other side. */
  terminate?(): void;
  addEventListener(type: "open" | "error", listener: (event: object) => void): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "close", listener: (event: { code: number }) => void): void;
}

export type State =
  | { name: "open" }
  | { name: "reconnecting"; cause: GatewayError; attempt: number; delayMs: number }
  | { name: "closed"; cause: GatewayError };

export interface Limits {
  /** Unanswered requests; calls held for a connection; waits for a push. The default is 1,024 of each. */
  calls: number;
  /** One frame to the gateway. The default is the gateway's own, 64 KiB. */
  frameBytes: number;
  /** What the socket has yet to write. The default is 4 MiB. */
  unsentBytes: number;
  /** Pushes that nothing has taken. The default is 10,000. */
  unreadPushes: number;
  /** Their size together. The default is 16 MiB. */
  unreadBytes: number;
}

export interface Options<P extends Protocol = Untyped> {
  /** Runs on every connection, the first too, before any held call. It must use `session`. */
  bind?: (session: Session<P>) => Promise<unknown>;
  /** The bound on a call, a wait, a connection with its `bind`, and a close. The default is 30,000. */
  timeoutMs?: number;
  /** Checks a connection after this much silence, and drops it if `timeoutMs` more of it follow. */
  heartbeatMs?: number;
  backoff?: Partial<Backoff>;
  limits?: Partial<Limits>;
  /** Told of each change of state. */
  onState?: (state: State) => void;
  /** Told of a refused send, and of what a listener throws. The default is `console.error`. */
  onError?: (error: unknown) => void;
  /** Makes each socket. The default is the global `WebSocket`, which Node.js has from version 22. */
  openSocket?: (url: string) => Socket;
}

export interface Settings {
  timeoutMs: number;
  heartbeatMs: number | undefined;
  backoff: Backoff;
  limits: Limits;
  onError: (error: unknown) => void;
  openSocket: (url: string) => Socket;
}

const BACKOFF: Backoff = { firstDelayMs: 250, maxDelayMs: 30_000, attempts: Infinity };
const LIMITS: Limits = {
  calls: 1024,
  frameBytes: 64 << 10,
  unsentBytes: 4 << 20,
  unreadPushes: 10_000,
  unreadBytes: 16 << 20,
};

/** Fills in the defaults, and throws for a setting that cannot work. */
export function settingsFrom(options: Omit<Options, "bind">): Settings {
  const { timeoutMs = 30_000, heartbeatMs, onError = console.error } = options;
  const backoff = overridden(BACKOFF, options.backoff);
  const { firstDelayMs, maxDelayMs } = backoff;
  for (const [name, ms] of Object.entries({ timeoutMs, heartbeatMs, firstDelayMs, maxDelayMs })) {
    if (ms !== undefined) checkDelay(name, ms);
  }
  const limits = overridden(LIMITS, options.limits);
  const openSocket = options.openSocket ?? globalSocket();
  return { timeoutMs, heartbeatMs, backoff, limits, onError, openSocket };
}

function overridden<Name extends string>(
  defaults: Record<Name, number>,
  given: Partial<Record<Name, number>> | undefined,
): Record<Name, number> {
  const chosen = { ...defaults };
  for (const name in defaults) {
    const value: number = given?.[name] ?? defaults[name];
    if (!(value >= 0)) throw new RangeError(`${name} is ${value}, and must be 0 or more`);
    chosen[name] = value;
  }
  return chosen;
}

function globalSocket(): (url: string) => Socket {
  if (typeof WebSocket === "undefined") {
    throw new TypeError(
      "there is no global WebSocket: install `ws`, and pass `openSocket: (url) => new WebSocket(url)`",
    );
  }
  return (url) => new WebSocket(url);
}
