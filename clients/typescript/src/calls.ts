/** Turns requests and sends into frames, each with its bounded wait. */

import { GatewayError } from "./errors.js";
import type { Settings } from "./options.js";
import type { CallOptions, Session } from "./protocol.js";
import { Wait } from "./wait.js";
import { byteLength, encode } from "./wire.js";

export interface Call {
  text: string;
  bytes: number;
  /** A send has none. */
  id: number | undefined;
  wait: Wait<unknown>;
}

/** A session that gives its calls to `route`, in the order in which they are made. */
export function sessionOver(
  route: (call: Call) => void,
  nextId: () => number,
  settings: Settings,
): Session {
  async function call(
    type: string,
    id: number | undefined,
    body: unknown,
    { timeoutMs = settings.timeoutMs, signal }: CallOptions = {},
  ): Promise<unknown> {
    const text = encode(type, id, body);
    const [bytes, limit] = [byteLength(text), settings.limits.frameBytes];
    // The gateway would close the connection, and so fail every other call too.
    if (bytes > limit)
      throw new GatewayError("Overflow", `${type} has ${bytes} bytes, not ${limit} at most`);
    const awaited = id === undefined ? `a connection to send ${type}` : `the reply to ${type}`;
    const wait = new Wait<unknown>(awaited, timeoutMs, signal);
    route({ text, bytes, id, wait });
    return wait.promise;
  }
  return {
    request: (type, body, options) => call(type, nextId(), body, options),
    send: async (type, body, options) => {
      await call(type, undefined, body, options);
    },
  };
}
