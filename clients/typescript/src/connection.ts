import { type Call, sessionOver } from "./calls.js";
import { GatewayError } from "./errors.js";
import type { Settings, Socket } from "./options.js";
import type { Session } from "./protocol.js";
import type { Wait } from "./wait.js";
import { decode, type Frame, refusalIn } from "./wire.js";

const OPEN = 1;

type Timer = ReturnType<typeof setTimeout>;

/** One socket, from before it opens until it ends. It matches replies to their requests. */
export class Connection {
  /** Calls that go to this socket or fail. */
  readonly session: Session;
  /** Resolves with the reason for the end. */
  readonly ended: Promise<GatewayError>;
  readonly #settings: Settings;
  readonly #onPush: (push: Frame) => void;
  readonly #unanswered = new Map<number, Wait<unknown>>();
  #announceEnd!: (cause: GatewayError) => void;
  #socket: Socket | undefined;
  #end: GatewayError | undefined;
  #silence: Timer | undefined;

  constructor(settings: Settings, nextId: () => number, onPush: (push: Frame) => void) {
    this.#settings = settings;
    this.#onPush = onPush;
    this.session = sessionOver((call) => this.write(call), nextId, settings);
    this.ended = new Promise((resolve) => (this.#announceEnd = resolve));
  }

  get isOpen(): boolean {
    return !this.#end && this.#socket?.readyState === OPEN;
  }

  async open(url: string): Promise<void> {
    if (this.#end) throw this.#end;
    const socket = (this.#socket = this.#settings.openSocket(url));
    let hasOpened = false;
    socket.addEventListener("message", ({ data }) => this.#receive(data));
    socket.addEventListener("close", ({ code }) => {
      this.drop(new GatewayError("Disconnected", `closed with ${code}`, { closeCode: code }));
    });
    await new Promise<void>((resolve, reject) => {
      socket.addEventListener("open", () => {
        hasOpened = true;
        resolve();
      });
      // Once it is open, a close follows each error, and has the code.
      socket.addEventListener("error", (event) => {
        if (!hasOpened) this.drop(new GatewayError("ConnectFailed", reasonIn(event)));
      });
      void this.ended.then(reject);
    });
    this.#restartHeartbeat();
  }

  write({ text, bytes, id, wait }: Call): void {
    const { calls, unsentBytes } = this.#settings.limits;
    if (!this.#socket || !this.isOpen) {
      return wait.reject(this.#end ?? new GatewayError("Disconnected", "the socket is closing"));
    }
    if (this.#socket.bufferedAmount + bytes > unsentBytes) {
      return wait.reject(new GatewayError("Overflow", "too much is waiting to be written"));
    }
    if (id !== undefined && this.#unanswered.size >= calls) {
      return wait.reject(new GatewayError("Overflow", "too many requests are unanswered"));
    }
    this.#socket.send(text);
    if (id === undefined) return wait.resolve(undefined);
    this.#unanswered.set(id, wait);
    wait.onEnd(() => this.#unanswered.delete(id));
  }

  /** Says goodbye, which the gateway answers once it has handled all that came before. */
  async close(): Promise<void> {
    const giveUp = (): unknown => this.drop(new GatewayError("Disconnected", "the client closed"));
    if (this.isOpen) this.#socket?.close(1000);
    else giveUp();
    const timer = setTimeout(giveUp, this.#settings.timeoutMs);
    await this.ended;
    clearTimeout(timer);
  }

  /** Ends it now. It returns the reason for the end, which may be an earlier one. */
  drop(cause: GatewayError): GatewayError {
    if (this.#end) return this.#end;
    this.#end = cause;
    clearTimeout(this.#silence);
    if (this.#socket?.terminate) this.#socket.terminate();
    else this.#socket?.close();
    // Whatever ended the connection, all that its requests can know is that they may have run.
    const lost =
      cause.code === "Disconnected"
        ? cause
        : new GatewayError("Disconnected", cause.message, { cause });
    for (const wait of this.#unanswered.values()) wait.reject(lost);
    this.#announceEnd(cause);
    return cause;
  }

  #receive(data: unknown): void {
    if (this.#end) return;
    const frame = decode(data);
    if (!frame)
      return void this.drop(new GatewayError("Malformed", "the server sent no frame of a gateway"));
    this.#restartHeartbeat();
    const refusal = refusalIn(frame);
    if (frame.re === undefined)
      return refusal ? this.#settings.onError(refusal) : this.#onPush(frame);
    // A reply that comes after its request has timed out is dropped.
    const wait = this.#unanswered.get(frame.re);
    if (refusal) wait?.reject(refusal);
    else wait?.resolve(frame.body);
  }

  /** A page cannot see pings, so it asks. Any frame shows life, even the refusal of this type. */
  #restartHeartbeat(): void {
    const { heartbeatMs, timeoutMs } = this.#settings;
    if (heartbeatMs === undefined || this.#end) return;
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => {
      this.session.request("Heartbeat", {}).catch(() => undefined);
      const silent = new GatewayError("Disconnected", "the gateway has gone silent", {
        closeCode: 1006,
      });
      this.#silence = setTimeout(() => this.drop(silent), timeoutMs);
    }, heartbeatMs);
  }
}

/** A browser does not say why a socket failed. */
function reasonIn(event: object): string {
  const message = "message" in event ? event.message : undefined;
  return typeof message === "string" && message !== "" ? message : "refused or unreachable";
}
