// Makes calls far past each limit, and prints how each was refused. It is run under a cap on memory.
import { open } from "../../dist/index.js";

const yaml = `version: 1
principal: mia@corp.example
groups: { staff: ["*@corp.example"] }
tools:
  read: { returns: { readers: staff } }
  list: { returns: { readers: anyone, each: { readers: [staff, "\${item}"] } } }
  send: { recipients: "\${args.to}", payload: all, returns: status }
  once: { recipients: staff, payload: all, limit: { max: 1, key: "\${args.id}" }, returns: status }
  save: { recipients: staff, payload: all, keeps: "file:\${args.path}", returns: status }`;
const flow = await open({ yaml }, { state: process.argv[2] });
const task = await flow.task();
const ran = () => console.log("A tool ran.");
const { list, send, once, save } = task.guard({ list: ({ items }) => items, send: ran, once: ran, save: ran });

const many = (length, make) => Array.from({ length }, (_, i) => make(i));
const people = (count, domain) => many(count, (i) => `p${i}@${domain}`);
const doubled = many(40, Number).reduce((part) => [part, part], [1]);
const calls = [
  () => send({ to: people(10_001, "corp.example"), body: JSON.parse(`[${many(50_000, () => '{"1000":1}')}]`) }),
  () => send({ body: doubled }),
  () => send({ body: new Array(1e9) }),
  () => task.call({ tool: "read", hide: true }, () => doubled),
  () => send({ body: `mfh_${"0".repeat(24)} `.repeat(200_000) }),
  () => once({ id: many(50_000, Number) }),
  () => save({ path: many(20_000, (i) => `${i}/${"a/".repeat(200)}`) }),
  () => task.answer("[a](".repeat(4e6)),
  () => list({ items: people(10_000, "one.example") }).then(() => send({ to: people(5000, "two.example") })),
];
for (const call of calls) {
  const said = await call().then(
    ({ refusal }) => refusal?.failures.map(({ text }) => text).join("; "),
    (error) => error.message,
  );
  console.log(said);
}
await flow.close();
