import { type Call, sessionOver } from "./calls.js";
import { Connection } from "./connection.js";
import { GatewayError } from "./errors.js";
import { Inbox } from "./inbox.js";
import { type Options, type Settings, settingsFrom, type State, type Url } from "./options.js";
import type { NameIn, Protocol, Session, Untyped, WaitOptions } from "./protocol.js";
import { retryAfter } from "./reconnection.js";
import { Wait } from "./wait.js";
import type { Frame } from "./wire.js";

/** A session with a gateway that outlasts its connections. Between two of them, calls are held. */
export interface Client<P extends Protocol = Untyped> extends Session<P> {
  readonly state: State;
  /** Resolves, with the reason, once the client has ended for good. */
  readonly closed: Promise<GatewayError>;
  /** How many pushes have come and not been taken. */
  readonly unread: number;

  /** Calls `listener` with each push of a type, the unread ones first. It returns a way to stop. */
  on<Type extends NameIn<P["pushes"]>>(
    type: Type,
    listener: (push: P["pushes"][Type]) => unknown,
  ): () => void;

  /** Takes the oldest unread push of a type, or waits for one. The wait outlasts a reconnection. */
  waitFor<Type extends NameIn<P["pushes"]>>(
    type: Type,
    options?: WaitOptions<P["pushes"][Type]>,
  ): Promise<P["pushes"][Type]>;

  /** Ends the client, and resolves once the gateway has handled all that was written. */
  close(): Promise<void>;
}

/** Connects and binds. This first try is not repeated, so that a wrong URL or token shows at once. */
export async function connect<P extends Protocol = Untyped>(
  url: Url,
  options: Options<P> = {},
): Promise<Client<P>> {
  // A protocol exists only for the compiler.
  const client = new ReconnectingClient(url, options as Options);
  await client.start();
  return client as Client as Client<P>;
}

class ReconnectingClient implements Client {
  readonly request: Session["request"];
  readonly send: Session["send"];
  readonly closed: Promise<GatewayError>;
  readonly #url: Url;
  readonly #options: Options;
  readonly #settings: Settings;
  readonly #inbox: Inbox;
  readonly #held = new Set<Call>();
  #announceEnd!: (cause: GatewayError) => void;
  #state: State = { name: "open" };
  #connection: Connection | undefined;
  #pause: ReturnType<typeof setTimeout> | undefined;
  #closing: Promise<void> | undefined;
  #lastId = 0;

  constructor(url: Url, options: Options) {
    this.#url = url;
    this.#options = options;
    this.#settings = settingsFrom(options);
    this.#inbox = new Inbox(this.#settings.limits);
    this.closed = new Promise((resolve) => (this.#announceEnd = resolve));
    const session = sessionOver((call) => this.#route(call), this.#nextId, this.#settings);
    this.request = session.request.bind(session);
    this.send = session.send.bind(session);
  }

  get state(): State {
    return this.#state;
  }

  get unread(): number {
    return this.#inbox.unread;
  }

  async start(): Promise<void> {
    const failure = await this.#connect(0);
    if (failure) throw failure;
  }

  on(type: string, listener: (push: unknown) => unknown): () => void {
    return this.#inbox.listen(type, (push) => this.#tell(listener, push));
  }

  async waitFor(type: string, options: WaitOptions<unknown> = {}): Promise<unknown> {
    const { where = () => true, timeoutMs = this.#settings.timeoutMs, signal } = options;
    const wait = new Wait<unknown>(type, timeoutMs, signal);
    this.#inbox.take({ type, where, wait });
    return wait.promise;
  }

  async close(): Promise<void> {
    this.#finish(new GatewayError("Closed", "the client was closed"));
    await (this.#closing ??= this.#connection?.close());
  }

  readonly #nextId = (): number => ++this.#lastId;

  #route(call: Call): void {
    if (this.#state.name === "closed") return call.wait.reject(closedBy(this.#state.cause));
    if (this.#state.name === "open" && this.#connection?.isOpen)
      return this.#connection.write(call);
    if (this.#held.size >= this.#settings.limits.calls) {
      return call.wait.reject(new GatewayError("Overflow", "too many calls wait for a connection"));
    }
    this.#held.add(call);
    call.wait.onEnd(() => this.#held.delete(call));
  }

  /** One try. It gives the reason if it fails, and otherwise puts the connection to use. */
  async #connect(attempt: number): Promise<GatewayError | undefined> {
    const connection = new Connection(this.#settings, this.#nextId, (push) => this.#accept(push));
    this.#connection = connection;
    const ready = new Wait<unknown>("a connection and its bind", this.#settings.timeoutMs);
    void connection.ended.then(ready.reject);
    this.#openAndBind(connection).then(ready.resolve, ready.reject);
    try {
      await ready.promise;
    } catch (cause) {
      const isOurs = cause instanceof GatewayError;
      return connection.drop(
        isOurs ? cause : new GatewayError("ConnectFailed", String(cause), { cause }),
      );
    }
    if (this.#state.name === "closed") return this.#state.cause;

    for (const call of this.#held) {
      if (!connection.isOpen) break;
      this.#held.delete(call);
      connection.write(call);
    }
    const since = performance.now();
    void connection.ended.then((cause) => this.#recover(cause, attempt, performance.now() - since));
    this.#enter({ name: "open" });
    return undefined;
  }

  async #openAndBind(connection: Connection): Promise<void> {
    await connection.open(String(typeof this.#url === "function" ? await this.#url() : this.#url));
    await this.#options.bind?.(connection.session);
  }

  #recover(cause: GatewayError, attempt: number, upForMs: number): void {
    if (this.#state.name === "closed") return;
    const retry = retryAfter({ cause, attempt, upForMs }, this.#settings.backoff, Math.random());
    if (!retry) return this.#finish(cause);
    this.#pause = setTimeout(() => {
      void this.#connect(retry.attempt).then((failure) => {
        if (failure) this.#recover(failure, retry.attempt, 0);
      });
    }, retry.delayMs);
    this.#enter({ name: "reconnecting", cause, ...retry });
  }

  #accept(push: Frame): void {
    if (this.#state.name === "closed" || this.#inbox.accept(push)) return;
    const overflow = new GatewayError(
      "Overflow",
      `too many pushes are unread, the last a ${push.type}`,
    );
    this.#connection?.drop(overflow);
    this.#finish(overflow);
  }

  #finish(cause: GatewayError): void {
    if (this.#state.name === "closed") return;
    clearTimeout(this.#pause);
    const closed = closedBy(cause);
    for (const { wait } of this.#held) wait.reject(closed);
    this.#inbox.finish(closed);
    this.#announceEnd(cause);
    this.#enter({ name: "closed", cause });
  }

  #enter(state: State): void {
    this.#state = state;
    if (this.#options.onState) this.#tell(this.#options.onState, state);
  }

  /** What the application's callback throws, now or later, must not stop the client. */
  #tell<T>(callback: (value: T) => unknown, value: T): void {
    new Promise((resolve) => resolve(callback(value))).catch(this.#settings.onError);
  }
}

function closedBy(cause: GatewayError): GatewayError {
  if (cause.code === "Closed") return cause;
  const message = `the client has ended (${cause.message})`;
  return new GatewayError("Closed", message, { cause, closeCode: cause.closeCode });
}
