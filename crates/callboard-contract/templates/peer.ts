import { headers, type MsgHdrs, type NatsConnection } from "@nats-io/nats-core";

/** One attempt of one branch. `operation` and `branch` name the work, which may come more than once. */
export interface Job<Payload> {
  payload: Payload;
  operation: string;
  branch: string;
  /** Counts from 1. An anycast's attempt is a fence: a write from an earlier one is stale. */
  attempt: number;
  /** When the operation ends at the latest, in milliseconds since 1970. */
  deadline: number | undefined;
  /** The parameters of the subject on which it came, `peer` among them. */
  parameters: Record<string, string>;
  cause: string | undefined;
  traceparent: string | undefined;
  /** Aborts if the job is cancelled. Throwing then acknowledges that. */
  signal: AbortSignal;
}

export type Work<Payload, Result> = (job: Job<Payload>) => Result | Promise<Result>;

/** A code from 500 to 599 has the branch tried again, as any other error does. The rest fail it. */
export class JobError extends Error {
  readonly code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

export interface PeerOptions {
  /** How many jobs run at once; the default is 1,024. With 1 they run in order. */
  maxJobs?: number;
  /** Hears of each failure that no coordinator can be told of. The default is `console.error`. */
  onError?: (error: unknown) => void;
}

export interface Serving {
  /** Takes no more requests, and waits until the jobs that it has are answered. */
  stop(): Promise<void>;
}

/** What the contract asks of a peer on one channel. Times are in milliseconds. */
export interface Post {
  isName: (text: string) => boolean;
  requests: string;
  cancellations: string[];
  renew?: number;
  open?: Open;
}

export type Open = (nats: NatsConnection, filter: string, maxJobs: number) => Promise<Intake>;

export interface Intake {
  requests: AsyncIterable<Delivery>;
  close(): Promise<unknown>;
}

/** A request, with the way to answer it. */
export interface Delivery {
  subject: string;
  text: string;
  headers: MsgHdrs | undefined;
  reply: string | undefined;
  /** Whether to claim it at once, because it has been waiting with its time running. */
  isOverdue: boolean;
  /** Whether too many others wait behind it. */
  isCrowded: boolean;
  answer(subject: string, text: string, headers: MsgHdrs): unknown;
  /** Runs the job, which says whether the request is dealt with. */
  settle(job: () => Promise<boolean>): Promise<unknown>;
}

const MAX_JOBS = 1024;
const MAX_WAITING = 65_536;
const MAX_EARLY_CANCELS = 4096;
const MAX_ERROR_LENGTH = 512;

/** Some clients change the case of names. */
export function header(all: MsgHdrs | undefined, name: string): string | undefined {
  const key = all?.keys().find((it) => it.toLowerCase() === name.toLowerCase());
  return key === undefined ? undefined : all?.get(key);
}

function headersOf(fields: Record<string, string>): MsgHdrs {
  const all = headers();
  for (const [name, value] of Object.entries(fields)) all.set(name, value);
  return all;
}

const subscribed: Open = (nats, filter) => {
  const subscription = nats.subscribe(filter);
  async function* requests(): AsyncGenerator<Delivery> {
    for await (const message of subscription) {
      yield {
        subject: message.subject,
        text: message.string(),
        headers: message.headers,
        reply: header(message.headers, "Callboard-Reply") ?? (message.reply || undefined),
        isOverdue: false,
        isCrowded: subscription.getPending() > MAX_WAITING,
        answer: (subject, text, headers) => nats.publish(subject, text, { headers }),
        settle: (job) => job(),
      };
    }
  }
  return Promise.resolve({ requests: requests(), close: () => subscription.drain() });
};

/** The running jobs, and the cancellations that reach them. Either may be read first. */
class Desk {
  private readonly running = new Map<string, Map<number, AbortController>>();
  private readonly cancelled = new Map<string, number>();

  private static identify(all: MsgHdrs | undefined): [string, number] {
    const names = ["Callboard-Operation", "Callboard-Branch"].map((name) => header(all, name));
    return [JSON.stringify(names), Number(header(all, "Callboard-Attempt"))];
  }

  /** Runs a job, unless this attempt is running already, as when a stream delivers it again. */
  async run(request: Delivery, job: (signal: AbortSignal) => Promise<unknown>): Promise<unknown> {
    const [branch, attempt] = Desk.identify(request.headers);
    const controller = new AbortController();
    if (Number.isNaN(attempt)) return job(controller.signal);
    const attempts = this.running.get(branch) ?? new Map<number, AbortController>();
    if (attempts.has(attempt)) return;
    this.running.set(branch, attempts.set(attempt, controller));
    if (attempt <= (this.cancelled.get(branch) ?? 0)) controller.abort();
    return job(controller.signal).finally(() => {
      attempts.delete(attempt);
      if (attempts.size === 0) this.running.delete(branch);
    });
  }

  /** A cancellation ends its own attempt, and the earlier ones of its branch. */
  cancel(all: MsgHdrs | undefined): void {
    const [branch, latest] = Desk.identify(all);
    if (Number.isNaN(latest)) return;
    for (const [attempt, controller] of this.running.get(branch) ?? []) {
      if (attempt <= latest) controller.abort();
    }
    this.cancelled.set(branch, Math.max(latest, this.cancelled.get(branch) ?? 0));
    const [oldest] = this.cancelled.keys();
    if (oldest && this.cancelled.size > MAX_EARLY_CANCELS) this.cancelled.delete(oldest);
  }
}

const isParameter = (token: string): boolean => token.startsWith("{");

function jobOf<Payload>(request: Delivery, address: string, signal: AbortSignal): Job<Payload> {
  let payload: Payload;
  try {
    payload = JSON.parse(request.text || "null") as Payload;
  } catch (error) {
    throw new JobError(400, `invalid request: ${String(error)}`);
  }
  const values = request.subject.split(".");
  const parameters = address
    .split(".")
    .flatMap((token, at) => (isParameter(token) ? [[token.slice(1, -1), values[at] ?? ""] as const] : []));
  const read = (name: string): string | undefined => header(request.headers, name);
  return {
    payload,
    operation: read("Callboard-Operation") ?? "",
    branch: read("Callboard-Branch") ?? "",
    attempt: Number(read("Callboard-Attempt") ?? 1),
    deadline: Number(read("Callboard-Deadline")) || undefined,
    parameters: Object.fromEntries(parameters),
    cause: read("Callboard-Cause"),
    traceparent: read("traceparent"),
    signal,
  };
}

const codeOf = (error: unknown): number => (error instanceof JobError ? error.code : 500);

function failure(error: unknown): MsgHdrs {
  const message = error instanceof Error ? error.message : String(error);
  return headersOf({
    "Nats-Service-Error": message.replace(/\p{Cc}/gu, " ").slice(0, MAX_ERROR_LENGTH).trim() || "failed",
    "Nats-Service-Error-Code": String(codeOf(error)),
  });
}

/** Serves one channel. It resolves once the server knows that the peer is listening. */
async function serve<Payload, Result>(
  nats: NatsConnection,
  peer: string,
  work: Work<Payload, Result>,
  { maxJobs = MAX_JOBS, onError = console.error }: PeerOptions,
  post: Post,
): Promise<Serving> {
  if (!post.isName(peer)) throw new RangeError(`${JSON.stringify(peer)} is not a valid peer`);
  if (!(maxJobs >= 1)) throw new RangeError("maxJobs is at least 1");
  const filterOf = (address: string): string =>
    address
      .split(".")
      .map((token) => (token === "{peer}" ? peer : isParameter(token) ? "*" : token))
      .join(".");

  function claim(reply: string): void {
    try {
      nats.publish(reply, "", { headers: headersOf({ "Callboard-Progress": "working" }) });
    } catch (error) {
      onError(error);
    }
  }

  async function attend(request: Delivery, signal: AbortSignal): Promise<boolean> {
    const { reply } = request;
    if (reply && (request.isOverdue || (post.open && post.renew))) claim(reply);
    const renewal = reply && post.renew ? setInterval(claim, post.renew, reply) : undefined;
    let [text, fields] = ["", headers()];
    try {
      signal.throwIfAborted();
      if (request.isCrowded) throw new JobError(503, "too many requests are waiting");
      text = JSON.stringify((await work(jobOf(request, post.requests, signal))) ?? null);
      if (new TextEncoder().encode(text).length > (nats.info?.max_payload ?? Infinity)) {
        throw new JobError(400, "invalid result: it is larger than a message may be");
      }
    } catch (error) {
      if (!reply && !signal.aborted) {
        onError(error);
        return Math.trunc(codeOf(error) / 100) !== 5;
      }
      [text, fields] = ["", signal.aborted ? headersOf({ "Callboard-Progress": "stopped" }) : failure(error)];
    } finally {
      clearInterval(renewal);
    }
    if (reply) await request.answer(reply, text, fields);
    return true;
  }

  const intake = await (post.open ?? subscribed)(nats, filterOf(post.requests), maxJobs);
  const [desk, jobs] = [new Desk(), new Set<Promise<unknown>>()];
  const cancellations = post.cancellations.map((address) =>
    nats.subscribe(filterOf(address), {
      callback: (error, message) => (error ? onError(error) : desk.cancel(message.headers)),
    }),
  );

  async function takeRequests(): Promise<void> {
    let makeRoom = (): void => undefined;
    for await (const request of intake.requests) {
      const job = desk.run(request, (signal) => request.settle(() => attend(request, signal))).catch(onError);
      jobs.add(job);
      void job.finally(() => {
        jobs.delete(job);
        makeRoom();
      });
      if (jobs.size >= maxJobs && !request.isCrowded) await new Promise<void>((go) => (makeRoom = go));
    }
  }

  const taking = takeRequests().catch(onError);
  await nats.flush();
  return {
    async stop(): Promise<void> {
      await intake.close();
      await taking;
      await Promise.all(jobs);
      for (const subscription of cancellations) subscription.unsubscribe();
      await nats.flush();
    },
  };
}
