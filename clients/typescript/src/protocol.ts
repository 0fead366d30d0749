/** The types that tie each message's name to its body. */

/** A stream's messages, by name. `callboard generate typescript` writes one for each `ws` channel. */
export interface Protocol {
  /** Each is `{ body, reply }`. */
  requests: object;
  sends: object;
  pushes: object;
}

/** Any name, with any body. */
export interface Untyped {
  requests: Record<string, { body: unknown; reply: unknown }>;
  sends: Record<string, unknown>;
  pushes: Record<string, unknown>;
}

export type NameIn<Messages> = keyof Messages & string;
export type BodyOf<Request> = Request extends { body: infer Body } ? Body : never;
export type ReplyOf<Request> = Request extends { reply: infer Reply } ? Reply : never;

export interface CallOptions {
  /** In place of the client's `timeoutMs`. */
  timeoutMs?: number | undefined;
  /** Ends the wait with the signal's reason. What has been written is not taken back. */
  signal?: AbortSignal | undefined;
}

export interface WaitOptions<Push> extends CallOptions {
  /** Which push to take. The others stay. */
  where?: ((push: Push) => boolean) | undefined;
}

/** What can be said to a gateway. */
export interface Session<P extends Protocol = Untyped> {
  /** Makes a request, and resolves with its reply. It is written at most once. */
  request<Type extends NameIn<P["requests"]>>(
    type: Type,
    body: BodyOf<P["requests"][Type]>,
    options?: CallOptions,
  ): Promise<ReplyOf<P["requests"][Type]>>;

  /** Resolves once the socket has the message. If the gateway refuses it, `onError` is told. */
  send<Type extends NameIn<P["sends"]>>(
    type: Type,
    body: P["sends"][Type],
    options?: CallOptions,
  ): Promise<void>;
}
