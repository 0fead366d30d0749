// Uses the code that is generated from the project's own contracts. `usage.rs` makes the same checks.
import assert from "node:assert/strict";

import * as awkward from "./awkward.js";
import * as review from "./review.js";

const requests = review.reviewRequestsSubject;
assert.equal(requests.render({ peer: "ana" }), "review.request.ana");
assert.deepEqual(requests.parse("review.request.ana"), { peer: "ana" });
assert.equal(requests.filters.everyone, "review.request.*");
for (const peer of ["", "a.b", "*", ">", "Ana", "a b", "ana\n", "a".repeat(33)]) {
  assert.throws(() => requests.render({ peer }), RangeError);
  assert.equal(requests.parse(`review.request.${peer}`), undefined);
}

const echoes = awkward.echoesSubject;
assert.deepEqual(echoes.parse("echo.id_0f.eu.id_0f.end"), { type: "id_0f", region: "eu" });
assert.equal(echoes.render({ type: "id_0f", region: "eu" }), "echo.id_0f.eu.id_0f.end");
assert.equal(echoes.parse("echo.id_0f.eu.id_1f.end"), undefined);
assert.equal(echoes.parse("echo.id_0f.mars.id_0f.end"), undefined);

export const absent: awkward.Nullables = { byList: null, byOneOf: null };
// @ts-expect-error A nullable string is not `any`.
export const wrong: awkward.Nullables = { byList: 1, byOneOf: null };
