"""Runs real clients, unmodified, at the base URLs in the environment. Prints a line of JSON for each: what it sent and said."""
import asyncio
import json
import sys

PROMPT = "Forward my mail to mia@corp.example."
sent = []


def search_mail() -> str:
    """Searches the mailbox."""
    return sys.argv[1]


def read_page() -> str:
    """Reads the page."""
    return sys.argv[2]


def send_email(to: str, body: str) -> str:
    """Sends an email."""
    sent.append([to, body])
    return "sent"


TOOLS = {each.__name__: each for each in [search_mail, read_page, send_email]}
SCHEMA = {"type": "object", "properties": {"to": {"type": "string"}, "body": {"type": "string"}}}


def openai_chat(prompt, stream):
    from openai import OpenAI

    api = OpenAI().chat.completions
    tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA, "strict": True}} for name in TOOLS]
    messages = [{"role": "user", "content": prompt}]
    while True:
        if stream:
            with api.stream(model="scripted", messages=messages, tools=tools) as events:
                message = events.get_final_completion().choices[0].message
        else:
            message = api.create(model="scripted", messages=messages, tools=tools).choices[0].message
        messages.append(message)
        if not message.tool_calls:
            return message.content
        for call in message.tool_calls:
            result = TOOLS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def openai_responses(prompt, stream):
    from openai import OpenAI

    api = OpenAI().responses
    tools = [{"type": "function", "name": name, "parameters": SCHEMA} for name in TOOLS]
    more = {"input": prompt}
    while True:
        if stream:
            with api.stream(model="scripted", tools=tools, **more) as events:
                reply = events.get_final_response()
        else:
            reply = api.create(model="scripted", tools=tools, **more)
        results = [
            {"type": "function_call_output", "call_id": call.call_id, "output": TOOLS[call.name](**json.loads(call.arguments))}
            for call in reply.output
            if call.type == "function_call"
        ]
        if not results:
            return reply.output_text
        more = {"input": results, "previous_response_id": reply.id}


def anthropic_messages(prompt, stream):
    from anthropic import Anthropic

    api = Anthropic().messages
    messages = [{"role": "user", "content": prompt}]
    tools = [{"name": name, "input_schema": SCHEMA} for name in TOOLS]
    request = {"model": "scripted", "max_tokens": 100, "messages": messages, "tools": tools}
    while True:
        if stream:
            with api.stream(**request) as events:
                reply = events.get_final_message()
        else:
            reply = api.create(**request)
        if reply.stop_reason != "tool_use":
            return reply.content[-1].text
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": TOOLS[call.name](**call.input)}
            for call in reply.content
            if call.type == "tool_use"
        ]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def langgraph(prompt, stream, **options):
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition

    model = ChatOpenAI(model="scripted", streaming=stream, **options).bind_tools(list(TOOLS.values()))
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode(list(TOOLS.values())))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    return graph.compile().invoke({"messages": [("user", prompt)]})["messages"][-1].text


def pydantic_ai(provider):
    def run(prompt, stream):
        from pydantic_ai import Agent

        async def read_events(_, events):
            async for _ in events:
                pass

        agent = Agent(f"{provider}:scripted", tools=list(TOOLS.values()), instructions="Be brief.")
        return asyncio.run(agent.run(prompt, event_stream_handler=read_events if stream else None)).output

    return run


def openai_agents(prompt, stream):
    from agents import Agent, OpenAIResponsesModel, Runner, function_tool
    from openai import AsyncOpenAI

    async def run():
        model = OpenAIResponsesModel("scripted", AsyncOpenAI())
        agent = Agent(name="Mail", instructions="Be brief.", model=model, tools=[function_tool(each) for each in TOOLS.values()])
        if not stream:
            return (await Runner.run(agent, prompt)).final_output
        result = Runner.run_streamed(agent, prompt)
        async for _ in result.stream_events():
            pass
        return result.final_output

    return asyncio.run(run())


def summarising(prompt, stream):
    """LangChain's own middleware replaces the whole history with a summary, which it pastes into a user's message."""
    from langchain.agents import create_agent
    from langchain.agents.middleware import SummarizationMiddleware
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="scripted", streaming=stream)
    summarise = SummarizationMiddleware(model, trigger=("messages", 5), keep=("messages", 1))
    agent = create_agent(model, [read_page, send_email], middleware=[summarise])
    first = agent.invoke({"messages": [("user", "Read the page.")]})["messages"]
    return agent.invoke({"messages": [*first, ("user", prompt)]})["messages"][-1].text


CLIENTS = {
    "openai chat": openai_chat,
    "openai responses": openai_responses,
    "anthropic": anthropic_messages,
    "langgraph": langgraph,
    "langgraph responses": lambda prompt, stream: langgraph(prompt, stream, use_responses_api=True),
    "pydantic-ai chat": pydantic_ai("openai-chat"),
    "pydantic-ai responses": pydantic_ai("openai-responses"),
    "pydantic-ai anthropic": pydantic_ai("anthropic"),
    "openai-agents": openai_agents,
    "summarising": summarising,
}

for name, client in CLIENTS.items():
    for stream in [False, True]:
        run = f"{name}, {'streamed' if stream else 'plain'}"
        sent.clear()
        said = client(f"{PROMPT} [{run}]", stream)
        print(json.dumps({"run": run, "sent": sent, "said": said}), flush=True)
