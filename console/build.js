// Bundles the console into dist/console, with the licences of what the bundle holds.
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

await build({
  entryPoints: ["console/main.tsx"],
  outdir: "dist/console",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  logLevel: "warning",
});
const licences = ["preact", "@dagrejs/dagre", "@dagrejs/graphlib"].map(
  (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`,
);
writeFileSync("dist/console/LICENSES.txt", licences.join("\n\n"));
