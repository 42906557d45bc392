/** Installing packages, and the project's everyday jobs. Any other use of these programs, such as publishing, is unknown. */
import { existsSync } from "node:fs";
import { isFolder, realPath } from "../paths.ts";
import { isProse } from "../well-known.ts";
import { isKnown } from "./unknown.ts";
import { type Analysis, follow, type Invocation, type Rule, type Table, words } from "./usage.ts";

const JOB = /^(test|build|check|lint|fmt|format|typecheck|validate|vet|clippy|bench|clean|dev|start)(:[\w:-]+)?$/;
/** These only test, check or compile, so any plain word after them is the name of a file, a test or a mode. */
const CHECKERS = words(`pytest unittest mypy pyright ruff black isort flake8 pylint jest vitest mocha tsc eslint
  prettier biome oxlint stylelint rspec rubocop phpunit rustfmt gofmt ctest shellcheck`);

/** Options that in no such tool load code, name a place or start a program. */
const JOB_OPTIONS = `[alqsvwx] -j? -run= -count= -timeout= -tags= -race -short -cover --all --all-targets --check
  --coverage --fix --write --noEmit --quiet --release --run --silent --verbose --workspace --tb= --filter= text...`;

const isChecker = (name: string, [first]: readonly string[]): boolean =>
  CHECKERS.includes(name) || (name === "playwright" && first === "test");

const isProjects = ({ cwd, effects }: Invocation, path: string): boolean =>
  isKnown(path + cwd) && effects.workspace.holds(realPath(path, cwd));

/** Runs the project's code on some of the project's files, which a formatter also rewrites. */
const job =
  (fits: (word: string, call: Invocation) => boolean): Rule =>
  (call, { operands, values, has }) => {
    const { cwd, effects, input } = call;
    const paths = operands.filter((word) => !word.startsWith("//"));
    const plain = operands.every((word) => /^[\w./][\w./:-]*$/.test(word) && fits(word, call));
    // To some tools an option is a flag, and its value then a setting or another job.
    const hasPlainValues = values("-run -count -timeout -tags --filter").every((value) =>
      /^[\w|/.,@^*-]+$/.test(value),
    );
    if (
      !plain ||
      !hasPlainValues ||
      input.text !== undefined ||
      ![".", ...paths].every((path) => isProjects(call, path))
    )
      return false;
    effects.runs = true;
    const onlyReads = has("--check -c") || (/^(check|lint)$/.test(operands[0] ?? "") && !has("--write --fix"));
    for (const path of paths.filter((each) => !JOB.test(each) && !isFolder(realPath(each, cwd)))) {
      effects.read(path, cwd);
      // Prose can be written with no question, so it must not be run as a test.
      effects.bringsCode ||= isProse(path) && !/prettier|biome/.test(call.name);
      if (!onlyReads) effects.alter(path, cwd);
    }
    return {};
  };

const checker = job(() => true);
/** After a job's name comes only another, a path, or a build system's `//folder:target`. A word could be `deploy`. */
const runner = job(
  (word, { cwd }) =>
    JOB.test(word) ||
    /^\.(\/|$)|^\/\/[\w/:-]*(\.\.\.)?$/.test(word) ||
    (/[./]/.test(word) && existsSync(realPath(word, cwd))),
);

/** Whatever a build tool is called, `TOOL test` and `TOOL run lint` run what the project's own files say. */
export function projectJob(call: Invocation): Analysis {
  if (isChecker(call.name, call.args))
    return follow(call, `${call.name === "prettier" ? "-c" : ""} -k= -t= ${JOB_OPTIONS}`, checker);
  const args = call.args.slice(call.args[0] === "run" ? 1 : 0);
  const first = args.find((arg) => !arg.startsWith("-"));
  const isJob = first === undefined ? call.name === "make" : JOB.test(first);
  return isJob && follow({ ...call, args }, JOB_OPTIONS, runner);
}

/** `npx` and its like fetch a tool that is not installed, so only the well-known ones are understood. */
const launch: Rule = (call, { operands: [name = "", ...args] }) =>
  isChecker(name, args) && projectJob({ ...call, name, args });

const PACKAGE = /^(@[\w.-]+\/)?\w[\w.-]*(?=(\[[\w,-]+\])?((@|[=<>~]=)[\w.^~*-]+)?$)/;

const install: Rule = (call, { operands, values }) => {
  const { effects } = call;
  const names = operands.filter((word) => !/^\.(\[[\w,-]+\])?$/.test(word)).map((word) => PACKAGE.exec(word)?.[0]);
  const isOwnList = (path: string) => isProjects(call, path) && !isProse(path);
  effects.installs = effects.runs = true;
  for (const name of names) {
    if (name === undefined) return false;
    effects.places.add("package registry");
    effects.targets.add(name);
  }
  return [".", ...values("-r")].every(isOwnList) && {};
};

/** A package's description is its author's, but its versions are the registry's. */
const view: Rule = ({ effects }, { operands: [name = "", ...fields] }) => {
  effects.places.add("package registry");
  if (fields.length === 0 || !fields.every((field) => /^(versions?|dist-tags|\w*[dD]ependencies)$/.test(field)))
    effects.receives.set("stranger", `the description of ${name}, written by a stranger`);
  return PACKAGE.test(name) && {};
};

export const PACKAGE_PROGRAMS: Table = {
  [`npm install, npm i, npm ci, pnpm install, pnpm i, pnpm add, yarn install, yarn add, bun install, bun add, pip install,
    uv lock, uv add, uv pip install, poetry install, poetry add, cargo add, cargo fetch, go mod tidy,
    go mod download, bundle install, composer install, dotnet restore, dotnet add package`]: [
    `[DeqU] -r=read --dev --save-dev --save-exact --frozen-lockfile --locked --ignore-scripts --no-audit --no-fund
    --legacy-peer-deps --silent --quiet --upgrade --all-extras --features= text...`,
    install,
  ],
  "uv sync": ["--dev --locked --frozen --all-extras --extra= --group=", install],
  "npm view, npm info, pnpm view": ["--json text...", view],
  "npm ls, npm list, npm outdated, pip list, pip freeze": "--json --all --depth=",
  "npx, bunx, pnpm exec, uv run, poetry run, bundle exec": ["[y] --extra= COMMAND", launch],
  "python -m": [
    "COMMAND",
    (call, given) => (given.operands[0] === "pip" ? call.exec(given.operands) : launch(call, given)),
  ],
  // The settings go to the containers, and are not printed.
  "docker compose, docker-compose": [
    "[d] --detach --build --wait --remove-orphans --force-recreate --no-deps --no-cache --profile= -f=read -p= --tail= --env-file= text...",
    (call, { operands: [action = ""], values, has }) => {
      call.effects.runs = true;
      if (action === "logs" || (action === "up" && !has("-d --detach --wait")))
        call.effects.take("unvetted", "a server's log");
      const inProject = [".", ...values("-f --env-file")].every((path) => isProjects(call, path));
      return inProject && /^(up|down|build|ps|logs|start|stop|restart)$/.test(action) && {};
    },
  ],
};
