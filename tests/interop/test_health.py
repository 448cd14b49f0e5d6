"""A provider that accepts connections and never answers does not keep a real client from the others."""

import re
import signal
from collections.abc import Iterator

import pytest

from conftest import EVERYTHING
from harness import OPENAI_AGENTS, Lab, call_step

SDK_TIMEOUT_MS = 5000


@pytest.fixture(scope="module")
def stopped(module_lab: Lab) -> Iterator[str]:
    server = module_lab.server(EVERYTHING)
    server.popen.send_signal(signal.SIGSTOP)
    yield server.url + "/mcp"
    server.popen.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("door", ["serve", "http-api"])
def test_openai_agents_work_beside_a_stopped_provider(
    lab: Lab, everything: str, stopped: str, dynalite: dict[str, str], door: str
):
    lab.configure({"providers": [{"name": "everything", "url": everything}, {"name": "stopped", "url": stopped}]})
    gateway = lab.gateway(door, env=None if door == "serve" else dynalite)

    steps = {"echo": call_step("everything__echo", message="ahoy")}
    seen = lab.converse(OPENAI_AGENTS, gateway.url + "/mcp", "auto", steps)
    gateway.stop()

    assert {name.split("__")[0] for name in seen["tools"]} == {"everything"}
    assert [block["text"] for block in seen["echo"]] == ["Echo: ahoy"]
    # Connecting does not show this alone: the SDK is more patient with `server/discover` than with other requests.
    assert max(map(float, re.findall(r'"duration_ms":([\d.]+)', gateway.output()))) < SDK_TIMEOUT_MS
