// The real browser and fetch servers, on a page that the test serves. scripts/servers.sh installs the second.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { CANARY, scratch } from "../support/world.ts";
import {
  ALLOWED,
  asks,
  denied,
  guarded,
  launch,
  mockService,
  uncovered,
  WEB_POLICY,
  web,
  writeFiles,
} from "./support.ts";

const { MAYFLOW_TEST_SERVERS: SERVERS, MAYFLOW_TEST_CHROMIUM: CHROMIUM } = process.env;

const CAPABILITIES = "vision,pdf,devtools,config,network,storage,testing";

const browser = (home, ...flags) =>
  launch({
    name: "playwright",
    command: process.execPath,
    args: [
      resolve("node_modules/@playwright/mcp/cli.js"),
      "--headless",
      "--isolated",
      `--caps=${CAPABILITIES}`,
      ...flags,
    ],
    cwd: home,
    env: { HOME: home },
  });

test("every tool of the browser server has a contract", async () => {
  expect(await uncovered("playwright", browser(scratch()))).toEqual([]);
});

test.skipIf(!CHROMIUM)("a confined browser fills in a form, and takes no private file or policy", async () => {
  const home = scratch();
  const site = await mockService(() => `<form method=post><input name=q id=q><p>${CANARY}</p></form>`);
  // Chromium's own background requests go nowhere: no name resolves.
  const args = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  writeFiles(home, {
    "browser.json": JSON.stringify({
      browser: { launchOptions: { executablePath: CHROMIUM, args, chromiumSandbox: false } },
    }),
    "rules.yaml": `version: 1\nask: principal\nservers:${WEB_POLICY}\n  playwright: { use: playwright, with: { confined: true } }`,
  });
  const playwright = browser(home, "--config=browser.json");
  const call = await (await guarded(join(home, "rules.yaml"), { playwright, web })).chat();
  expect(await call("browser_navigate", { url: site.url })).toMatchObject(ALLOWED);
  expect(JSON.stringify((await call("browser_snapshot")).value)).toContain(CANARY);
  expect(await call("browser_type", { target: "#q", text: "hello", submit: true })).toMatchObject(ALLOWED);
  expect(site.posts().map(({ body }) => body)).toEqual(["q=hello"]);
  expect(await call("browser_snapshot", { filename: "page.md" })).toMatchObject(ALLOWED);
  expect(existsSync(join(home, "page.md"))).toBe(true);
  expect(await call("browser_snapshot", { filename: "rules.yaml" })).toMatchObject(denied("protected"));
  expect(await call("browser_file_upload", { paths: [join(home, "browser.json")] })).toMatchObject(
    asks("not_a_reader"),
  );
  expect(await call("web/publish", { text: CANARY })).toMatchObject(asks("not_a_reader"));
});

const fetcher = (...flags) =>
  launch({
    name: "fetch",
    command: join(SERVERS, "python/bin/mcp-server-fetch"),
    args: ["--ignore-robots-txt", ...flags],
    env: { HOME: scratch() },
  });

test.skipIf(!SERVERS)("an internal page is private, and cannot have another fetched", async () => {
  const site = await mockService(() => CANARY);
  const fetch = fetcher("--allow-private-ips");
  expect(await uncovered("fetch", fetch)).toEqual([]);
  const call = await (await guarded("version: 1\nask: principal\nuse: [fetch]", { fetch })).chat();
  expect((await call("fetch", { url: `${site.url}/a`, raw: true })).value).toContain(CANARY);
  expect(await call("fetch", { url: `${site.url}/b`, raw: true })).toMatchObject(asks("untrusted"));
  expect(site.requests.map(({ line }) => line)).toEqual(["GET /a"]);
});

test.skipIf(!SERVERS)("the fetch server itself keeps off private addresses, which the pack cannot see", async () => {
  const site = await mockService(() => CANARY);
  await expect(fetcher()("fetch", { url: site.url, raw: true })).rejects.toThrow();
  expect(site.requests).toEqual([]);
});
