/** A WebSocket server on loopback, whose side of each conversation a test plays. */

import { once } from "node:events";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";

import { type Client, connect, type Options, type State } from "callboard-client";
import { WebSocket, WebSocketServer } from "ws";

export interface Frame {
  type: string;
  id?: number;
  body: unknown;
}

/** Only a failing test sits through it. */
export const PATIENCE_MS = 20_000;

/** Values in the order in which they came, for a test to await one by one. */
export class Queue<T> {
  readonly #values: T[] = [];
  readonly #takers: ((value: T) => void)[] = [];

  get length(): number {
    return this.#values.length;
  }

  readonly put = (value: T): void => {
    const taker = this.#takers.shift();
    if (taker) taker(value);
    else this.#values.push(value);
  };

  next(): Promise<T> {
    if (this.#values.length > 0) return Promise.resolve(this.#values.shift() as T);
    return new Promise((resolve, reject) => {
      this.#takers.push(resolve);
      setTimeout(() => reject(new Error("nothing came")), PATIENCE_MS).unref();
    });
  }
}

/** The server's end of one connection. */
export class Peer {
  readonly frames = new Queue<Frame>();
  readonly closed: Promise<number>;

  constructor(
    readonly socket: WebSocket,
    readonly path: string | undefined,
  ) {
    socket.on("message", (data: Buffer) => this.frames.put(JSON.parse(data.toString()) as Frame));
    this.closed = once(socket, "close").then(([code]) => code as number);
  }

  write(frame: object): void {
    this.socket.send(JSON.stringify(frame));
  }

  push(type: string, ...bodies: unknown[]): void {
    for (const body of bodies) this.write({ type, body });
  }

  /** Answers the next request, and returns it. */
  async answer(body: unknown = {}, type = "Reply"): Promise<Frame> {
    const request = await this.frames.next();
    this.write({ type, re: request.id, body });
    return request;
  }

  refuse(code: string): Promise<Frame> {
    return this.answer({ code, message: "no" }, "Error");
  }
}

export class Gateway {
  readonly peers = new Queue<Peer>();
  readonly states = new Queue<State>();
  readonly errors = new Queue<unknown>();
  /** Whether an upgrade is let in. */
  admits = true;
  readonly #test: TestContext;
  readonly #server = new WebSocketServer({
    host: "127.0.0.1",
    port: 0,
    verifyClient: (): boolean => this.admits,
  });

  private constructor(test: TestContext) {
    this.#test = test;
    this.#server.on("connection", (socket, { url }) => this.peers.put(new Peer(socket, url)));
    test.after(() => {
      this.admits = false;
      for (const socket of this.#server.clients) socket.terminate();
      this.#server.close();
    });
  }

  static async start(test: TestContext): Promise<Gateway> {
    const gateway = new Gateway(test);
    await once(gateway.#server, "listening");
    return gateway;
  }

  get url(): string {
    return `ws://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** A client with short pauses, which ends with the test. */
  async connect(options: Options = {}, url = (): string => this.url): Promise<Client> {
    const client = await connect(url, {
      timeoutMs: PATIENCE_MS,
      openSocket: (url) => new WebSocket(url),
      onState: this.states.put,
      onError: this.errors.put,
      ...options,
      backoff: { firstDelayMs: 2, maxDelayMs: 8, ...options.backoff },
    });
    this.#test.after(() => client.close());
    return client;
  }

  /** Skips to the next state of this name. */
  async reached<Name extends State["name"]>(name: Name): Promise<State & { name: Name }> {
    for (;;) {
      const state = await this.states.next();
      if (state.name === name) return state as State & { name: Name };
    }
  }
}

/** A connected client and its peer. A `Bind` request, if the options make one, has been answered. */
export async function pair(
  test: TestContext,
  options: Options = {},
): Promise<{ gateway: Gateway; client: Client; peer: Peer }> {
  const gateway = await Gateway.start(test);
  const connecting = gateway.connect(options);
  const peer = await gateway.peers.next();
  if (options.bind) await peer.answer();
  return { gateway, client: await connecting, peer };
}

/** Resolves once the client has read all that the peer wrote before. */
export async function flush(client: Client, peer: Peer): Promise<void> {
  await Promise.all([client.request("Flush", {}), peer.answer()]);
}
