/** The page in a browser, as a visitor finds its parts: by role and by name. */

import { join } from "node:path";

import type { Locator, Page } from "playwright-core";

import { ROOT } from "./server.js";

export class Visit {
  /** Script errors, breaches of the content policy, and failed loads. */
  readonly complaints: string[] = [];
  readonly requested: string[] = [];

  constructor(readonly page: Page) {
    page.on("pageerror", (error) => this.complaints.push(error.message));
    page.on("console", (line) => line.type() === "error" && this.complaints.push(line.text()));
    page.on("request", (request) => this.requested.push(request.url()));
  }

  panel(name: string): Locator {
    return this.page.getByRole("region", { name, exact: true });
  }

  button(panel: string, name: string): Locator {
    return this.panel(panel).getByRole("button", { name, exact: true });
  }

  async sees(panel: string, text: string | RegExp): Promise<void> {
    await this.panel(panel).getByText(text, { exact: true }).first().waitFor();
  }

  async order(pickup: string, dropoff: string): Promise<void> {
    await this.page.getByLabel("Pickup").fill(pickup);
    await this.page.getByLabel("Drop-off").fill(dropoff);
    await this.button("Customer", "Create delivery").click();
  }

  /** The newest delivery's statuses with their couriers, once it has reached `last`. */
  async statusesUpTo(last: string): Promise<string[]> {
    const rows = this.panel("Customer").locator(".card").first().getByRole("listitem");
    await rows.getByText(last).waitFor();
    return (await rows.allInnerTexts()).map((row) => row.split("\n").slice(0, 2).join(" "));
  }

  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({
      path: join(ROOT, "target/screenshots", `${name}.png`),
      fullPage: true,
    });
  }
}
