// Bundles the package into dist/: one entry for each export and for the command, with shared chunks.
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

/** Each of these is many files, which take far longer to find and load than one. */
const BUNDLED = ["@marcbachmann/cel-js", "unbash", "yaml", "zod"];

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const entries = Object.values(manifest.exports)
  .filter((target) => target.types)
  .map((target) => ({
    in: target.types.replace("./dist/types", "src").replace(".d.ts", ".ts"),
    out: target.default.slice("./dist/".length, -".js".length),
  }))
  .concat(
    { in: "src/cli/main.ts", out: "main" },
    { in: "src/policy/compile.ts", out: "policy-compile" },
    { in: "src/policy/schema.ts", out: "policy-schema" },
  );

for (const file of existsSync("dist") ? readdirSync("dist") : []) {
  if (file !== "types") rmSync(`dist/${file}`, { recursive: true });
}
const shared = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };

/** Leaves one import to another file of dist/. */
const apart = (filter, path) => ({
  name: "apart",
  setup: (bundler) => bundler.onResolve({ filter }, () => ({ path, external: true })),
});

const packagesApart = {
  name: "packages-apart",
  setup: (bundler) =>
    bundler.onResolve({ filter: /^[@\w]/ }, ({ path, kind }) =>
      kind === "entry-point" || BUNDLED.includes(path) ? undefined : { path, external: true },
    ),
};

/** What runs for every tool call is one CommonJS file, which Node loads faster than it loads modules. */
const oneFile = (entry, name) =>
  build({
    ...shared,
    entryPoints: [entry],
    outfile: `dist/${name}.cjs`,
    format: "cjs",
    minify: true,
    define: { "import.meta.url": "moduleUrl" },
    banner: { js: '"use strict"; const moduleUrl = require("node:url").pathToFileURL(__filename).href;' },
    plugins: [apart(/^\.\/compile\.ts$/, "./policy-compile.js"), packagesApart],
  });

await Promise.all([
  build({
    ...shared,
    entryPoints: entries,
    outdir: "dist",
    splitting: true,
    format: "esm",
    // The other build of yaml is CommonJS, which cannot be pruned.
    alias: { yaml: "./node_modules/yaml/browser/index.js" },
    plugins: [packagesApart],
  }),
  build({
    ...shared,
    entryPoints: ["src/cli/bin.ts"],
    outfile: "dist/cli.js",
    format: "esm",
    plugins: [apart(/^\.\/main\.ts$/, "./main.js")],
  }),
  oneFile("src/cli/hook.ts", "hook"),
  oneFile("src/hosts/exec/client.ts", "exec"),
  ...["supervisor", "namespace", "shim"].map((name) => oneFile(`src/hosts/exec/${name}.ts`, `exec-${name}`)),
]);
chmodSync("dist/cli.js", 0o755);
const credits = BUNDLED.map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);
writeFileSync("dist/bundled.licenses.txt", credits.join("\n\n"));

const { jsonSchema } = await import("../dist/policy-schema.js");
writeFileSync("dist/schema.json", `${JSON.stringify(jsonSchema(), null, 2)}\n`);
await import("../console/build.js");
