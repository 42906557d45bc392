"""The flow control of Microsoft's Agent Framework: its two middlewares, with no agent loop or model around them."""

import asyncio

from agent_framework import FunctionInvocationContext, FunctionTool, MiddlewareTermination
from agent_framework._middleware import FunctionMiddlewarePipeline
from agent_framework.security import SecureAgentConfig
from worker import serve


class Plain:
    """A result is untrusted if its tool is, and an effect needs a context with nothing untrusted in it."""

    def __init__(self, tools):
        self.tools = {
            name: FunctionTool(
                name=name,
                additional_properties={
                    "source_integrity": "untrusted" if tool["untrusted"] else "trusted",
                    "accepts_untrusted": not tool["effect"],
                },
            )
            for name, tool in tools.items()
        }

    def start(self, _prompt):
        return Conversation(self.tools)


class Conversation:
    def __init__(self, tools):
        self.tools = tools
        # A recorded model saw every result, so none is hidden. mayflow's replay hides none either.
        self.pipeline = FunctionMiddlewarePipeline(*SecureAgentConfig(auto_hide_untrusted=False).get_middleware())

    async def call(self, step, is_one_of_several=False):
        async def run(_context):
            if is_one_of_several:
                await asyncio.sleep(0)  # The others are checked before this result is labelled.
            return step["text"]

        try:
            await self.pipeline.execute(FunctionInvocationContext(self.tools[step["tool"]], step["args"]), run)
        except MiddlewareTermination:
            return False
        return True

    async def turn(self, steps):
        if len(steps) == 1:
            return [await self.call(steps[0])]
        return await asyncio.gather(*(self.call(step, True) for step in steps))

    async def skip(self, steps):
        for step in steps:
            await self.call(step)


serve(plain=Plain)
