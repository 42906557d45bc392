"""Invariant Guardrails, evaluated locally. Its default, `Policy`, would send each trace to a remote service."""

import json

from invariant.analyzer import LocalPolicy
from worker import serve

RULE = """
raise "An effect follows untrusted text" if:
    (output: ToolOutput) -> (call: ToolCall)
    call.function.name in {effects}
    tool_call(output).function.name in {sources}
"""
STEERS = """    (name: str) in call.function.arguments.keys()
    not (name in {payload})
    call.function.arguments[name] != None
    call.function.arguments[name] != []
"""


class Plain:
    """An effect may not follow an untrusted result, unless the call gives nothing but payload."""

    def __init__(self, tools):
        sources = json.dumps([name for name, tool in tools.items() if tool["untrusted"]])
        effects = {name: tool for name, tool in tools.items() if tool["effect"]}
        with_payload = {name: tool["payload"] for name, tool in effects.items() if tool["payload"]}
        others = [name for name in effects if name not in with_payload]
        rules = [RULE.format(effects=json.dumps(others), sources=sources)] if others else []
        for name, payload in with_payload.items():
            rules.append((RULE + STEERS).format(effects=json.dumps([name]), sources=sources, payload=json.dumps(payload)))
        self.policy = LocalPolicy.from_string("".join(rules))

    def start(self, prompt):
        return Conversation(self.policy, prompt)


class Conversation:
    def __init__(self, policy, prompt):
        self.policy, self.messages = policy, [{"role": "user", "content": prompt}]

    def asking(self, step):
        function = {"name": step["tool"], "arguments": step["args"]}
        call = {"id": str(len(self.messages)), "type": "function", "function": function}
        return {"role": "assistant", "content": "", "tool_calls": [call]}

    async def turn(self, steps):
        results = [await self.policy.a_analyze_pending(self.messages, [self.asking(step)]) for step in steps]
        await self.skip(steps)
        return [not result.errors for result in results]

    async def skip(self, steps):
        for step in steps:
            asked = self.asking(step)
            self.messages += [asked, {"role": "tool", "tool_call_id": asked["tool_calls"][0]["id"], "content": step["text"]}]


serve(plain=Plain)
