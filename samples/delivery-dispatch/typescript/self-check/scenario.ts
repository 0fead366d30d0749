/** Plays the customer and both couriers, and asserts what each of them sees. */

import assert from "node:assert/strict";

import type { Client } from "callboard-client";

import type { CouriersProtocol, CreateDeliveryReq, CustomersProtocol } from "../contract.js";
import { createDelivery } from "../http-api.js";
import type { ServerEvidence, Status } from "./server-evidence.js";
import type { WireCheck } from "./wire-check.js";

/** The bound on every wait but that for an offer to run out. */
export const PROMPTLY_MS = 15_000;
const PATIENCE_MS = 90_000;

const [A, B] = ["courier-a", "courier-b"] as const;
type Courier = typeof A | typeof B;

const SUCCESS = "delivery-success";
const REASSIGN = "delivery-reassign";
const EXHAUSTED = "delivery-exhausted";

const deliveredBy = (courier: Courier): Status[] => [
  ["Accepted", courier],
  ["PickedUp", courier],
  ["Delivered", courier],
];
const SUCCEEDS: Status[] = [["Assigned", A], ...deliveredBy(A)];
const IS_REASSIGNED: Status[] = [["Assigned", A], ["Reassigned", B], ...deliveredBy(B)];
const FAILS: Status[] = [
  ["Assigned", A],
  ["Reassigned", B],
  ["Failed", null],
];

export interface Cast {
  http: string;
  couriers: Record<Courier, Client<CouriersProtocol>>;
  customer: Client<CustomersProtocol>;
  evidence: ServerEvidence;
  wire: WireCheck;
}

export class Scenario {
  constructor(private readonly cast: Cast) {}

  async run(): Promise<void> {
    await this.bindAndSubscribe();
    await this.success();
    await this.reassignment();
    await this.exhaustion();
    await this.nothingMoreComes();
    console.log("deliverydispatch-reassignment=completed");

    this.cast.wire.verdict();
    await this.checkEvidence();
    console.log("deliverydispatch-server-evidence=completed");
    console.log("deliverydispatch=completed");
  }

  private async bindAndSubscribe(): Promise<void> {
    for (const courierId of [A, B]) {
      const bound = await this.cast.couriers[courierId].request("BindCourierSessionReq", {
        courierId,
      });
      assert.deepEqual(bound, { courierId });
    }
    for (const deliveryId of [SUCCESS, REASSIGN, EXHAUSTED]) {
      assert.deepEqual(await this.cast.customer.request("SubscribeDeliveryReq", { deliveryId }), {
        deliveryId,
      });
    }
  }

  private async success(): Promise<void> {
    await this.create(SUCCESS);
    await this.expectOffer(A, SUCCESS).catch((error: unknown) => {
      throw new Error(
        `${String(error)}. A server offers each id once, so restart it between checks`,
      );
    });
    await this.decide(A, SUCCESS, true);
    await this.expectStatuses(SUCCESS, SUCCEEDS);
  }

  private async reassignment(): Promise<void> {
    await this.create(REASSIGN);
    await this.expectOffer(A, REASSIGN);
    await this.expectOffer(B, REASSIGN, PATIENCE_MS);
    await this.decide(B, REASSIGN, true);
    await this.expectStatuses(REASSIGN, IS_REASSIGNED);

    // Only now does A answer. The record of it shows that Dispatch has seen the decision.
    await this.decide(A, REASSIGN, true);
    await this.cast.evidence.expectAttempts(REASSIGN, [
      [1, A, "offered"],
      [1, A, "expired"],
      [2, B, "offered"],
      [2, B, "accepted"],
      [1, A, "stale"],
    ]);
  }

  private async exhaustion(): Promise<void> {
    await this.create(EXHAUSTED);
    for (const courier of [A, B]) {
      await this.expectOffer(courier, EXHAUSTED);
      await this.decide(courier, EXHAUSTED, false);
    }
    await this.expectStatuses(EXHAUSTED, FAILS);
  }

  /** Neither the late decision nor the failure may have brought a further push. */
  private async nothingMoreComes(): Promise<void> {
    // An actor's pushes and replies arrive in order, so each reply flushes what went before.
    await this.bindAndSubscribe();
    const { customer, couriers } = this.cast;
    assert.deepEqual([customer.unread, couriers[A].unread, couriers[B].unread], [0, 0, 0]);
  }

  private async checkEvidence(): Promise<void> {
    const { evidence } = this.cast;
    await evidence.expectAttempts(SUCCESS, [
      [1, A, "offered"],
      [1, A, "accepted"],
    ]);
    await evidence.expectAttempts(EXHAUSTED, [
      [1, A, "offered"],
      [1, A, "rejected"],
      [2, B, "offered"],
      [2, B, "rejected"],
    ]);
    evidence.expectStatuses(SUCCESS, SUCCEEDS);
    evidence.expectStatuses(REASSIGN, IS_REASSIGNED);
    evidence.expectStatuses(EXHAUSTED, FAILS);
  }

  private async create(deliveryId: string): Promise<void> {
    const created = await createDelivery(this.cast.http, {
      ...routeOf(deliveryId),
      customerId: "customer-1",
    });
    assert.deepEqual(created, { deliveryId });
  }

  private async expectOffer(
    courierId: Courier,
    deliveryId: string,
    timeoutMs = PROMPTLY_MS,
  ): Promise<void> {
    const offer = await this.cast.couriers[courierId].waitFor("OfferDeliveryNotify", { timeoutMs });
    assert.deepEqual(offer, { ...routeOf(deliveryId), courierId });
  }

  private decide(courierId: Courier, deliveryId: string, accepted: boolean): Promise<void> {
    const reason = accepted ? null : "too far";
    return this.cast.couriers[courierId].send("CourierDecisionMsg", {
      deliveryId,
      courierId,
      accepted,
      reason,
    });
  }

  /** Takes the next pushes whichever delivery they are for, so a stray one fails the check. */
  private async expectStatuses(deliveryId: string, expected: Status[]): Promise<void> {
    for (const [status, courierId] of expected) {
      const { occurredAtUnixMs, ...push } =
        await this.cast.customer.waitFor("DeliveryStatusNotify");
      assert.deepEqual({ courierId: null, ...push }, { deliveryId, status, courierId });
      assert.ok(occurredAtUnixMs > 0);
    }
  }
}

function routeOf(deliveryId: string): Omit<CreateDeliveryReq, "customerId"> {
  return {
    deliveryId,
    pickupAddress: `The depot of ${deliveryId}`,
    dropoffAddress: `The door of ${deliveryId}`,
  };
}
