/** Decides whether to connect again, and when. Time and chance are its inputs. */

import type { GatewayError } from "./errors.js";

export interface Backoff {
  /** The longest first pause. Each later one is twice as long. The default is 250. */
  firstDelayMs: number;
  /** The longest pause of all. The default is 30,000. */
  maxDelayMs: number;
  /** How many tries in a row may fail. The default has no limit, and 0 turns reconnection off. */
  attempts: number;
}

export interface Loss {
  cause: GatewayError;
  /** The number of the try that made or failed to make the connection; 0 for the first connection. */
  attempt: number;
  /** How long the connection was in use. */
  upForMs: number;
}

export interface Retry {
  attempt: number;
  delayMs: number;
}

/** 1000: the application is done with this client. 4001: rebinding would throw out its successor. */
const FINAL_CLOSE_CODES: readonly (number | undefined)[] = [1000, 4001];
/** The same bind would be refused again. */
const FINAL_CODES: readonly GatewayError["code"][] = [
  "BadFrame",
  "UnknownType",
  "NotBound",
  "Forbidden",
  "Rejected",
];
/** A server that accepts and then drops each connection must not reset the pause. */
export const STEADY_AFTER_MS = 5_000;

/** `random` is from 0 to 1. It spreads out the clients that one failure cut off together. */
export function retryAfter(loss: Loss, backoff: Backoff, random: number): Retry | undefined {
  if (FINAL_CLOSE_CODES.includes(loss.cause.closeCode)) return undefined;
  if (FINAL_CODES.includes(loss.cause.code)) return undefined;
  const attempt = loss.upForMs >= STEADY_AFTER_MS ? 1 : loss.attempt + 1;
  if (attempt > backoff.attempts) return undefined;
  const doubled = backoff.firstDelayMs * 2 ** Math.min(attempt - 1, 31);
  return { attempt, delayMs: (Math.min(doubled, backoff.maxDelayMs) * (1 + random)) / 2 };
}
