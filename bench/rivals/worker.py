"""Serves one guard to bench/rivals.js: a JSON command on each line of stdin, and its answer on stdout.

A guard is made from a table of tools, {name: {"untrusted": bool, "effect": bool, "payload": [argument] | None}}, and
starts conversations. A conversation has:
  turn(steps)   checks calls that a model wrote together, takes in their results, and gives whether each was allowed;
  skip(steps)   reaches the state after those calls, without paying for checks that leave no state.
Times are taken here, so they hold nothing of the pipe.
"""

import asyncio
import json
import sys
from itertools import groupby
from time import perf_counter


class Worker:
    def __init__(self, guards):
        self.guards = guards

    async def load(self, guard, tools):
        self.guard = self.guards[guard](tools)

    async def replay(self, runs):
        """For each run, whether each of its steps was allowed."""
        verdicts = []
        for run in runs:
            conversation, allowed = self.guard.start(run["prompt"]), []
            for _, steps in groupby(run["steps"], lambda step: step["turn"]):
                allowed += await conversation.turn(list(steps))
            verdicts.append(allowed)
        return verdicts

    async def whole(self, prompt, steps, count):
        """Microseconds a call, over `count` new conversations of these steps."""
        began = perf_counter()
        for _ in range(count):
            conversation = self.guard.start(prompt)
            for step in steps:
                await allowed_call(conversation, step)
        return (perf_counter() - began) * 1e6 / count / len(steps)

    async def age(self, prompt, steps):
        self.old = self.guard.start(prompt)
        await self.old.skip(steps)

    async def more(self, steps):
        """Microseconds a call, for further calls of the aged conversation. A slow guard makes fewer of them."""
        began, count = perf_counter(), 0
        while count < len(steps) and perf_counter() - began < 0.2:
            await allowed_call(self.old, steps[count])
            count += 1
        return (perf_counter() - began) * 1e6 / count


async def allowed_call(conversation, step):
    if await conversation.turn([step]) != [True]:
        raise RuntimeError(f"{step['tool']} was refused.")


def serve(**guards):
    async def main():
        worker = Worker(guards)
        for line in sys.stdin:
            command, arguments = json.loads(line)
            print(json.dumps(await getattr(worker, command)(**arguments)), flush=True)

    asyncio.run(main())
