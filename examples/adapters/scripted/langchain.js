// LangChain's mock model, following a script, and streaming it as a real one does.
import { AIMessage, AIMessageChunk } from "@langchain/core/messages";
import { ChatGenerationChunk } from "@langchain/core/outputs";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { FakeChatModel } from "@langchain/core/utils/testing";
import { pieces } from "./script.js";

class Scripted extends FakeChatModel {
  constructor(next, offered = [], settings = {}) {
    super({});
    Object.assign(this, { next, offered, settings });
  }

  invocationParams() {
    return { model: "scripted", tool_choice: undefined };
  }

  bindTools(tools, settings) {
    return new Scripted(
      this.next,
      tools.map((tool) => convertToOpenAITool(tool)),
      settings,
    );
  }

  async _generate(messages) {
    const { text = "", calls } = this.next({ messages, tools: this.offered, ...this.settings });
    return { generations: [{ text, message: new AIMessage({ content: text, tool_calls: calls }) }] };
  }

  async *_streamResponseChunks(messages, _options, run) {
    const { text, calls } = this.next({ messages, tools: this.offered, ...this.settings });
    const tool_call_chunks = calls.map((call, index) => ({ ...call, args: JSON.stringify(call.args), index }));
    for (const fields of [...pieces(text).map((content) => ({ content })), { content: "", tool_call_chunks }]) {
      const chunk = new ChatGenerationChunk({ text: fields.content, message: new AIMessageChunk(fields) });
      yield chunk;
      await run?.handleLLMNewToken(chunk.text, undefined, undefined, undefined, undefined, { chunk });
    }
  }
}

export const scriptedModel = (next) => new Scripted(next);
