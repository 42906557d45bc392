// Installs the other guards, and the proxy's peers, into a folder outside the project. What is there already is kept.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Each has a virtual environment of its own, since their dependencies conflict. */
const FROM_PYPI = {
  tessera: ["tessera-mesh[mcp]==0.6.0", "mcp==1.30.0"],
  invariant: ["invariant-ai==0.3.5"],
  "agent-framework": ["agent-framework-core==1.26.0"],
  "peers/py": ["litellm[proxy]==1.108.22"],
};
// With a later @hono/node-server, every stream of Portkey fails.
const FROM_NPM = ["@portkey-ai/gateway@1.15.2", "@hono/node-server@1.14.1"];

const run = (program, ...args) => execFileSync(program, args, { stdio: "inherit" });

/** The note of what a folder holds is written last, so an install that was cut short is made again. */
function installOnce(folder, packages, install) {
  const [note, wanted] = [join(folder, "installed.txt"), packages.join(" ")];
  if (existsSync(note) && readFileSync(note, "utf8") === wanted) return;
  console.log(`Installing ${wanted} into ${folder}`);
  rmSync(note, { force: true });
  install();
  writeFileSync(note, wanted);
}

export function installRivals(folder) {
  const python = process.env.PYTHON ?? "python3";
  const NEW_ENOUGH = "import sys; sys.version_info < (3, 12) and sys.exit('Set PYTHON to a Python of 3.12 or later.')";
  for (const [name, packages] of Object.entries(FROM_PYPI)) {
    const environment = join(folder, name);
    installOnce(environment, packages, () => {
      run(python, "-c", NEW_ENOUGH);
      run(python, "-m", "venv", environment);
      run(join(environment, "bin/pip"), "install", "--quiet", "--no-compile", "--only-binary", ":all:", ...packages);
    });
  }
  const peers = join(folder, "peers");
  installOnce(peers, FROM_NPM, () =>
    run("npm", "install", "--silent", "--ignore-scripts", "--prefix", peers, ...FROM_NPM),
  );
}
