// Tests that start the command run the bundle, so it is rebuilt first.
import { execFileSync } from "node:child_process";

export default function setup() {
  execFileSync(process.execPath, ["scripts/build.js"], { stdio: "inherit" });
}
