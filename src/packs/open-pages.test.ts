import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { holdsStrangersText } from "./open-pages.ts";

const project = mkdtempSync(join(tmpdir(), "mayflow-pages-"));
afterAll(() => rmSync(project, { recursive: true }));
writeFileSync(join(project, "Cargo.lock"), '[[package]]\r\nname = "serde_json"\r\n');
writeFileSync(join(project, "go.mod"), "require a.example/one v1.0.0\nrequire (\n\tb.example/Two/v2 v2.1.0\n)\n");

test.each([
  ["docs.rs/serde-json/latest/serde_json/", "docs.rs/serde-jsonx/latest/"],
  ["docs.rs/crate/serde_json/1", "docs.rs/releases/search?query=serde_json"],
  ["pkg.go.dev/net/http@go1.22.0", "pkg.go.dev/search?q=http"],
  ["pkg.go.dev/a.example/one", "pkg.go.dev/a.example/one-more"],
  ["pkg.go.dev/b.example/Two/v2@v2.1.0/sub", "pkg.go.dev/c%2eexample/three"],
  ["www.sqlite.org/wal.html", "www.sqlite.org/Forum/forumpost/1"],
  ["sqlite.org/lang/a/forum", "sqlite.org/%66orum/forumpost/1"],
])("%s is trusted, and %s is a stranger's", (...pages) => {
  const judge = (page) => holdsStrangersText(`https://${page}`, ["sqlite.org/forum"], [project]);
  expect(pages.map(judge)).toEqual([false, true]);
});
