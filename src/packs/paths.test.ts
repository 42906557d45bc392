import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { classifyPath, entriesUnder, realPath } from "./paths.ts";

const cwd = realpathSync(mkdtempSync(join(tmpdir(), "mayflow-paths-")));
afterAll(() => rmSync(cwd, { recursive: true }));
mkdirSync(join(cwd, "deep/inner"), { recursive: true });
mkdirSync(join(cwd, "deep/node_modules/x"), { recursive: true });
writeFileSync(join(cwd, "deep/.env"), "");
symlinkSync("deep/.env", join(cwd, "notes.txt"));
symlinkSync("deep/inner", join(cwd, "short"));
symlinkSync("CLAUDE.md", join(cwd, "dangling"));
symlinkSync("loop", join(cwd, "loop"));

test("a file has one real path under all its names, even before it exists", () => {
  expect(realPath("notes.txt", cwd)).toBe(join(cwd, "deep/.env"));
  expect(realPath("short/../.env", cwd)).toBe(join(cwd, "deep/.env"));
  expect(realPath("short/new/file", cwd)).toBe(join(cwd, "deep/inner/new/file"));
  expect(realPath("missing/../notes.txt", cwd)).toBe(join(cwd, "deep/.env"));
  expect(realPath("dangling", cwd)).toBe(join(cwd, "CLAUDE.md"));
  expect(realPath("~/no-such-file", cwd)).toBe(join(realpathSync(homedir()), "no-such-file"));
  expect(() => realPath("loop", cwd)).toThrow(/loop of links/);
});

test.each([
  ["secret", ["notes.txt", ".ENV", ".env.production", "tls/server.key", "home/.aws/credentials", "id_ed25519"]],
  ["instructions", ["dangling", "pkg/AGENTS.md", ".claude/commands/x.md", ".git/hooks/pre-push", ".git/config"]],
  ["guard", ["mayflow.yaml", ".mayflow/state.db", ".claude/settings.local.json", ".mcp.json", "rules.yml", "db/x"]],
  ["none", [".env.example", "id_ed25519.pub", "src/env.ts", "src/secrets/index.ts", "README.md", "db2", ".npmrc.md"]],
])("classifies %s", (kind, paths) => {
  for (const path of paths) {
    const { path: _, ...facts } = classifyPath(path, cwd, [join(cwd, "rules.yml"), join(cwd, "db")]);
    const found = Object.keys(facts).filter((key) => facts[key]);
    expect(found, path).toEqual(kind === "none" ? [] : [kind]);
  }
});

test("lists what lies below a folder, leaving out the insides of dependencies", () => {
  expect(entriesUnder(join(cwd, "deep")).sort()).toEqual(
    [".env", "inner", "node_modules"].map((name) => join(cwd, "deep", name)),
  );
  expect(entriesUnder(join(cwd, "deep/.env"))).toEqual([]);
});
