// The library with one bug planted in its source, to show that a property test can fail.
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "esbuild";
import { onTestFinished } from "vitest";

let count = 0;

export async function mutant(file, sound, broken, entry = "src/index.ts") {
  const source = readFileSync(file, "utf8");
  // However the formatter breaks its lines.
  const spot = new RegExp(
    sound
      .match(/\w+|\S/g)
      .map((token) => token.replace(/\W/, "\\$&"))
      .join(",?\\s*"),
  );
  if (!spot.test(source)) throw new Error(`${file} no longer holds: ${sound}`);
  const plant = {
    name: "plant",
    setup: (b) =>
      b.onLoad({ filter: /\.ts$/ }, ({ path }) =>
        path === resolve(file) ? { contents: source.replace(spot, () => broken), loader: "ts" } : undefined,
      ),
  };
  // One level below the root, as dist is, so that the bundle finds its packs and dependencies.
  mkdirSync(".mutants", { recursive: true });
  const outfile = resolve(`.mutants/${process.pid}-${count++}-${Date.now()}.js`);
  onTestFinished(() => rmSync(outfile, { force: true }));
  await build({
    entryPoints: [entry],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
    plugins: [plant],
    logLevel: "error",
  });
  return import(outfile);
}
