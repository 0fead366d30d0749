/** Shows a board, and turns the visitor's clicks into calls. */

import type { State } from "callboard-client";

import type { DeliveryStatus, DeliveryStatusNotify } from "../contract.js";
import { type Delivery, type Offer, type Phase, phaseOf } from "./board.js";
import { copyOf, find, showEach, type Tone, write } from "./dom.js";

const STATUSES: Record<DeliveryStatus, [string, Tone]> = {
  Created: ["Created", "quiet"],
  Assigned: ["Assigned", "busy"],
  Reassigned: ["Reassigned", "warn"],
  Accepted: ["Accepted", "good"],
  PickedUp: ["Picked up", "good"],
  Delivered: ["Delivered", "good"],
  Failed: ["Failed", "bad"],
};

const ENDINGS: Record<Exclude<Phase, "open">, [string, Tone]> = {
  ranOut: ["Ran out", "warn"],
  accepted: ["Accepted", "good"],
  rejected: ["Rejected", "quiet"],
  late: ["Too late", "quiet"],
};

export const customerPanel = find(document, "#customer");

export function addCourierPanel(courierId: string): HTMLElement {
  const panel = copyOf("courier");
  panel.setAttribute("aria-label", courierId);
  write(find(panel, "h2"), courierId);
  return find(document, "#couriers").appendChild(panel);
}

export function onOrder(create: (pickup: string, dropoff: string) => void): void {
  const form = find(customerPanel, "form");
  const field = (name: string): string => (find(form, `[name=${name}]`) as HTMLInputElement).value;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    create(field("pickup"), field("dropoff"));
  });
  find(form, "button").removeAttribute("disabled");
}

export function onConnect(panel: HTMLElement, connect: () => void): void {
  find(panel, ".connect").addEventListener("click", connect);
}

export function showLink(panel: HTMLElement, state: State | undefined): void {
  write(find(panel, ".link"), ...describeLink(state));
  find(panel, ".connect").hidden = state?.name !== "closed";
}

function describeLink(state: State | undefined): [string, Tone] {
  switch (state?.name) {
    case undefined:
      return ["Connecting", "quiet"];
    case "open":
      return ["Connected", "good"];
    case "reconnecting":
      return ["Reconnecting", "warn"];
    case "closed":
      return [state.cause.closeCode === 4001 ? "Taken over elsewhere" : "Not connected", "bad"];
  }
}

export function showProblem(text: string): void {
  const problem = find(document, "#problem");
  problem.hidden = text === "";
  write(problem, text);
}

/** For screen readers. */
export function announce(text: string): void {
  write(find(document, "#news"), text);
}

export function showDeliveries(deliveries: readonly Delivery[]): void {
  showEach(find(customerPanel, ".cards"), "delivery", deliveries, idOf, (card, delivery) => {
    showHeading(card, delivery, STATUSES[delivery.statuses.at(-1)?.status ?? "Created"]);
    showEach(
      find(card, ".timeline"),
      "status",
      delivery.statuses,
      (_, at) => String(at),
      showStatus,
    );
  });
}

function showStatus(
  row: HTMLElement,
  { status, courierId, occurredAtUnixMs }: DeliveryStatusNotify,
): void {
  const [label, tone] = STATUSES[status];
  row.dataset["tone"] = tone;
  write(find(row, "strong"), label);
  write(find(row, "span"), courierId ?? "no courier took it");
  write(find(row, "time"), new Date(occurredAtUnixMs).toLocaleTimeString());
}

export function showOffers(
  panel: HTMLElement,
  offers: readonly Offer[],
  { now, offerDeadlineMs }: { now: number; offerDeadlineMs: number },
  answer: (offer: Offer, accepted: boolean) => void,
): void {
  showEach(find(panel, ".cards"), "offer", offers, idOf, (card, offer) => {
    const [phase, leftMs] = [phaseOf(offer, now), offer.runsOutAt - now];
    const isOpen = phase === "open";
    showHeading(
      card,
      offer,
      isOpen ? [`${Math.ceil(leftMs / 1000)} s left`, "busy"] : ENDINGS[phase],
    );
    const [bar, accept, reject] = [
      find(card, "progress"),
      find(card, ".accept"),
      find(card, ".reject"),
    ];
    bar.setAttribute("value", String(Math.max(0, leftMs / offerDeadlineMs)));
    write(accept, isOpen ? "Accept" : "Accept anyway");
    accept.classList.toggle("primary", isOpen);
    accept.onclick = (): void => answer(offer, true);
    reject.onclick = (): void => answer(offer, false);

    const focused = document.activeElement;
    bar.hidden = reject.hidden = !isOpen;
    find(card, ".actions").hidden = offer.answer !== undefined;
    if (card.contains(focused) && focused?.closest("[hidden]")) card.focus();
  });
}

function showHeading(card: HTMLElement, about: Delivery | Offer, badge: [string, Tone]): void {
  write(find(card, ".route"), `${about.pickupAddress} → ${about.dropoffAddress}`);
  write(find(card, ".id"), about.deliveryId);
  write(find(card, ".badge"), ...badge);
}

function idOf({ deliveryId }: Delivery | Offer): string {
  return deliveryId;
}
