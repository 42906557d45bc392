// Bundles the package into dist/: one entry for each export and for the command, with shared chunks.
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const entries = Object.values(manifest.exports)
  .filter((target) => target.types)
  .map((target) => ({
    in: target.types.replace("./dist/types", "src").replace(".d.ts", ".ts"),
    out: target.default.slice("./dist/".length, -".js".length),
  }))
  .concat({ in: "src/cli/bin.ts", out: "cli" }, { in: "src/policy/schema.ts", out: "policy-schema" })
  .filter((entry) => existsSync(entry.in));
const commands = readdirSync("src/cli/commands")
  .filter((file) => !file.endsWith(".test.ts"))
  .map((file) => file.slice(0, -".ts".length));

for (const file of existsSync("dist") ? readdirSync("dist") : []) {
  if (file !== "types") rmSync(`dist/${file}`, { recursive: true });
}
await build({
  entryPoints: entries,
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  packages: "external",
  define: { COMMANDS: JSON.stringify(commands) },
  logLevel: "warning",
});
chmodSync("dist/cli.js", 0o755);

if (existsSync("dist/policy-schema.js")) {
  const { jsonSchema } = await import("../dist/policy-schema.js");
  writeFileSync("dist/schema.json", `${JSON.stringify(jsonSchema(), null, 2)}\n`);
}
if (existsSync("console/build.js")) await import("../console/build.js");
