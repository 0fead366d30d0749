import { AckPolicy, DeliverPolicy, jetstreamManager, type JsMsg } from "@nats-io/jetstream";
import { nanos } from "@nats-io/nats-core";
import { header, type Delivery, type Open } from "./peer.js";

/** A stream as the contract declares it. Times are in milliseconds. */
interface Stream {
  name: string;
  ackWait: number;
  maxDeliver?: number;
  expire?: number;
}

/** Requests that are fetched ahead wait with their `ackWait` running, so they are few. */
const FETCH_AHEAD = 256;
const MAX_UNACKNOWLEDGED = 16_384;
const STORE_TIMEOUT = 2000;
const STORE_PAUSE = 100;

/** The name that `callboard provision` and a Rust peer give this consumer. */
async function consumerName(filter: string): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(` ${filter}`));
  const unique = new DataView(digest).getBigUint64(0).toString(16).padStart(16, "0");
  const readable = [...filter].slice(0, 64).join("").replace(/[^A-Za-z0-9]/gu, "_");
  return `callboard-peer-${readable}-${unique}`;
}

/** Takes requests through a durable consumer, and acknowledges each once its result is stored. */
function stored(stream: Stream): Open {
  return async (nats, filter, maxJobs) => {
    const [manager, name] = await Promise.all([jetstreamManager(nats), consumerName(filter)]);
    const client = manager.jetstream();
    const consumer = await client.consumers.get(stream.name, name).catch(async () => {
      await manager.consumers.add(stream.name, {
        durable_name: name,
        filter_subject: filter,
        deliver_policy: DeliverPolicy.All,
        ack_policy: AckPolicy.Explicit,
        ack_wait: nanos(stream.ackWait),
        max_deliver: stream.maxDeliver ?? -1,
        max_ack_pending: MAX_UNACKNOWLEDGED,
      });
      return client.consumers.get(stream.name, name);
    });
    const messages = await consumer.consume({ max_messages: Math.min(maxJobs, FETCH_AHEAD) });

    function deliveryOf(message: JsMsg, reply: string | undefined, deadline: number): Delivery {
      return {
        subject: message.subject,
        text: message.string(),
        headers: message.headers,
        reply,
        isOverdue: stream.expire !== undefined,
        isCrowded: false,
        async answer(subject, text, headers): Promise<unknown> {
          for (;;) {
            try {
              return await client.publish(subject, text, { headers, timeout: STORE_TIMEOUT });
            } catch (error) {
              if (nats.isClosed() || Date.now() >= deadline) throw error;
              await new Promise((go) => setTimeout(go, STORE_PAUSE));
            }
          }
        },
        async settle(job): Promise<void> {
          const extension = setInterval(() => nats.isClosed() || message.working(), stream.ackWait / 3);
          if (await job().finally(() => clearInterval(extension))) message.ack();
        },
      };
    }

    async function* requests(): AsyncGenerator<Delivery> {
      for await (const message of messages) {
        const reply = header(message.headers, "Callboard-Reply");
        // A one-way request's deadline was for storing it, so only its expiry counts.
        const deadline = (reply && Number(header(message.headers, "Callboard-Deadline"))) || Infinity;
        const expiry = message.time.getTime() + (stream.expire ?? Infinity);
        if (Date.now() < Math.min(deadline, expiry)) yield deliveryOf(message, reply, deadline);
        else message.ack();
      }
    }
    return { requests: requests(), close: () => messages.close() };
  };
}
