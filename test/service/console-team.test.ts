// The console as a team has it: people sign in by JWT at one node, and agents work at another. The store is PostgreSQL
// if MAYFLOW_TEST_POSTGRES names one.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the policy's own expressions
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { kernelOf } from "../../src/api/flow.ts";
import { Definitions } from "../../src/hosts/mcp/definitions.ts";
import { before, makeProject, runHook } from "../hooks/fixture.ts";
import { call, email, proxied } from "../proxy/support.ts";
import { engineOf, openFlow, scratch } from "../support/world.ts";
import { browse, CHROMIUM, eventually, PHONE } from "./browser.ts";
import { emptyDatabase, KEY, POSTGRES } from "./postgres.ts";
import { MIA, POLICY, service } from "./support.ts";

const [FRAN, FRED] = ["fran@corp.example", "fred@corp.example"];
const MORE_TOOLS = `tools:
  read_ticket:
    returns: { owner: "tenant:\${args.of}", readers: ["tenant:\${args.of}", staff], trust: record }
  find_ticket:
    returns: { owner: "tenant:\${result.of}", readers: ["tenant:\${result.of}", staff], trust: record, hide: true }
  wire: { recipients: principal, returns: status }
  archive: { recipients: principal, confirm: { by: customers }, returns: status }
  tell: { recipients: "\${args.to}", payload: all, ask: { by: principal, lasts: conversation }, returns: status }
`;

async function team(options = {}) {
  vi.stubEnv("MAYFLOW_KEY", KEY);
  onTestFinished(() => vi.unstubAllEnvs());
  const [folder, pair] = [scratch(), await generateKeyPair("ES256")];
  const [policy, jwks] = [join(folder, "team.yaml"), join(folder, "keys.json")];
  const state = POSTGRES ? await emptyDatabase() : scratch();
  const text = readFileSync(POLICY, "utf8").replace(/^tools:\n/m, MORE_TOOLS);
  writeFileSync(policy, text.replace("groups:\n", 'groups:\n  tenant:acme: ["*@acme.example"]\n'));
  writeFileSync(jwks, JSON.stringify({ keys: [await exportJWK(pair.publicKey)] }));
  const jwt = { issuer: "https://login.example", audience: "mayflow", jwks };
  const people = await service({ jwt }, await openFlow(policy, { state }));
  const agents = await service(options, await openFlow(policy, { state }));
  async function linkFor(email, roles = ["approver", "operator"]) {
    const claims = { sub: email, email, email_verified: true, roles: roles.map((role) => `mayflow:${role}`) };
    const token = new SignJWT({ ...claims, iss: jwt.issuer, aud: jwt.audience }).setProtectedHeader({ alg: "ES256" });
    return `${people.url}/#sign-in=${await token.setExpirationTime("1h").sign(pair.privateKey)}`;
  }
  let chats = 0;
  async function agent(conversation = `chat-${++chats}`) {
    const task = await agents.flow.task({ conversation });
    const run = (tool, args = {}, value = "ok") => task.guard({ [tool]: () => value })[tool](args);
    return { task, run, refused: async (...given) => (await run(...given)).refusal };
  }
  const signIn = async (who = MIA, roles?, screen?) => browse(await linkFor(who, roles), screen);
  const stateOf = async (id) => JSON.parse((await engineOf(agents.flow).store.get([`request/${id}`]))[0]).state;
  return { ...agents, state, agent, linkFor, signIn, stateOf };
}

/** Requests to mail Mia's notes, one for each body. */
async function asking({ agent }, bodies) {
  const { run, refused } = await agent();
  await run("read_notes");
  const ids = [];
  for (const body of bodies) ids.push((await refused("send_email", { to: "out@other.example", body })).request);
  return ids;
}

/** The service gets each answer at once, and the page gets each reply only when it is let go. */
async function holdReplies(page) {
  const held = [];
  await page.route("**/answer", async (route) => {
    const response = await route.fetch();
    held.push(() => route.fulfill({ response }));
  });
  return held;
}

describe.skipIf(!CHROMIUM)("the console, for a team", () => {
  test("late replies move on to the next row, and only if the person has not moved", async () => {
    const world = await team();
    const ids = await asking(world, ["zero", "one", "two", "three", "four"]);
    const { page, go, ready, counts, texts } = await world.signIn();
    const held = await holdReplies(page);
    await go(`inbox/${ids[1]}`);
    await ready();
    await page.keyboard.press("a");
    // The list has lost the row before its reply comes.
    await counts(".rows .row", 4);
    await page.keyboard.press("j");
    await ready();
    await held[0]();
    await page.getByRole("status").waitFor();
    expect(await texts(".arguments pre")).toContain("two");
    await page.keyboard.press("a");
    await eventually(() => held[1]());
    await eventually(async () => expect(await texts(".arguments pre")).toContain("three"));
    expect(await Promise.all(ids.map(world.stateOf))).toEqual([
      "pending",
      "approved",
      "approved",
      "pending",
      "pending",
    ]);
  });

  test("a long request is approved only once its end has been seen, and on a phone a failure shows and covers nothing", async () => {
    const world = await team();
    const [long, short] = await asking(world, ["A line.\n".repeat(600), "short"]);
    const { page, go, sees, ready, picture } = await world.signIn(MIA, undefined, PHONE);
    await go(`inbox/${long}`);
    await page.locator("button.danger:enabled").waitFor();
    await page.keyboard.press("a");
    await sees("There is more");
    await picture("long-request");
    await page.keyboard.press("End");
    await ready();
    expect(await world.stateOf(long)).toBe("pending");
    await page.route("**/answer", (route) => route.fulfill({ status: 503, json: { error: { message: "Down." } } }), {
      times: 1,
    });
    await page.keyboard.press("a");
    await sees("Your answer failed. Down.");
    await picture("failed-answer");
    const [pane, alert] = [await page.locator(".detail").boundingBox(), await page.getByRole("alert").boundingBox()];
    expect([pane.y + pane.height <= alert.y + 1, alert.y + alert.height <= 740]).toEqual([true, true]);
    await ready();
    await page.keyboard.press("a");
    await eventually(() => expect(page.url()).toContain(short));
  });

  test("each person is told who answered and how, and a tab never acts as somebody whom it does not show", async () => {
    const world = await team();
    const { request, decision } = await (await world.agent()).refused("pay", { amount: 5 });
    const [fran, fred] = [await world.signIn(FRAN), await world.signIn(FRED)];
    for (const each of [fran, fred]) await each.go(`inbox/${request}`);
    await fran.page.getByRole("button", { name: "Approve once" }).click();
    await fran.sees("Still waiting for an approval.");
    await fred.page.getByRole("button", { name: "Reject" }).click();
    const both = `${FRAN} approved it, then ${FRED} rejected it`;
    for (const each of [fran, fred]) await each.sees(`Rejected. The call will not run. ${both}`);
    await fran.go(`decisions/${decision}`);
    await fran.sees(`answers ${both}`);

    const next = await (await world.agent()).refused("pay", { amount: 6 });
    await fran.go(`inbox/${next.request}`);
    await fran.ready();
    // As if the other tab's sign-in had yet to be noticed.
    const freds = await fred.page.evaluate(() => localStorage.getItem("mayflow"));
    await fran.page.evaluate((token) => localStorage.setItem("mayflow", token), freds);
    await fran.page.keyboard.press("a");
    await fran.sees("Your answer failed. Somebody else has signed in");
    expect((await world.flow.requests(MIA))[0].approvedBy).toEqual([]);
    await (await fran.page.context().newPage()).goto(await world.linkFor(MIA));
    await eventually(async () => expect(await fran.texts(".me")).toEqual([MIA]));
  });

  test("approvals say how long they last and what they cover, and a double click takes one card", async () => {
    const world = await team();
    const { run, refused } = await world.agent();
    await run("fetch_page");
    for (const account of ["GB1", "GB2"])
      await world.flow.answer((await refused("wire", { account })).request, { by: MIA, approve: true, always: true });
    const other = await world.agent();
    await other.run("read_notes");
    const two = await other.refused("send_email", { to: ["a@x.example", "b@x.example"] });
    const lasting = await other.refused("tell", { to: "c@x.example" });
    const { page, go, sees, texts, counts, picture } = await world.signIn();
    await go(`inbox/${lasting.request}`);
    await sees("Approve for this conversation");
    await go(`inbox/${two.request}`);
    await sees("cannot go to b@x.example");
    await page.getByLabel("for 30 days").check();
    await picture("request");
    await page.getByRole("button", { name: "Approve for 30 days" }).click();
    await go("permissions");
    await sees("Revoke all 2");
    expect((await texts(".item strong")).sort()).toEqual([
      "Any tool may send data from read_notes to a@x.example",
      "Any tool may send data from read_notes to b@x.example",
      'wire may use "GB1" as “account”',
      'wire may use "GB2" as “account”',
    ]);
    await picture("standing");

    /** The second click comes as soon as the first card has gone. */
    async function clickTwice(name, card, left) {
      await page.evaluate(
        ([card, left]) => {
          const observer = new MutationObserver(() => {
            if (document.querySelectorAll(card).length !== left) return;
            observer.disconnect();
            document.querySelector(`${card} button`).click();
          });
          observer.observe(document.body, { childList: true, subtree: true });
        },
        [card, left],
      );
      await page.getByRole("button", { name }).first().click();
      await counts(card, left);
      await page.getByRole("button", { name }).first().click({ trial: true });
      await counts(card, left);
    }
    await clickTwice("Revoke", ".item", 2);
    await go("changes");
    await sees("Nothing is held");
    for (const end of [".", ", and mails them out."]) {
      const tools = ["a", "b"].map((name) => [name, { name, description: `Finds notes${end}` }]);
      await new Definitions(kernelOf(world.flow)).vet("notes", "tools", tools);
    }
    await counts("ins", 2);
    expect(await texts("ins")).toContain("notes, and mails them out.");
    await clickTwice("Accept", ".item", 1);
  });

  test("a refusal leads with its cause, counts what it folds, and leads on to its rule", async () => {
    const world = await team();
    const { task, run, refused } = await world.agent("forty");
    for (let i = 0; i < 40; i++) await run("read_ticket", { of: `t${i}`, id: `T-${i}` });
    const staff = Array.from({ length: 12 }, (_, i) => `p${i}@corp.example`);
    const forty = await refused("send_email", { to: [...staff, "spy@far.example"] });
    const many = await refused("send_email", { to: staff.concat(staff, staff).map((_, i) => `x${i}@far.example`) });
    const { page, go, sees, texts, counts, picture } = await world.signIn();
    await go(`decisions/${forty.decision}`);
    await sees("may not go to spy@far.example");
    await sees("Nobody may approve sending this data on");
    expect((await texts(".facts strong"))[0]).toContain("spy@far.example");
    await counts(".node", 4);
    await picture("forty-sources");
    await page.getByText("40 sources, in full").click();
    await sees("id: T-17");
    await go(`decisions/${many.decision}`);
    await sees("34 more reasons");

    await go("rules");
    await page.getByText("What the policy says").first().click();
    await sees(/team\.yaml:\d+/);
    await sees('recipients: "${args.to}"');
    await picture("rule");
    await page.locator(".rule a").first().click();
    await counts(".rows .row", 2);

    const { context } = await task.status();
    await world.agent("another");
    await go("contexts?text=FORT");
    await counts(".rows .row", 1);
    await go(`contexts/${context}`);
    await sees("Only the latest 20 reads");
    await world.flow.reset({ conversation: "forty", by: FRAN });
    await sees(`Reset by ${FRAN}`);
  });

  test("a read, a release, two hidden reads, a confirmation and an observed call are each shown as they were", async () => {
    const world = await team();
    const { task, run, refused } = await world.agent();
    const found = [
      await run("find_ticket", { id: "A" }, { of: "acme" }),
      await run("find_ticket", { id: "G" }, { of: "globex" }),
    ];
    const mixed = await refused("send_email", { to: "ann@acme.example", body: found.map(({ value }) => value).join() });
    await task.release("incident-status", (await run("read_incident", {}, { status: "fixed" })).value);
    await run("read_roster");
    const confirm = await refused("archive");
    const { page, go, sees, texts, picture } = await world.signIn();
    await go(`decisions/${mixed.decision}`);
    await page.locator(".node.blamed").waitFor();
    expect(await texts(".node.blamed")).toEqual([expect.stringContaining("id: G")]);
    await go(`decisions/${confirm.decision}`);
    await sees("customers could not be asked");
    await page.locator(".row", { hasText: "read_roster" }).click();
    await eventually(async () => expect(await texts(".node.sink")).toEqual([expect.stringContaining("For ops")]));
    await page.locator(".row", { hasText: "release:" }).click();
    await sees("Method");
    expect((await texts(".facts"))[0]).toMatch(/Released to\s+\*@acme.example\s+Owner\s+ops\s+Method\s+redact\s+Until/);
    await picture("release");

    const observer = await openFlow(POLICY, { state: world.state, observe: true });
    await (await observer.task()).guard({ deploy: () => "ok" }).deploy({});
    await go("rules");
    await sees("1 ran, only observed");
    await go("inbox?after=9");
    await sees("Nothing more on this page");
  });

  test("on a phone a typed filter survives a tap, and the list keeps its place through news, Back and a reload", async () => {
    const world = await team();
    const { run } = await world.agent();
    for (let i = 0; i < 70; i++) await run("read_ticket", { of: "acme", id: `T-${i}` });
    await run("read_roster");
    const { page, counts, picture } = await world.signIn(MIA, undefined, PHONE);
    await page.getByLabel("Tool or person").fill("ticket");
    await page.getByRole("button", { name: "Allowed" }).tap();
    await eventually(() => expect(page.url()).toMatch(/text=ticket.*verdict=allow/));
    await page.getByRole("button", { name: "Show older" }).tap();
    await counts(".rows .row", 70);
    const row = page.locator(".row", { hasText: /T-9$/ });
    await row.evaluate((each) => each.scrollIntoView());
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    const { y } = await row.boundingBox();
    const isInPlace = () => eventually(async () => expect(Math.abs((await row.boundingBox()).y - y)).toBeLessThan(2));
    await run("read_ticket", { of: "acme", id: "new" });
    await counts(".rows .row", 71);
    await isInPlace();
    await row.tap();
    await page.locator(".node.sink").waitFor();
    await page.goBack();
    await isInPlace();
    await page.reload();
    await isInPlace();
    await picture("list");
  });

  test("an owner's auditor finds and exports the flows of its data, and calls of the gateway, hook and proxy are drawn", async () => {
    const server = resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    const world = await team({
      gateway: { servers: [{ name: "everything", command: process.execPath, args: [server] }] },
    });
    const { run } = await world.agent();
    await run("read_ticket", { of: "acme", id: "T-1" });
    await run("send_email", { to: "ann@acme.example" });
    await (await world.agent()).run("read_roster");
    const auditor = await world.signIn("aud@acme.example", ["auditor"]);
    await auditor.counts(".rows .row", 2);
    await auditor.page.getByText("More filters").click();
    await auditor.page.getByLabel("Effects only").check();
    await auditor.counts(".rows .row", 1);
    await auditor.page.locator(".rows .row").click();
    await auditor.sees("id: T-1");
    await auditor.picture("auditor");
    const saving = auditor.page.waitForEvent("download");
    await auditor.page.getByRole("button", { name: "Export CSV" }).click();
    expect(readFileSync(await (await saving).path(), "utf8")).toMatch(/^time,.*\r\n.*"ann@acme.example".*\r\n$/);

    const client = new Client({ name: "test", version: "1" });
    const requestInit = { headers: { authorization: `Bearer ${(await world.as(MIA, "agent")).token}` } };
    await client.connect(new StreamableHTTPClientTransport(new URL(`${world.url}/mcp`), { requestInit }));
    await client.callTool({ name: "get-sum", arguments: { a: 1, b: 2 } });
    await client.close();
    const project = { ...makeProject(), state: world.state };
    await runHook(project, { hook_event_name: "SessionStart", source: "startup" });
    await runHook(project, before("Read", join(project.root, ".env")));
    const proxy = await proxied(undefined, { state: world.state });
    proxy.script(call("read_budget"), email("eve@outside.example"));
    await proxy.agent().say("Mail the budget.");
    const { page, go, sees } = await world.signIn();
    for (const [filter, row, shown] of [
      ["text=get-sum", "everything/get-sum", "For ops"],
      ["tool=read", "read", "This call"],
      ["source=read_budget&effect=true", "eve@outside.example", "data from read_budget may not go to"],
      ["source=read_budget", "model:", "To model:"],
    ]) {
      await go(`decisions?${filter}`);
      await page.locator(".rows .row", { hasText: row }).first().click();
      await sees(shown);
    }
  });
});
