import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { ROOT } from "./server.js";

test("the page's checked-in script is what its sources give", () => {
  const emitted = execSync("npm run --silent page:print", { cwd: ROOT, encoding: "utf8" });
  const checkedIn = readFileSync(join(ROOT, "samples/delivery-dispatch/page/script.js"), "utf8");
  assert.ok(emitted === checkedIn.replaceAll("\r\n", "\n"), "run `npm run page`");
});
