// The AI SDK's mock model, following a script. Mastra takes it too.
import { convertArrayToReadableStream, MockLanguageModelV4 } from "ai/test";
import { pieces } from "./script.js";

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

function respond({ text, reasoning, calls }) {
  const content = [
    ...(reasoning ? [{ type: "reasoning", text: reasoning }] : []),
    ...(text ? [{ type: "text", text }] : []),
    ...calls.map(({ id, name, args }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: name,
      input: JSON.stringify(args),
    })),
  ];
  return { content, usage, warnings: [], finishReason: { unified: calls.length > 0 ? "tool-calls" : "stop" } };
}

const streamed = ({ type, text }) => [
  { type: `${type}-start`, id: type },
  ...pieces(text).map((delta) => ({ type: `${type}-delta`, id: type, delta })),
  { type: `${type}-end`, id: type },
];

export const scriptedModel = (next) =>
  new MockLanguageModelV4({
    doGenerate: async (request) => respond(next(request)),
    async doStream(request) {
      const { content, finishReason } = respond(next(request));
      const parts = content.flatMap((part) => (part.text ? streamed(part) : [part]));
      return { stream: convertArrayToReadableStream([...parts, { type: "finish", usage, finishReason }]) };
    },
  });
