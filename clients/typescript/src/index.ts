export { connect } from "./client.js";
export type { Client } from "./client.js";
export { GatewayError } from "./errors.js";
export type { ClientCode, ServerCode } from "./errors.js";
export type { Limits, Options, Socket, State, Url } from "./options.js";
export type { CallOptions, Protocol, Session, Untyped, WaitOptions } from "./protocol.js";
export type { Backoff } from "./reconnection.js";
