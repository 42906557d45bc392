// The OpenAI Agents SDK's mock model, following a script.
import {
  assistantMessage,
  functionCall,
  modelResponder,
  modelStreamResponder,
  ScriptedModel,
} from "@openai/agents/testing";
import { pieces } from "./script.js";

const outputOf = ({ text, calls }) => [
  ...(text ? [assistantMessage(text)] : []),
  ...calls.map(({ id, name, args }) => functionCall(name, args, { callId: id })),
];

function eventsOf(step) {
  const usage = { inputTokens: 1, outputTokens: 1, totalTokens: 2 };
  return [
    { type: "response_started" },
    ...pieces(step.text).map((delta) => ({ type: "output_text_delta", delta })),
    { type: "response_done", response: { id: "response", usage, output: outputOf(step) } },
  ];
}

export function scriptedModel(next, { stream = false, turns = 40 } = {}) {
  const step = stream
    ? modelStreamResponder(({ request }) => eventsOf(next(request)))
    : modelResponder(({ request }) => outputOf(next(request)));
  return new ScriptedModel(Array(turns).fill(step));
}
