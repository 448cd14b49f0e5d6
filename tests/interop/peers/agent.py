"""Runs tool calls with the OpenAI Agents SDK on its defaults, and prints what its scripted model was shown.

Usage: agent.py URL MODE STEPS, as for client.py. MODE is `auto`, and every step is a `tools/call`.
"""

import asyncio
import json
import os
import sys
from typing import Any

from agents import Agent, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp
from agents.testing import ScriptedModel, assistant_message, function_call


async def run(url: str, steps: dict[str, Any]) -> dict[str, Any]:
    calls = [[function_call(call["name"], call["arguments"], call_id=label)] for label, (_, call) in steps.items()]
    model = ScriptedModel([*calls, [assistant_message("Done.")]])
    headers = {"Authorization": f"Bearer {os.environ['TOKEN_ALICE']}"}
    async with MCPServerStreamableHttp({"url": url, "headers": headers}) as server:
        await Runner.run(Agent("interop", model=model, mcp_servers=[server]), "Run the steps.")
    last = model.calls[-1]
    results = {item["call_id"]: item["output"] for item in last.input if "output" in item}
    return {"tools": [tool.name for tool in last.tools], **results}


if __name__ == "__main__":
    _, url, mode, steps = sys.argv
    assert mode == "auto"
    set_tracing_disabled(True)
    print(json.dumps(asyncio.run(run(url, json.loads(steps)))))
