import assert from "node:assert/strict";
import { test } from "node:test";

import {
  after,
  EMPTY,
  type Event,
  MAX_CARDS,
  type Offer,
  offersTo,
  phaseOf,
  unfinished,
} from "../page/board.js";

const ROUTE = { pickupAddress: "depot", dropoffAddress: "door" };

function offer(courierId: string, deliveryId: string): Offer {
  return { ...ROUTE, courierId, deliveryId, runsOutAt: 100 };
}

function created(deliveryId: string): Event {
  return { kind: "created", delivery: { ...ROUTE, deliveryId, customerId: "visitor" } };
}

test("the oldest card makes room, and a busy courier pushes out none of another's", () => {
  const ids = Array.from({ length: MAX_CARDS + 1 }, (_, index) => String(index));
  const events = ids.flatMap((id): Event[] => [
    created(id),
    { kind: "offered", offer: offer("a", id) },
  ]);
  const board = events.reduce(after, after(EMPTY, { kind: "offered", offer: offer("b", "0") }));
  const newest = ids.slice(1).reverse();
  assert.deepEqual(
    board.deliveries.map((it) => it.deliveryId),
    newest,
  );
  assert.deepEqual(
    offersTo(board, "a").map((it) => it.deliveryId),
    newest,
  );
  assert.equal(offersTo(board, "b").length, 1);
});

test("only the first answer counts, and one at the deadline is late", () => {
  const open = offer("a", "d");
  const phaseAfter = (...answers: [accepted: boolean, now: number][]): string[] =>
    answers
      .map(([accepted, now]): Event => ({ kind: "answered", offer: open, accepted, now }))
      .reduce(after, after(EMPTY, { kind: "offered", offer: open }))
      .offers.map((it) => phaseOf(it, 100));
  assert.deepEqual(phaseAfter(), ["ranOut"]);
  assert.deepEqual(phaseAfter([false, 98], [true, 99]), ["rejected"]);
  assert.deepEqual(phaseAfter([true, 100]), ["late"]);
});

test("a delivery that has ended needs no new subscription", () => {
  const events = (["Reassigned", "Delivered", "Failed"] as const).flatMap((status): Event[] => [
    created(status),
    { kind: "status", status: { deliveryId: status, status, occurredAtUnixMs: 1 } },
  ]);
  assert.deepEqual(
    unfinished(events.reduce(after, EMPTY)).map((it) => it.deliveryId),
    ["Reassigned"],
  );
});
