/** Each text frame is one JSON object: `{"type", "id" or "re", "body"}`. */

import { GatewayError, type ServerCode } from "./errors.js";

export interface Frame {
  type: string;
  /** The id of the request that it answers. */
  re: number | undefined;
  body: unknown;
  bytes: number;
}

const utf8 = new TextEncoder();

export function byteLength(text: string): number {
  return utf8.encode(text).length;
}

export function encode(type: string, id: number | undefined, body: unknown): string {
  return JSON.stringify({ type, id, body: body ?? {} });
}

/** Reads a frame, whatever other fields it has. It gives nothing if `data` is no frame. */
export function decode(data: unknown): Frame | undefined {
  if (typeof data !== "string") return undefined;
  let parsed: unknown;
  try {
    parsed = JSON.parse(data);
  } catch {
    return undefined;
  }
  const { type, re = null, body } = fieldsOf(parsed);
  if (typeof type !== "string" || (re !== null && typeof re !== "number")) return undefined;
  return { type, re: re ?? undefined, body: body ?? {}, bytes: byteLength(data) };
}

/** The error that a frame carries, if it is one. A code from a newer gateway is passed on as it is. */
export function refusalIn(frame: Frame): GatewayError | undefined {
  if (frame.type !== "Error") return undefined;
  const { code, message } = fieldsOf(frame.body);
  if (typeof code !== "string") return new GatewayError("Malformed", "an error frame has no code");
  return new GatewayError(code as ServerCode, typeof message === "string" ? message : "refused");
}

function fieldsOf(value: unknown): Partial<Record<string, unknown>> {
  return typeof value === "object" && value !== null ? value : {};
}
