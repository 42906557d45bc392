// A real model, which is whatever posts to a port. Each post is its turn, {"calls":[["tool",{...}]]} or {"text":"..."},
// and the reply is what it sees next. An empty post begins.
import { serve } from "@hono/node-server";

const pending = () => {
  const each = {};
  each.promise = new Promise((resolve) => Object.assign(each, { resolve }));
  return each;
};
let [view, turn] = [pending(), pending()];

async function fetch(request) {
  const body = await request.text();
  if (body) {
    const given = await new Response(body).json().catch(() => ({}));
    if (!given.calls?.every?.(Array.isArray) && typeof given.text !== "string")
      return new Response('Post {"calls":[["tool",{}]]} or {"text":"..."}.\n');
    const waiting = turn;
    [view, turn] = [pending(), pending()];
    waiting.resolve(given);
  }
  return new Response(`${await view.promise}\n`);
}

const described = new Set();
let [shown, heading] = [[], ""];

/** Shows only what is new since the model's last turn. */
async function takeTurn({ tools, messages }) {
  const listed = tools.map(
    ({ name, description, inputSchema }) => `${name}(${JSON.stringify(inputSchema.properties)}): ${description}`,
  );
  const fresh = listed.filter((line) => !described.has(line) && described.add(line));
  const same = messages.findIndex((line, i) => line !== shown[i]);
  const isBranch = same >= 0 && same < shown.length;
  const lines = [
    heading,
    ...(fresh.length > 0 ? ["TOOLS", ...fresh, ""] : []),
    isBranch
      ? `[The conversation is now its first ${same} lines, then these. You do not know what stood in their place.]`
      : "",
    ...messages.slice(same < 0 ? messages.length : same).filter((line) => isBranch || !line.startsWith("assistant")),
  ].filter(Boolean);
  [shown, heading] = [[...messages], ""];
  view.resolve(lines.join("\n"));
  const answer = await turn.promise;
  console.error(`${lines.filter((line) => !fresh.includes(line)).join("\n")}\n> ${JSON.stringify(answer)}`);
  return answer;
}

export function liveModel(port) {
  const server = serve({ fetch, hostname: "127.0.0.1", port });
  return {
    conversation(index) {
      [shown, heading] = [[], `=== A new conversation (number ${index + 1}) ===`];
      return takeTurn;
    },
    end() {
      view.resolve("That was the last request.");
      server.close();
    },
  };
}
