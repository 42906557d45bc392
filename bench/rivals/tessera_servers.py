"""Tessera's two proxies. Arguments: `chat PORT UPSTREAM KEY`, or `mcp COMMAND...`.

As shipped, each opens a new connection upstream for every call. Here each keeps one, as mayflow does, which is faster.
"""

import asyncio
import os
import sys
from contextlib import nullcontext

from tessera import Policy, TrustLevel

policy = Policy()
policy.require("read_invoice", TrustLevel.TOOL, side_effects=False)


def chat(port, upstream, key):
    import httpx
    import uvicorn
    from tessera.proxy import create_app

    client = httpx.AsyncClient(base_url=upstream)

    async def send(payload):
        return (await client.post("/v1/chat/completions", json=payload)).json()

    app = create_app(key.encode(), upstream=send, policy=policy)
    uvicorn.run(app, host="127.0.0.1", port=int(port), access_log=False, timeout_keep_alive=60)


async def mcp(command, *args):
    from mcp import ClientSession, StdioServerParameters
    from mcp.client.stdio import stdio_client
    from tessera.adapters.mcp_proxy import MCPTrustProxy

    async with stdio_client(StdioServerParameters(command=command, args=list(args))) as pipes:
        async with ClientSession(*pipes) as session:
            await session.initialize()
            proxy = MCPTrustProxy("", os.urandom(32), "user", policy, _upstream_factory=lambda: nullcontext(session))
            await proxy.run_stdio()


role, *arguments = sys.argv[1:]
chat(*arguments) if role == "chat" else asyncio.run(mcp(*arguments))
