// How dependencies get into dist/. All but those that package.json installs are bundled, so the install stays small.
import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const INSTALLED = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

const packTexts = Object.fromEntries(
  readdirSync("packs")
    .filter((file) => file.endsWith(".yaml"))
    .map((file) => [file.slice(0, -".yaml".length), readFileSync(`packs/${file}`, "utf8")]),
);

const packageOf = (path) => /^(@[^/]+\/)?[^/]+/.exec(path)[0];
const isOurs = (importer) => !importer.includes("node_modules");

/** `fileFor` may name a file of dist/ that holds a package, which is then left out too. */
export const packages = (fileFor = () => undefined) => ({
  name: "packages",
  setup(bundler) {
    bundler.onResolve({ filter: /^[@\w]/ }, ({ path, kind, importer }) => {
      if (kind === "entry-point" || isBuiltin(path) || !isOurs(importer)) return undefined;
      const apart = INSTALLED.includes(packageOf(path)) ? path : fileFor(path, kind);
      return apart && { path: apart, external: true };
    });
    bundler.onLoad({ filter: /pack-texts\.ts$/ }, () => ({
      contents: `export const PACK_TEXTS = ${JSON.stringify(packTexts)};`,
    }));
    // The source loads a slow package when it is first needed, in a way that no bundler follows.
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      loader: "ts",
      contents: readFileSync(path, "utf8").replace(/createRequire\(import\.meta\.url\)\("([^"]+)"\)/g, (call, name) =>
        INSTALLED.includes(name) ? call : `require("${name}")`,
      ),
    }));
  },
});

/** The licence of each package of which some file went into these builds. */
export function creditsFor(builds) {
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  const folders = new Set(inputs.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const credits = [...folders].map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(`${folder}/${file}`, "utf8"))];
  });
  return credits.sort().flat().join("\n\n");
}
