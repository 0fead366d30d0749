/** What the page knows, and how each event changes that. It has no DOM, socket or clock. */

import type { CreateDeliveryReq, DeliveryStatusNotify, OfferDeliveryNotify } from "../contract.js";

/** How many deliveries the page keeps, and how many offers of each courier. The oldest makes room. */
export const MAX_CARDS = 20;

export interface Delivery extends CreateDeliveryReq {
  statuses: readonly DeliveryStatusNotify[];
}

export interface Offer extends OfferDeliveryNotify {
  runsOutAt: number;
  answer?: "accepted" | "rejected" | "late";
}

/** Each list has its newest first. */
export interface Board {
  deliveries: readonly Delivery[];
  offers: readonly Offer[];
}

export type Event =
  | { kind: "created"; delivery: CreateDeliveryReq }
  | { kind: "status"; status: DeliveryStatusNotify }
  | { kind: "offered"; offer: Offer }
  | { kind: "answered"; offer: Offer; accepted: boolean; now: number };

export type Phase = "open" | "ranOut" | NonNullable<Offer["answer"]>;

export const EMPTY: Board = { deliveries: [], offers: [] };

export function after(board: Board, event: Event): Board {
  switch (event.kind) {
    case "created": {
      const deliveries = [{ ...event.delivery, statuses: [] }, ...board.deliveries];
      return { ...board, deliveries: deliveries.slice(0, MAX_CARDS) };
    }
    case "status": {
      const { status } = event;
      const deliveries = board.deliveries.map((it) =>
        it.deliveryId === status.deliveryId ? { ...it, statuses: [...it.statuses, status] } : it,
      );
      return { ...board, deliveries };
    }
    case "offered": {
      const { offer } = event;
      const earlier = offersTo(board, offer.courierId).filter((it) => !isSame(it, offer));
      const others = board.offers.filter((it) => it.courierId !== offer.courierId);
      return { ...board, offers: [...[offer, ...earlier].slice(0, MAX_CARDS), ...others] };
    }
    case "answered": {
      const inTime = event.accepted ? "accepted" : "rejected";
      const answer = event.now < event.offer.runsOutAt ? inTime : "late";
      // As on the server, only the first answer counts.
      const offers = board.offers.map((it): Offer =>
        isSame(it, event.offer) ? { answer, ...it } : it,
      );
      return { ...board, offers };
    }
  }
}

export function offersTo(board: Board, courierId: string): Offer[] {
  return board.offers.filter((offer) => offer.courierId === courierId);
}

export function phaseOf(offer: Offer, now: number): Phase {
  return offer.answer ?? (now < offer.runsOutAt ? "open" : "ranOut");
}

export function unfinished(board: Board): Delivery[] {
  const isLast = ({ status }: DeliveryStatusNotify): boolean =>
    status === "Delivered" || status === "Failed";
  return board.deliveries.filter((delivery) => !delivery.statuses.some(isLast));
}

function isSame(one: Offer, other: Offer): boolean {
  return one.courierId === other.courierId && one.deliveryId === other.deliveryId;
}
