/** The codes with which a gateway refuses. */
export type ServerCode =
  | "BadFrame"
  | "UnknownType"
  | "NotBound"
  | "Forbidden"
  | "Rejected"
  | "Unavailable"
  | "DeadlineExceeded"
  | "CapacityExceeded"
  | "Internal";

/** The codes of failures that the client finds itself. */
export type ClientCode =
  "ConnectFailed" | "TimedOut" | "Disconnected" | "Closed" | "Overflow" | "Malformed";

/** Why a call, a wait or a connection failed. */
export class GatewayError extends Error {
  override readonly name = "GatewayError";
  readonly code: ServerCode | ClientCode;
  /** The WebSocket's close code, if a close is the reason. 1006 means that there was none. */
  readonly closeCode: number | undefined;

  constructor(
    code: ServerCode | ClientCode,
    message: string,
    details: { cause?: unknown; closeCode?: number | undefined } = {},
  ) {
    super(`${code}: ${message}`, details);
    this.code = code;
    this.closeCode = details.closeCode;
  }
}
