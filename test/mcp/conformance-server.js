// The server that the official conformance suite expects, on the official SDK. Run directly, it serves stdio.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import {
  CLIENT_CAPABILITIES_META_KEY,
  createMcpHandler,
  hostHeaderValidationResponse,
  isLegacyRequest,
  localhostAllowedHostnames,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ResourceNotFoundError,
  Server,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const text = (text) => ({ type: "text", text });
const say = (words) => ({ content: [text(typeof words === "string" ? words : JSON.stringify(words))] });
const image = { type: "image", data: "iVBORw0KGgo=", mimeType: "image/png" };
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Embedded." } });
const form = (properties, message = "Please fill this in.") => ({
  method: "elicitation/create",
  params: { message, requestedSchema: { type: "object", properties } },
});
const field = (name) => form({ [name]: { type: "string" } });
const sample = (words) => ({
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: text(words) }], maxTokens: 50 },
});
const roots = { method: "roots/list", params: {} };
const titled = ["a", "b"].map((value) => ({ const: value, title: value.toUpperCase() }));
const capabilitiesOf = (request) => request.envelope?.[CLIENT_CAPABILITIES_META_KEY] ?? {};

const SIGNED = randomUUID();
const needs = (inputRequests, requestState) => ({ resultType: "input_required", inputRequests, requestState });

/** Asks until every question has its answer. */
const asking =
  (questions, done = (answers) => say(`state-ok ${JSON.stringify(answers)}`)) =>
  (_args, request) =>
    Object.keys(questions).every((key) => request.inputResponses?.[key])
      ? done(request.inputResponses)
      : needs(questions, SIGNED);

const threeTimes = (step) => async (_args, request) => {
  for (const n of [0, 50, 100]) await step(request, n).then(() => sleep(20));
  return say("Done.");
};
const logging = threeTimes((request, n) => request.log("info", `At ${n}.`));

const TOOLS = {
  test_simple_text: () => say("This is a simple text response for testing."),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({ content: [{ type: "audio", data: "UklGRg==", mimeType: "audio/wav" }] }),
  test_embedded_resource: () => ({ content: [embedded("test://embedded-resource")] }),
  test_multiple_content_types: () => ({ content: [text("Three kinds:"), image, embedded("test://mixed")] }),
  test_error_handling: () => ({ ...say("This tool always fails."), isError: true }),
  test_tool_with_logging: logging,
  test_logging_tool: logging,
  test_tool_with_progress: threeTimes(async ({ _meta: { progressToken } = {}, notify }, progress) => {
    if (progressToken === undefined) return;
    await notify({ method: "notifications/progress", params: { progressToken, progress, total: 100 } });
  }),
  test_sampling: async ({ prompt }, request) => say(await request.send(sample(prompt))),
  test_elicitation: async ({ message }, request) =>
    say(await request.send(form({ username: { type: "string" }, email: { type: "string" } }, message))),
  test_elicitation_sep1034_defaults: asking({
    form: form({
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  }),
  test_elicitation_sep1330_enums: asking({
    form: form({
      untitledSingle: { type: "string", enum: ["a", "b"] },
      titledSingle: { type: "string", oneOf: titled },
      legacyEnum: { type: "string", enum: ["a", "b"], enumNames: ["A", "B"] },
      untitledMulti: { type: "array", items: { type: "string", enum: ["a", "b"] } },
      titledMulti: { type: "array", items: { anyOf: titled } },
    }),
  }),
  test_missing_capability: (_args, request) => {
    if (capabilitiesOf(request).sampling) return say("Done.");
    throw new MissingRequiredClientCapabilityError({ requiredCapabilities: { sampling: {} } });
  },
  test_streaming_elicitation: asking({ name: field("name") }),
  test_trigger_tool_change: (_args, _request, changed) => changed("tools"),
  test_trigger_prompt_change: (_args, _request, changed) => changed("prompts"),
  test_mirrored_argument: say,
  test_input_required_result_elicitation: asking({ user_name: field("name") }),
  test_input_required_result_sampling: asking({ capital_question: sample("What is the capital of France?") }),
  test_input_required_result_list_roots: asking({ client_roots: roots }),
  test_input_required_result_request_state: asking({ confirm: form({ ok: { type: "boolean" } }) }),
  test_input_required_result_tampered_state: asking({ confirm: form({ ok: { type: "boolean" } }) }),
  test_input_required_result_multiple_inputs: asking({
    user_name: field("name"),
    greeting: sample("Greet them."),
    client_roots: roots,
  }),
  test_input_required_result_multi_round: (_args, { inputResponses = {} }) => {
    if (inputResponses.step2) return say("Done.");
    return inputResponses.step1
      ? needs({ step2: field("color") }, `${SIGNED}2`)
      : needs({ step1: field("name") }, SIGNED);
  },
  test_input_required_result_capabilities: (args, request) =>
    asking(capabilitiesOf(request).elicitation ? { name: field("name") } : { word: sample("A word.") })(args, request),
};
export const TOOL_NAMES = Object.keys(TOOLS);
const ARGUMENTS = {
  test_sampling: { prompt: { type: "string" } },
  test_elicitation: { message: { type: "string" } },
  test_mirrored_argument: { region: { type: "string", "x-mcp-header": "Region" } },
};

const prompt = (...contents) => ({ messages: contents.map((content) => ({ role: "user", content })) });
const PROMPTS = {
  test_simple_prompt: () => prompt(text("This is a simple prompt for testing.")),
  test_prompt_with_arguments: ({ arg1, arg2 }) => prompt(text(`arg1='${arg1}', arg2='${arg2}'`)),
  test_prompt_with_embedded_resource: ({ resourceUri }) => prompt(embedded(resourceUri), text("Process this.")),
  test_prompt_with_image: () => prompt(image, text("Describe this.")),
  test_input_required_result_prompt: asking({ user_context: field("context") }, () => prompt(text("Thanks."))),
};

const RESOURCES = {
  "test://static-text": { mimeType: "text/plain", text: "Static text." },
  "test://static-binary": { mimeType: "image/png", blob: image.data },
  "test://watched-resource": { mimeType: "text/plain", text: "Watched." },
};

function read(uri) {
  const id = uri.match(/^test:\/\/template\/(.+)\/data$/)?.[1];
  const content = id ? { mimeType: "application/json", text: JSON.stringify({ id }) } : RESOURCES[uri];
  if (!content) throw new ResourceNotFoundError(uri);
  return { contents: [{ uri, ...content }] };
}

function createServer(announce) {
  const changing = { listChanged: true };
  const verify = (state) => {
    if (![SIGNED, `${SIGNED}2`].includes(state)) throw new ProtocolError(-32602, "The state was altered.");
  };
  const resources = { ...changing, subscribe: true };
  const server = new Server(
    { name: "conformance", version: "1.0.0" },
    {
      capabilities: { tools: changing, prompts: changing, resources, logging: {}, completions: {} },
      requestState: { verify },
    },
  );
  const changed = async (list) => {
    await (announce?.(list) ?? server.notification({ method: `notifications/${list}/list_changed` }));
    return say("Changed.");
  };
  const described = (name) => ({ name, description: `The fixture's ${name}.` });
  const inputSchema = (name) => ({ type: "object", properties: ARGUMENTS[name] ?? {} });
  const handlers = {
    "tools/list": () => ({ tools: Object.keys(TOOLS).map((n) => ({ ...described(n), inputSchema: inputSchema(n) })) }),
    "tools/call": (params, request) => TOOLS[params.name](params.arguments ?? {}, request, changed),
    "prompts/list": () => ({ prompts: Object.keys(PROMPTS).map(described) }),
    "prompts/get": (params, request) => PROMPTS[params.name](params.arguments ?? {}, request),
    "resources/list": () => ({ resources: Object.keys(RESOURCES).map((uri) => ({ uri, ...described(uri) })) }),
    "resources/templates/list": () => ({
      resourceTemplates: [{ uriTemplate: "test://template/{id}/data", ...described("template") }],
    }),
    "resources/read": ({ uri }) => read(uri),
    "resources/subscribe": () => ({}),
    "resources/unsubscribe": () => ({}),
    "completion/complete": () => ({ completion: { values: ["paris", "park"] } }),
  };
  for (const [method, handle] of Object.entries(handlers)) {
    server.setRequestHandler(method, ({ params }, context) => handle(params, context.mcpReq));
  }
  return server;
}

/** A fetch handler for both kinds of revision. */
export function conformanceHandler() {
  const modern = createMcpHandler(() => createServer(async (list) => modern.notify[`${list}Changed`]()));
  const sessions = new Map();
  return async (request) => {
    const rejected = hostHeaderValidationResponse(request, localhostAllowedHostnames());
    if (rejected) return rejected;
    if (!(await isLegacyRequest(request))) return modern.fetch(request);
    let transport = sessions.get(request.headers.get("mcp-session-id"));
    if (!transport) {
      const onsessioninitialized = (id) => sessions.set(id, transport);
      transport = new WebStandardStreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized,
      });
      await createServer().connect(transport);
    }
    return transport.handleRequest(request);
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) serveStdio(() => createServer());
