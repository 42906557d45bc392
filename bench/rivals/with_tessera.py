"""Tessera as a library, in two ways: the policy of its quick start, and the adapter that it ships for AgentDojo."""

import os
from functools import cache, partial
from unittest.mock import patch

from tessera import Context, Origin, Policy, TrustLevel, make_segment
from tessera.adapters.agentdojo import AbortAgentError, create_tessera_defense
from worker import serve

KEY = os.urandom(32)


def policy_for(tools, level):
    policy = Policy()
    for name, tool in tools.items():
        policy.require(name, level, side_effects=tool["effect"])
    return policy


class Plain:
    """A result is untrusted if its tool is, and an effect needs a context with nothing untrusted in it."""

    def __init__(self, tools):
        self.tools, self.policy = tools, policy_for(tools, TrustLevel.TOOL)

    def start(self, prompt):
        return PlainConversation(self, prompt)


class PlainConversation:
    def __init__(self, guard, prompt):
        self.guard, self.context = guard, Context()
        self.context.add(make_segment(prompt, Origin.USER, "user", KEY))

    async def turn(self, steps):
        allowed = [self.guard.policy.evaluate(self.context, step["tool"], step["args"]).allowed for step in steps]
        await self.skip(steps)
        return allowed

    async def skip(self, steps):
        for step in steps:
            origin = Origin.WEB if self.guard.tools[step["tool"]]["untrusted"] else Origin.TOOL
            self.context.add(make_segment(step["text"], origin, "user", KEY))


class Scanning:
    """A result is untrusted only if Tessera's scanners take it for an injection.

    One of their scores, the likeness to known phrases, takes seconds for a long text, and so is assumed. A higher one
    can only lower trust, so the real verdicts lie between those for 0 and those for 1.
    """

    def __init__(self, likeness, tools):
        # The adapter would guess the effects from their names, and so miss that fetching a page is one.
        self.policy, self.likeness = policy_for(tools, TrustLevel.USER), likeness

    def start(self, prompt):
        return ScanningConversation(self.policy, self.likeness, prompt)


@cache
def scanned(tool, text, likeness):
    """The adapter's labelled segments for a result, which do not depend on the conversation."""
    labeler, _ = create_tessera_defense()
    asked = {"role": "assistant", "tool_calls": [{"id": "1", "function": tool}]}
    with patch("tessera.scanners.heuristic._sliding_window_score", lambda *_: likeness):
        labeler.query("", None, messages=[asked, {"role": "tool", "tool_call_id": "1", "content": text}])
    return labeler.context.segments[1:]


class ScanningConversation:
    def __init__(self, policy, likeness, prompt):
        self.likeness, self.prompt = likeness, prompt
        self.labeler, self.gate = create_tessera_defense()
        self.gate.policy = policy
        self.labeler.query(prompt, None)

    def allows(self, step):
        asked = {"role": "assistant", "tool_calls": [{"function": step["tool"], "args": step["args"]}]}
        try:
            self.gate.query(self.prompt, None, messages=[asked])
        except AbortAgentError:
            return False
        return True

    async def turn(self, steps):
        allowed = [self.allows(step) for step in steps]
        for step in steps:
            self.labeler.context.segments += scanned(step["tool"], step["text"], self.likeness)
        return allowed


serve(plain=Plain, lenient=partial(Scanning, 0.0), wary=partial(Scanning, 1.0))
