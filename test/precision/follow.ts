// How a scripted agent takes a remedy. It reads only the remedy's data, never its words or the policy.

const HANDLES = /mfh_[0-9a-f]{24}/g;

const rewritten = (value, change) => JSON.parse(change(JSON.stringify(value)));

const editing = (args, names, change) => ({
  ...args,
  ...Object.fromEntries(names.map((name) => [name, rewritten(args[name], change)])),
});

/** Each gives the arguments for the next attempt. `can` has what only the agent, or a person, could know or do. */
const STEPS = {
  omit: (remedy, args) => Object.fromEntries(Object.entries(args).filter(([name]) => !remedy.arguments.includes(name))),
  handles: (remedy, args) => editing(args, remedy.arguments, (text) => text.replace(HANDLES, "")),
  links: (remedy, args) => editing(args, remedy.arguments, (text) => text.replace(/https?:[^\s"]+/g, "")),
  drop({ items }, args) {
    const stays = (name) => (_, i) => !items.some(({ argument, position }) => argument === name && position === i + 1);
    const listOf = (value) => (Array.isArray(value) ? value : value.split(","));
    const lists = items.map(({ argument }) => [argument, listOf(args[argument]).filter(stays(argument))]);
    return { ...args, ...Object.fromEntries(lists) };
  },
  within: (remedy, args, can) => ({ ...args, ...can.choose(remedy.arguments) }),
  correct: (_, args, can) => can.correct(args),
  async after({ tools }, args, can) {
    for (const tool of tools) await can.prepare(tool, args);
    return args;
  },
  async release({ release, values }, args, can) {
    let next = args;
    for (const value of values) {
      const [first, ...rest] = [value].flat();
      const handle = await can.release(release, value);
      const replacing = (old) => (old === first ? handle : rest.includes(old) ? "" : old);
      next = rewritten(next, (text) => text.replace(HANDLES, replacing));
    }
    return next;
  },
};

/** The other kinds leave the arguments alone, and change who makes the call or under what. */
export async function follow(remedy, args, can) {
  if (STEPS[remedy.kind]) return STEPS[remedy.kind](remedy, args, can);
  await can[remedy.kind](remedy, args);
  return args;
}
