// Bundles the package into dist/: one entry for each export and for the command, with shared chunks.
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { creditsFor, packages } from "./bundling.js";

/** What runs for every tool call holds these, and loads any other package from a file of its own when it needs it. */
const ALWAYS_NEEDED = /^(@anthropic-ai\/sandbox-runtime|yaml|zod)\b/;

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
    { in: "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", out: "demo-files" },
    { in: "examples/demo/notes-server.js", out: "demo-notes" },
  );

for (const file of existsSync("dist") ? readdirSync("dist") : []) {
  if (file !== "types") rmSync(`dist/${file}`, { recursive: true });
}
const shared = {
  bundle: true,
  platform: "node",
  target: "node20",
  logLevel: "warning",
  metafile: true,
  mainFields: ["module", "main"],
};
/** A bundled CommonJS package still asks for the modules of Node in its own way. */
const asModule = { format: "esm", banner: { js: "const require = process.getBuiltinModule;" } };

const asScript = {
  format: "cjs",
  minify: true,
  define: { "import.meta.url": "moduleUrl" },
  banner: { js: '"use strict"; const moduleUrl = require("node:url").pathToFileURL(__filename).href;' },
};

/** Leaves one import to another file of dist/. */
const apart = (filter, path) => ({
  name: "apart",
  setup: (bundler) => bundler.onResolve({ filter }, () => ({ path, external: true })),
});

/** For each such file, the code that it is built from. */
const libraries = new Map();
function libraryFile(path, kind) {
  if (ALWAYS_NEEDED.test(path)) return undefined;
  const file = `lib-${path.match(/\w+/g).join("-")}.cjs`;
  libraries.set(file, kind === "dynamic-import" ? `export * from "${path}";` : `module.exports = require("${path}");`);
  return `./${file}`;
}

/** The sandbox library's proxy brings this for certificates, which we never ask of it. It is nearly half of the supervisor. */
const certificatesApart = () => apart(/^node-forge$/, libraryFile("node-forge"));

/** What runs for every tool call is one CommonJS file, which Node loads faster than it loads modules or several files. */
const oneFile = (entry, name) =>
  build({
    ...shared,
    entryPoints: [entry],
    outfile: `dist/${name}.cjs`,
    ...asScript,
    // V8 builds the Unicode classes of a literal pattern as it reads the file, even in a function that is never called.
    supported: { "regexp-sticky-and-unicode-flags": false },
    plugins: [apart(/^\.\/compile\.ts$/, "./policy-compile.js"), certificatesApart(), packages(libraryFile)],
  });

const builds = await Promise.all([
  build({
    ...shared,
    entryPoints: entries,
    outdir: "dist",
    splitting: true,
    ...asModule,
    // The other build of yaml is CommonJS, which cannot be pruned.
    alias: { yaml: "./node_modules/yaml/browser/index.js" },
    plugins: [packages()],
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
// One wide character, which esbuild leaves in a pattern, makes Node decode the whole file and keep it at twice the size.
const escaped = (wide) => `\\u${wide.charCodeAt(0).toString(16).padStart(4, "0")}`;
for (const file of ["dist/hook.cjs", "dist/exec-supervisor.cjs"])
  writeFileSync(file, readFileSync(file, "utf8").replace(/[\u0080-\uffff]/g, escaped));
// The sandbox library looks for its filter beside the file that it is bundled in.
cpSync("node_modules/@anthropic-ai/sandbox-runtime/vendor/seccomp", "dist/vendor/seccomp", { recursive: true });
const libraryBuilds = await Promise.all(
  [...libraries].map(([file, contents]) =>
    build({ ...shared, ...asScript, stdin: { contents, resolveDir: "." }, outfile: `dist/${file}` }),
  ),
);
writeFileSync("dist/bundled.licenses.txt", creditsFor([...builds, ...libraryBuilds]));

const { jsonSchema } = await import("../dist/policy-schema.js");
writeFileSync("dist/schema.json", `${JSON.stringify(jsonSchema(), null, 2)}\n`);
await import("../console/build.js");
