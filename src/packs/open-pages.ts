/**
 * The pages of a trusted site that anybody can write: its forums, and the references of packages. A package that the
 * project depends on is as trusted as the project, since its code runs with the tests.
 */
import { join } from "node:path";
import { smallText } from "./paths.ts";

const manifests = (name: string, folders: readonly string[]): string =>
  folders.map((folder) => smallText(join(folder, name)) ?? "").join("\n");

function isOwnCrate([first = "", second = ""]: readonly string[], folders: readonly string[]): boolean {
  const crate = (first === "crate" ? second : first).replaceAll("_", "-");
  return manifests("Cargo.lock", folders).replaceAll("_", "-").includes(`name = "${crate}"`);
}

/** Only the standard library has no dot in the first step of its path. */
function isOwnModule(steps: readonly string[], folders: readonly string[]): boolean {
  const [first = ""] = steps;
  if (/^[a-z]+(@|$)/.test(first)) return first !== "search";
  const path = `${steps.join("/").replace(/@[^/]*/, "")}/`;
  const required = manifests("go.mod", folders).matchAll(/^(?:require)?[ \t]+(\S+) v\d/gm);
  return [...required].some(([, module]) => path.startsWith(`${module}/`));
}

/** A forum is a host and a step of the path, such as `sqlite.org/forum`. */
export function holdsStrangersText(url: string, forums: readonly string[], folders: readonly string[]): boolean {
  const { host, pathname } = new URL(url);
  // A server would decode the path, so one with escapes could be any of its pages.
  const [steps, unclear] = [pathname.toLowerCase().split("/").filter(Boolean), pathname.includes("%")];
  if (host === "docs.rs") return !isOwnCrate(steps, folders);
  if (host === "pkg.go.dev") return !isOwnModule(pathname.split("/").filter(Boolean), folders);
  return forums.some((forum) => {
    const [site, step = ""] = forum.split("/");
    return site === host.replace(/^www\./, "") && (unclear || steps.slice(0, 2).includes(step));
  });
}
