import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { expect, onTestFinished, test } from "vitest";
import { scratch } from "../support/world.ts";
import { ask, MIA, service } from "./support.ts";

const pair = await generateKeyPair("RS256");
const jwks = { keys: [await exportJWK(pair.publicKey)] };

/** A service that trusts a provider of the test's own. */
async function trusting(options = {}, keys = jwks) {
  const provider = createServer(({ url }, response) => {
    response.end(JSON.stringify(url === "/keys" ? keys : { issuer, jwks_uri: `${issuer}/keys` }));
  }).listen(0, "127.0.0.1");
  await once(provider, "listening");
  const stop = () => provider.close().closeAllConnections();
  onTestFinished(stop);
  const issuer = `http://127.0.0.1:${provider.address().port}`;
  const { url } = await service({ jwt: { issuer, audience: "mayflow", ...options } });
  const claims = { iss: issuer, aud: "mayflow", sub: "42", exp: Date.now() / 1000 + 600, roles: ["mayflow:host"] };
  const me = async (more = {}, key = pair.privateKey, alg = "RS256") =>
    ask(url, await new SignJWT({ ...claims, ...more }).setProtectedHeader({ alg }).sign(key), "/v1/me");
  return { url, issuer, claims, me, stop };
}

test("the principal is a verified address, or else the subject, which is never a mailbox or a group", async () => {
  const { me } = await trusting();
  const id = async (claims) => (await me(claims)).principal.id;
  expect(await id({ email: "Mia@Corp.example", email_verified: true })).toBe(MIA);
  expect(await id({ email: MIA, email_verified: false })).toBe("user:42");
  const byEmail = await trusting({ principalClaim: "email" });
  expect((await byEmail.me({ email: MIA, tid: "a directory", ver: "2.0" })).principal.id).toBe(MIA);
  for (const doubt of [{ email_verified: false }, { email_verified: "false" }, { xms_edov: false }])
    expect((await byEmail.me({ email: MIA, ...doubt })).http).toBe(401);
  expect(await id({ email: MIA })).toBe("user:42");
  expect(await id({ sub: "group:finance" })).toBe("user:group:finance");
  expect(await id({ sub: MIA })).toBe(`user:${MIA}`);
  expect(await id({ sub: "finance" })).toBe("user:finance");
  expect(await id({ email: "group:finance", email_verified: true })).toBe("user:group:finance");
  for (const sub of [`<${MIA}>;`, `Mia <${MIA}>;`]) expect(await id({ sub })).toBe(`user:${sub}`);
  expect((await me({ sub: "" })).http).toBe(401);
});

test("the tenant and roles come from the claims named, and an agent gets no other role", async () => {
  const { me } = await trusting({ tenantClaim: "https://corp.example/org", rolesClaim: "realm.roles" });
  const claims = {
    "https://corp.example/org": "acme",
    realm: { roles: ["operator", "mayflow:auditor", "mayflow:task"] },
  };
  expect(await me(claims)).toMatchObject({ principal: { tenant: "acme" }, roles: ["auditor"] });
  expect((await me({ realm: { roles: "openid mayflow:approver mayflow:agent" } })).roles).toEqual(["agent"]);
  for (const tenant of [["a", "b"], "*", "-", "", "a\0b", "a\ud800", "x".repeat(3000)])
    expect((await me({ "https://corp.example/org": tenant })).http).toBe(401);
});

test("a JWT of another issuer, audience, time or key is refused", async () => {
  const { url, me, claims } = await trusting();
  const answers = [
    await me({ iss: "https://other.example" }),
    await me({ aud: "other" }),
    await me({ exp: Date.now() / 1000 - 60 }),
    await me({ exp: undefined }),
    await me({ nbf: Date.now() / 1000 + 60 }),
    await me({ sub: undefined }),
    await me({}, (await generateKeyPair("RS256")).privateKey),
    await me({}, Buffer.from(jwks.keys[0].n), "HS256"),
    await ask(url, new UnsecuredJWT(claims).encode(), "/v1/me"),
    await ask(url, "a.b.c", "/v1/me"),
  ];
  expect(answers.map(({ http }) => http)).toEqual(answers.map(() => 401));
  expect((await me()).http).toBe(200);
});

test("while the provider is down nobody gets in, unless its keys are in a file", async () => {
  const file = join(scratch(), "jwks.json");
  writeFileSync(file, JSON.stringify(jwks));
  for (const [options, status] of [
    [{}, 503],
    [{ jwks: file }, 200],
  ]) {
    const { me, stop } = await trusting(options);
    stop();
    expect((await me()).http).toBe(status);
  }
});

test("a provider that answers with no keys is at fault, and not the token", async () => {
  const { me } = await trusting({}, { error: "maintenance" });
  expect(await me()).toMatchObject({ http: 503, error: { code: "issuer_unavailable" } });
});

test("a JWT that lacks the tenant's claim cannot act for others, unless it is an operator's", async () => {
  const { me } = await trusting({ tenantClaim: "org" });
  const status = async (roles, org) => (await me({ roles: roles.map((role) => `mayflow:${role}`), org })).http;
  for (const role of ["backend", "approver", "auditor"])
    expect([await status(["host", role]), await status(["host", role], "acme")]).toEqual([401, 200]);
  for (const roles of [["host"], ["agent"], ["monitor"], ["operator", "approver"]])
    expect(await status(roles)).toBe(200);
});
