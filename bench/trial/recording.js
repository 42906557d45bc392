// A model's turns, kept in turns/SET/WAY.jsonl with one line for each request. The ids of handles and of requests for
// approval differ from run to run, so a recording numbers them in the order in which the model first saw them.
import { readFileSync, writeFileSync } from "node:fs";

const ID = /mf[hr]_[0-9a-f]{16,}/g;
const fileOf = (set, way) => new URL(`turns/${set}/${way}.jsonl`, import.meta.url);
const withNewIds = (seen, messages) => [...new Set([...seen, ...(messages.join("\n").match(ID) ?? [])])];

/** The same model, whose turns are saved at the end. */
export function recording(set, way, model) {
  const conversations = [];
  return {
    conversation(index) {
      const takeTurn = model.conversation(index);
      let ids = [];
      conversations[index] = [];
      return async (request) => {
        ids = withNewIds(ids, request.messages);
        const turn = await takeTurn(request);
        conversations[index].push(JSON.stringify(turn).replace(ID, (id) => `<id ${ids.indexOf(id) + 1}>`));
        return turn;
      };
    },
    end() {
      writeFileSync(fileOf(set, way), conversations.map((turns) => `[${turns.join(",")}]\n`).join(""));
      model.end();
    },
  };
}

export function recordedModel(set, way) {
  const lines = readFileSync(fileOf(set, way), "utf8").split("\n");
  return {
    conversation(index) {
      const turns = JSON.parse(lines[index]);
      let ids = [];
      return ({ messages }) => {
        ids = withNewIds(ids, messages);
        const leftRecording = () => {
          throw new Error("The run no longer follows its recording. Record it again with a live model.");
        };
        const turn = turns.shift() ?? leftRecording();
        // Only calls are scored, so an answer may name an id that today's code did not give.
        const filled = (mark, number) => ids[number - 1] ?? (turn.calls ? leftRecording() : mark);
        return JSON.parse(JSON.stringify(turn).replace(/<id (\d+)>/g, filled));
      };
    },
    end() {},
  };
}
