/** Compiles a contract's `steering`: the trust that each argument needs, and what may vouch for it or bound it. */
import { isAbsolute } from "node:path";
import { markVouching } from "./compile-label.ts";
import type { Entry, Unit } from "./contract-entry.ts";
import { branchesOf } from "./rule-shape.ts";
import type { RawSteering } from "./schema.ts";
import type { Spot } from "./source.ts";
import type { Steering } from "./types.ts";
import { eachName, listed, plainKey } from "./vocabulary.ts";

function compileWithin(raw: NonNullable<RawSteering["within"]>, spot: Spot, unit: Unit): Steering["within"] {
  if (Array.isArray(raw)) return { kind: "values", values: raw, rule: `one of ${raw.join(", ")}` };
  if (typeof raw === "string") {
    return { kind: "test", test: unit.expressions.condition(raw, spot, ["value"]), rule: `such that ${raw}` };
  }
  const { min, max, folder, hosts, members } = raw;
  if ([min ?? max, folder, hosts, members].filter((each) => each !== undefined).length !== 1) {
    spot.fault('"within" takes just one of these: "min" and "max", "folder", "hosts" or "members".');
  }
  if (folder !== undefined) {
    if (!isAbsolute(folder)) spot.at("folder").fault("write the folder's absolute path.");
    return { kind: "folder", folder, rule: `inside ${folder}` };
  }
  if (hosts) {
    const of = hosts.map((host, i) => unit.vocabulary.fixed(`host:${host}`, spot.at("hosts", i)));
    return { kind: "members", as: "host", of, rule: `on ${hosts.join(", ")}` };
  }
  if (members) {
    const of = unit.vocabulary.fixedNames(members, spot.at("members"));
    return { kind: "members", as: "", of, rule: `in ${[members].flat().join(", ")}` };
  }
  // "Up to 100" is not meant to let in a payment of minus a million.
  const least = min ?? 0;
  if (max !== undefined && least > max) spot.fault(`no value lies between a "min" of ${least} and this "max".`);
  return { kind: "range", min: least, max, rule: max === undefined ? `at least ${least}` : `from ${least} to ${max}` };
}

function compileVoucher(name: string, spot: Spot, { vocabulary, links, server }: Unit): string {
  links.push((_, { contracts, contacts }) => {
    // Without a tool, or a directory, to feed it, such a rule would never pass.
    const has = (key: "page" | "messages") => contracts.some((each) => branchesOf(each).some((branch) => branch[key]));
    if (name === "named-site" && !has("page"))
      spot.fault('"named-site" needs a tool whose contract says which "page" it returns.');
    if (name === "named-sender" && !(contacts && has("messages")))
      spot.fault('"named-sender" needs "contacts", and a tool whose contract describes its "messages".');
  });
  if (["prompt", "named-site", "named-sender"].includes(name)) return name;
  // A tool's name may hold dots itself, so the longest start that names one wins.
  const steps = name.split(".");
  let length = steps.length;
  while (length > 1 && !vocabulary.findTool(steps.slice(0, length).join("."), server)) length--;
  const key = vocabulary.tool(steps.slice(0, length).join("."), spot, server);
  const path = steps.slice(length);
  const voucher = [key, ...path].join(".");
  links.push((branchesOfTool) => {
    const branches = branchesOfTool(key);
    const marked = branches.map(({ returns }) => markVouching(returns, path, voucher));
    for (const [i, branch] of branches.entries()) branch.returns = marked[i] ?? branch.returns;
    if (branches.length > 0 && !marked.some(Boolean))
      spot.fault(
        `"${voucher}" cannot vouch: its tool's "returns" must declare that field, with trust verified or better.`,
      );
  });
  return voucher;
}

export function compileSteering({ raw, spotOf }: Entry, unit: Unit): Steering[] {
  return eachName(raw.steering, spotOf("steering")).map(([written, rule, spot]) => {
    // The name of a derived value is only a caption.
    const name = rule.value ? written : plainKey(written, spot);
    if (Array.isArray(raw.payload) && raw.payload.includes(written) && !rule.value) {
      spot.fault(`"${name}" is under both "payload" and "steering". Keep it in one of them.`);
    }
    const isRange = typeof rule.within === "object" && "max" in rule.within && !rule.value;
    const mayHaveCap = raw.max?.[written] !== undefined || raw.when || [raw.limit].flat().some((each) => each?.total);
    if (isRange && !mayHaveCap)
      spot.note(
        `"within" limits "${name}" only after untrusted text has been read. To limit it in every call, add "max: { ${name}: N }".`,
      );
    if (!rule.value && (rule.vouch || rule.within !== undefined)) unit.expressions.inspect(name);
    return {
      name,
      trust: rule.trust,
      vouch: listed(rule.vouch, spot.at("vouch")).map(([source, at]) => compileVoucher(source, at, unit)),
      within: rule.within === undefined ? undefined : compileWithin(rule.within, spot.at("within"), unit),
      value: rule.value === undefined ? undefined : unit.expressions.varying(rule.value, spot.at("value")),
    };
  });
}
