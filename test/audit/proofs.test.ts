import { rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { compactVerify, importJWK } from "jose";
import { expect, test } from "vitest";
import { makeBundle } from "../../src/audit/bundle.ts";
import { exportCheckpoints } from "../../src/audit/checkpoints.ts";
import { BUNDLE, bundleDigest, verifyBundle, verifyReceipt } from "../../src/audit/proofs.ts";
import { listDecisions, OPERATOR } from "../../src/audit/queries.ts";
import { CANARY, mayflow, scratch } from "../support/world.ts";
import { busyDay, CUSTOMER, company } from "./fixture.ts";

async function day() {
  const made = await company();
  const happened = await busyDay(made);
  const [sent] = (await listDecisions(made.engine, OPERATOR, { filter: { recipient: CUSTOMER } })).decisions;
  return { ...made, ...happened, sent: sent.id, key: made.engine.keys.publicKey() };
}

test("a receipt and a bundle verify with only the public key, after the store is gone", async () => {
  const { state, flow, receipt, sent } = await day();
  const cwd = scratch();
  writeFileSync(join(cwd, "key.json"), mayflow(["audit", "key", "--state", state]).stdout);
  writeFileSync(join(cwd, "bundle.json"), mayflow(["why", sent, "--bundle", "--state", state]).stdout);
  writeFileSync(join(cwd, "receipt"), `\ufeff${receipt}\r\n`);
  await flow.close();
  rmSync(state, { recursive: true });
  const verify = (file) => mayflow(["audit", "verify", file, "--key", "key.json"], { cwd, env: { HOME: cwd } });
  expect(verify("receipt")).toMatchObject({ status: 0, stdout: expect.stringMatching(/genuine.*authority of ops/s) });
  expect(verify("bundle.json")).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/genuine.*Read read_incident/s),
  });
});

test("a receipt is a JWS that another library verifies", async () => {
  const { receipt, key } = await day();
  const { payload } = await compactVerify(receipt, await importJWK(key, "EdDSA"));
  expect(JSON.parse(Buffer.from(payload).toString())).toEqual(verifyReceipt(receipt, key));
});

test("an altered receipt, another store's key and another kind of statement are refused", async () => {
  const { receipt, key, engine } = await day();
  const [header, , signature] = receipt.split(".");
  const wider = Buffer.from(JSON.stringify({ ...verifyReceipt(receipt, key), to: ["anyone"] })).toString("base64url");
  for (const token of [`${header}.${wider}.${signature}`, (await exportCheckpoints(engine.store))[0], "", undefined])
    expect(() => verifyReceipt(token, key)).toThrow(/no receipt that this key signed/);
  const other = (await company()).engine.keys.publicKey();
  expect(() => verifyReceipt(receipt, other)).toThrow(/no receipt that this key signed/);
  expect(() => verifyReceipt(receipt, {})).toThrow(/not a store's public key/);
});

test("a bundle holds no content, and fails if any part is altered or its verdict does not follow", async () => {
  const { engine, key, denied } = await day();
  const text = JSON.stringify(await makeBundle(engine, denied));
  expect(text).not.toContain(CANARY);
  expect((await verifyBundle(JSON.parse(text), key)).decision.verdict).toBe("deny");
  for (const word of ["was refused", '"epoch"', "oli@corp"])
    await expect(verifyBundle(JSON.parse(text.replace(word, word.toUpperCase())), key)).rejects.toThrow(/altered/);
  await expect(verifyBundle(null, key)).rejects.toMatchObject({ code: "bad_proof" });
  const { signature: _, ...forged } = JSON.parse(text.replaceAll('"deny"', '"allow"'));
  const signature = engine.keys.sign(BUNDLE, { digest: bundleDigest(forged) });
  await expect(verifyBundle({ ...forged, signature }, key)).rejects.toThrow(/its facts give deny/);
});

test("each policy version is listed with who activated it, and can be printed", async () => {
  const { state, flow } = await company();
  const text = "version: 1\nprincipal: mia@corp.example\n";
  const second = await company(text, { state });
  expect(mayflow(["audit", "policies", "--state", state]).stdout).toMatch(
    new RegExp(`^\\S+Z  ${flow.policy}  by \\S+\\n\\S+Z  ${second.flow.policy}  by \\S+\\n$`),
  );
  expect(mayflow(["audit", "policies", second.flow.policy.slice(0, 8), "--state", state]).stdout).toBe(text);
});

test("no damage to a bundle or a receipt verifies as anything else, or fails in another way", async () => {
  const { engine, key, sent, receipt } = await day();
  const bundle = JSON.stringify(await makeBundle(engine, sent));
  const genuine = [await verifyBundle(JSON.parse(bundle), key), verifyReceipt(receipt, key)];
  const deep = JSON.parse("[".repeat(1e5) + "]".repeat(1e5));
  const value = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.nat(2).map((i) => [deep, "allow", undefined][i]),
  );
  const damage = fc.tuple(fc.array(fc.nat(), { minLength: 1, maxLength: 7 }), value, fc.nat(), fc.string());
  let refused = 0;
  for (const [path, put, at, text] of fc.sample(damage, { seed: 1, numRuns: 300 })) {
    const copy = JSON.parse(bundle);
    let [holder, name] = [{ copy }, "copy"];
    for (const step of path) {
      const names = typeof holder[name] === "object" ? Object.keys(holder[name] ?? {}) : [];
      if (names.length > 0) [holder, name] = [holder[name], names[step % names.length]];
    }
    holder[name] = put;
    const token = receipt.slice(0, at % receipt.length) + text + receipt.slice((at % receipt.length) + 1);
    const outcomes = await Promise.allSettled([verifyBundle(copy, key), (async () => verifyReceipt(token, key))()]);
    for (const [i, { reason, value }] of outcomes.entries()) {
      expect(reason ? reason.code : value).toEqual(reason ? "bad_proof" : genuine[i]);
      if (reason) refused++;
    }
  }
  expect(refused).toBeGreaterThan(500);
});

test("a file too deep or too large to be a proof is refused unread", async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "key.json"), JSON.stringify((await company()).engine.keys.publicKey()));
  writeFileSync(join(cwd, "proof"), `{"a":${"[".repeat(1000)}`);
  const verify = () => mayflow(["audit", "verify", "proof", "--key", "key.json"], { cwd });
  expect(verify()).toMatchObject({ status: 1, stderr: expect.stringContaining("100 levels deep") });
  truncateSync(join(cwd, "proof"), 129 * 2 ** 20);
  expect(verify()).toMatchObject({ status: 1, stderr: expect.stringContaining("at most 128 MB") });
});
