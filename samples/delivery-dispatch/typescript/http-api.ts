import type { CreateDeliveryReq, CreateDeliveryRes } from "./contract.js";
import { deliveriesSubject } from "./contract.js";

const TIMEOUT_MS = 15_000;

/** `POST /deliveries`. A repeat of the same request is safe. */
export async function createDelivery(
  api: string,
  request: CreateDeliveryReq,
): Promise<CreateDeliveryRes> {
  const response = await fetch(new URL(deliveriesSubject.address, api), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(request),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!response.ok)
    throw new Error(`POST /deliveries gave ${response.status}: ${await response.text()}`);
  return (await response.json()) as CreateDeliveryRes;
}
