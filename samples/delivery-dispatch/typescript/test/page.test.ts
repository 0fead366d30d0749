import assert from "node:assert/strict";
import { after, before, test, type TestContext } from "node:test";

import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";

import { Server } from "./server.js";
import { Visit } from "./visit.js";

const [A, B] = ["courier-a", "courier-b"];
const UNHURRIED = ["--offer-deadline", "2m"];

let browser: Browser;

before(async () => {
  const executablePath = process.env["CHROMIUM"];
  assert.ok(
    executablePath,
    "set CHROMIUM to the browser's path, or run `cargo xtask test-typescript`",
  );
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});

after(() => browser.close());

async function visit(
  test: TestContext,
  url: string,
  options: BrowserContextOptions = {},
): Promise<Visit> {
  const page = await browser.newPage({
    viewport: { width: 1088, height: 480 },
    locale: "en-GB",
    ...options,
  });
  test.after(() => page.close());
  const visit = new Visit(page);
  await page.goto(url, { waitUntil: "commit" });
  return visit;
}

test("an offer runs out, the next courier delivers, and a late answer changes nothing", async (t) => {
  const server = await Server.start(t, ["--offer-deadline", "8s"]);
  const visitor = await visit(t, server.page);
  await visitor.order("12 Harbour Road", "7 Orchard Lane");
  assert.deepEqual(await visitor.statusesUpTo("Assigned"), [`Assigned ${A}`]);
  await visitor.sees(A, /^[1-7] s left$/);
  await visitor.button(B, "Accept").click();
  await visitor.sees(A, "Ran out");
  const statuses = [
    `Assigned ${A}`,
    `Reassigned ${B}`,
    `Accepted ${B}`,
    `Picked up ${B}`,
    `Delivered ${B}`,
  ];
  assert.deepEqual(await visitor.statusesUpTo("Delivered"), statuses);

  await visitor.button(A, "Accept anyway").click();
  await visitor.sees(A, "Too late");
  await server.wrote(/stale-decision-ignored .* courier=courier-a attempt=1/);
  assert.deepEqual(await visitor.statusesUpTo("Delivered"), statuses);

  await visitor.order("3 Mill Lane", "40 King Street");
  await visitor.sees(A, /^[1-7] s left$/);
  await visitor.screenshot("light");
  assert.deepEqual(visitor.complaints, []);
  assert.deepEqual(
    visitor.requested.filter((url) => !url.startsWith(server.page)),
    [],
  );
});

test("markup in an address or an id shows as text, on a narrow dark screen", async (t) => {
  const courier = "<i>bike";
  const server = await Server.start(t, [...UNHURRIED, "--couriers", courier]);
  const visitor = await visit(t, server.page, {
    colorScheme: "dark",
    viewport: { width: 360, height: 640 },
  });
  const dropoff = `<img src=x onerror=alert(1)>${"w".repeat(60)}`;
  await visitor.order("<b>1 Main St", dropoff);
  for (const panel of ["Customer", courier]) await visitor.sees(panel, `<b>1 Main St → ${dropoff}`);
  assert.deepEqual(await visitor.statusesUpTo("Assigned"), [`Assigned ${courier}`]);
  assert.equal(await visitor.page.locator("main :is(b, i, img)").count(), 0);
  await visitor.screenshot("dark");
  assert.equal(await visitor.page.evaluate("document.documentElement.scrollWidth"), 360);
  assert.match(
    await visitor.page.evaluate("getComputedStyle(document.body).backgroundColor"),
    /^rgb\(\d\d, /,
  );
  assert.deepEqual(visitor.complaints, []);
});

test("with the keyboard alone, both couriers reject and the delivery fails", async (t) => {
  const server = await Server.start(t, UNHURRIED);
  const visitor = await visit(t, server.page);
  const press = async (...keys: string[]): Promise<void> => {
    for (const key of keys) await visitor.page.keyboard.press(key);
  };
  await visitor.page.getByRole("button", { name: "Create delivery", disabled: false }).waitFor();
  await press("Tab", "Tab", "Tab", "Enter");
  for (const courier of [A, B]) {
    await visitor.sees(courier, "Reject");
    await press("Tab", "Tab", "Space");
    await visitor.sees(courier, "Rejected");
    assert.equal(await visitor.panel(courier).locator(":focus").count(), 1);
  }
  const statuses = [`Assigned ${A}`, `Reassigned ${B}`, "Failed no courier took it"];
  assert.deepEqual(await visitor.statusesUpTo("Failed"), statuses);
});

test("it binds again after the server's restart, and not after a takeover until asked", async (t) => {
  const first = await Server.start(t, UNHURRIED);
  const visitor = await visit(t, first.page);
  const allSee = (text: string): Promise<unknown> =>
    Promise.all(["Customer", A, B].map((it) => visitor.sees(it, text)));
  await allSee("Connected");
  await first.stop();
  await allSee("Reconnecting");
  const second = await Server.start(t, UNHURRIED, first);
  await allSee("Connected");
  await second.wrote(/courier bound courier=courier-a/);

  const rival = await visit(t, second.page);
  await visitor.sees(A, "Taken over elsewhere");
  await visitor.button(A, "Connect").click();
  await rival.sees(A, "Taken over elsewhere");
  await visitor.sees(A, "Connected");
  await visitor.order("depot", "door");
  await visitor.button(A, "Accept").click();
  assert.equal((await visitor.statusesUpTo("Delivered")).at(-1), `Delivered ${A}`);
});

test("localhost leads to the printed address", async (t) => {
  const server = await Server.start(t, []);
  const visitor = await visit(t, server.page.replace("127.0.0.1", "localhost"));
  await visitor.sees(A, "Connected");
  assert.equal(visitor.page.url(), server.page);
});

test("from another origin the streams refuse it, and it says what to do", async (t) => {
  const server = await Server.start(t, []);
  const elsewhere = new URL(server.page.replace("127.0.0.1", "elsewhere.localhost"));
  const visitor = await visit(t, elsewhere.href);
  await visitor.sees(A, "Not connected");
  const advice = await visitor.page.getByRole("alert").innerText();
  assert.ok(
    advice.endsWith(
      `Open ${server.page}, or start the server with --allow-origin ${elsewhere.origin}`,
    ),
    advice,
  );
});
