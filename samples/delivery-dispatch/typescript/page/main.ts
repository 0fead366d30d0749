/** Connects the customer and each courier, and feeds what they hear to the board. */

import { type Client, connect, GatewayError, type Options, type Protocol } from "callboard-client";

import type { CouriersProtocol, CustomersProtocol } from "../contract.js";
import { createDelivery } from "../http-api.js";
import { after, EMPTY, type Event, type Offer, offersTo, phaseOf, unfinished } from "./board.js";
import { loadSettings, reachable, type Settings } from "./settings.js";
import * as view from "./view.js";

const TICK_MS = 100;
const BACKOFF = { maxDelayMs: 3000 };

let board = EMPTY;
const painters: (() => void)[] = [];
let nextTick: ReturnType<typeof setTimeout> | undefined;

function apply(event: Event): void {
  board = after(board, event);
  paint();
}

function paint(): void {
  clearTimeout(nextTick);
  const isCounting = board.offers.some((offer) => phaseOf(offer, Date.now()) === "open");
  if (isCounting) nextTick = setTimeout(paint, TICK_MS);
  for (const painter of painters) painter();
}

function report(error: unknown): void {
  view.showProblem(error instanceof Error ? error.message : String(error));
}

function freshId(prefix: string): string {
  const [random = 0] = crypto.getRandomValues(new Uint32Array(1));
  return `${prefix}-${random.toString(16).padStart(8, "0")}`;
}

/** Keeps a panel's stream, which the visitor can open again once it has ended for good. */
async function openStream<P extends Protocol>(
  settings: Settings,
  panel: HTMLElement,
  url: URL,
  bind: NonNullable<Options<P>["bind"]>,
  listen: (client: Client<P>) => void,
): Promise<() => Client<P>> {
  let client: Client<P> | undefined;
  async function open(): Promise<void> {
    view.showLink(panel, undefined);
    const onState = view.showLink.bind(undefined, panel);
    try {
      client = await connect<P>(url, { bind, backoff: BACKOFF, onState, onError: report });
      listen(client);
    } catch (cause) {
      if (!(cause instanceof GatewayError)) throw cause;
      onState({ name: "closed", cause });
      const advice = `Open ${settings.origin}/, or start the server with --allow-origin ${location.origin}`;
      report(
        location.origin === settings.origin
          ? cause
          : `The streams are closed to this address. ${advice}`,
      );
    }
  }
  view.onConnect(panel, () => {
    view.showProblem("");
    open().catch(report);
  });
  await open();
  return () => {
    if (!client) throw new Error("Connect first.");
    return client;
  };
}

async function playCourier(settings: Settings, courierId: string): Promise<void> {
  const { offerDeadlineMs } = settings;
  const panel = view.addCourierPanel(courierId);
  const stream = await openStream<CouriersProtocol>(
    settings,
    panel,
    reachable(settings.courierUrl),
    (session) => session.request("BindCourierSessionReq", { courierId }),
    (client) =>
      client.on("OfferDeliveryNotify", (offer) => {
        apply({ kind: "offered", offer: { ...offer, runsOutAt: Date.now() + offerDeadlineMs } });
        view.announce(`${courierId} has an offer`);
      }),
  );
  async function answer(offer: Offer, accepted: boolean): Promise<void> {
    await stream().send("CourierDecisionMsg", {
      deliveryId: offer.deliveryId,
      courierId,
      accepted,
    });
    apply({ kind: "answered", offer, accepted, now: Date.now() });
  }
  painters.push(() => {
    const time = { now: Date.now(), offerDeadlineMs };
    view.showOffers(
      panel,
      offersTo(board, courierId),
      time,
      (...choice) => void answer(...choice).catch(report),
    );
  });
  paint();
}

/** It returns how to order. Each visit is a customer of its own, so two never take each other's binding. */
async function playCustomer(
  settings: Settings,
): Promise<(pickup: string, dropoff: string) => Promise<void>> {
  const customerId = freshId("visitor");
  const url = reachable(settings.customerUrl);
  url.searchParams.set("customerId", customerId);
  painters.push(() => view.showDeliveries(board.deliveries));
  const stream = await openStream<CustomersProtocol>(
    settings,
    view.customerPanel,
    url,
    (session) =>
      Promise.all(
        unfinished(board).map(({ deliveryId }) =>
          session.request("SubscribeDeliveryReq", { deliveryId }),
        ),
      ),
    (client) =>
      client.on("DeliveryStatusNotify", (status) => {
        apply({ kind: "status", status });
        view.announce(`A delivery is ${status.status}`);
      }),
  );
  return async (pickupAddress, dropoffAddress) => {
    const [client, deliveryId] = [stream(), freshId("delivery")];
    const delivery = { deliveryId, customerId, pickupAddress, dropoffAddress };
    await createDelivery(location.origin, delivery);
    apply({ kind: "created", delivery });
    // The server keeps the statuses that come before the subscription.
    await client.request("SubscribeDeliveryReq", { deliveryId });
  };
}

async function start(): Promise<void> {
  const settings = await loadSettings();
  // People type `localhost`, which is another origin than the one that the server printed.
  const printed = new URL(settings.origin);
  if (location.hostname === "localhost" && location.port === printed.port)
    return location.replace(printed);

  // A courier that has yet to bind would be passed over, so orders wait for all of them.
  const couriers = settings.couriers.map((courierId) => playCourier(settings, courierId));
  const [order] = await Promise.all([playCustomer(settings), ...couriers]);
  view.onOrder((pickup, dropoff) => {
    view.showProblem("");
    order(pickup, dropoff).catch(report);
  });
}

start().catch(report);
