/** What the server tells its page. */

export interface Settings {
  /** The page's own origin, which the streams let in. */
  origin: string;
  courierUrl: string;
  customerUrl: string;
  couriers: string[];
  offerDeadlineMs: number;
}

export async function loadSettings(): Promise<Settings> {
  const response = await fetch("settings.json");
  if (!response.ok) throw new Error(`settings.json gave ${response.status}`);
  return (await response.json()) as Settings;
}

/** A listener on every address is reached at the one from which the page came. */
export function reachable(listener: string): URL {
  const url = new URL(listener);
  if (["0.0.0.0", "[::]"].includes(url.hostname)) url.hostname = location.hostname;
  return url;
}
