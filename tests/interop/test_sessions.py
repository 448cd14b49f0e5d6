"""Real clients keep their page in Playwright's MCP server, a 2025 provider, across instances on default settings."""

import re
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from threading import Barrier
from typing import Any

import pytest

from harness import (
    CHROMIUM,
    CLAUDE_CODE,
    LEGACY,
    MODERN,
    NO_STEERING,
    PYTHON,
    TYPESCRIPT,
    Argv,
    Env,
    Lab,
    call_step,
    free_port,
)

CLIENTS = {
    "claude-code": (CLAUDE_CODE, "auto"),
    "typescript-1": (TYPESCRIPT, "v1"),
    "typescript-2-auto": (TYPESCRIPT, "auto"),
    "python-legacy": (PYTHON, "legacy"),
    "python-auto": (PYTHON, "auto"),
}


def site(lab: Lab, visitors: int = 1) -> str:
    """Serves pages that load only once that many are being loaded, so that their conversations overlap."""
    everyone = Barrier(visitors, timeout=30)

    class Page(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if self.path != "/favicon.ico":
                everyone.wait()
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<title>Page</title>")

    return lab.http(Page)


@pytest.fixture(scope="module")
def configured(module_lab: Lab) -> Lab:
    port = free_port()
    browser = ["--executable-path", CHROMIUM, "--headless", "--isolated", "--no-sandbox"]
    # Nothing listens at this proxy, so the browser reaches only loopback.
    offline = ["--proxy-server", f"http://127.0.0.1:{free_port()}", "--proxy-bypass", "127.0.0.1"]
    server = module_lab.spawn(["playwright-mcp", "--host", "127.0.0.1", "--port", port, *browser, *offline], port=port)
    module_lab.configure({"providers": [{"name": "browser", "url": server.url + "/mcp"}]})
    return module_lab


@pytest.fixture(scope="module")
def with_table(configured: Lab, dynalite: dict[str, str]) -> str:
    """Functions as the Terraform module deploys them."""
    return configured.round_robin([configured.gateway("http-api", env=dynalite) for _ in range(2)])


def visit(lab: Lab, client: Argv, url: str, mode: str, page: str, env: Env | None = None) -> Any:
    """Opens the page, then asks twice for the open tabs, so that each instance is asked."""
    tabs = call_step("browser__browser_tabs", action="list")
    steps = {"opened": call_step("browser__browser_navigate", url=page), "tabs": tabs, "again": tabs}
    return lab.converse(client, url, mode, steps, env)


def assert_only_tab(seen: Any, page: str) -> None:
    for result in (seen["tabs"], seen["again"]):
        # A second block would be the gateway's notice that state may be gone.
        [tabs] = result["content"]
        assert re.findall(r"\]\((.+)\)", tabs["text"]) == [page], seen


@pytest.mark.parametrize("name", CLIENTS)
def test_two_conversations_of_one_person_each_keep_their_own_page(lab: Lab, with_table: str, name: str):
    client, mode = CLIENTS[name]
    origin = site(lab, visitors=2)
    pages = [f"{origin}/staging", f"{origin}/production"]
    with ThreadPoolExecutor() as pool:
        conversations = list(pool.map(lambda page: visit(lab, client, with_table, mode, page), pages))
    for seen, page in zip(conversations, pages, strict=True):
        assert_only_tab(seen, page)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_conversation_keeps_its_page(lab: Lab, with_table: str, name: str):
    client, mode = CLIENTS[name]
    page = site(lab) + "/page"
    assert_only_tab(visit(lab, client, with_table, mode, page), page)


@pytest.mark.parametrize("name", ["claude-code", "python-auto"])
@pytest.mark.parametrize("door", ["serve", "http-api"])
def test_a_state_key_is_enough(lab: Lab, configured: Lab, door: str, name: str):
    client, mode = CLIENTS[name]
    url = lab.round_robin([configured.gateway(door) for _ in range(2)])
    page = site(lab) + "/page"
    assert_only_tab(visit(lab, client, url, mode, page), page)


def test_state_outlasts_a_pause(lab: Lab, configured: Lab, dynalite: dict[str, str]):
    """Once a session has had a GET stream, this provider pings on it, and ends the session after 8 s of silence."""
    url = lab.round_robin([configured.gateway("rest-api-streaming", env=dynalite) for _ in range(2)])
    page = site(lab) + "/page"
    assert_only_tab(visit(lab, CLAUDE_CODE, url, "auto", page, {"PAUSE_SECONDS": "9"}), page)


@pytest.mark.parametrize(
    ("client", "env"),
    [pytest.param(TYPESCRIPT, NO_STEERING, id="typescript"), pytest.param(PYTHON, None, id="python")],
)
def test_a_client_pinned_to_2026_keeps_its_page(lab: Lab, with_table: str, client: Argv, env: Env | None):
    """The Python client needs no header: when pinned, it does not send `server/discover`."""
    page = site(lab) + "/page"
    seen = visit(lab, client, with_table, MODERN, page, env)
    assert seen["version"] == MODERN
    assert_only_tab(seen, page)


@pytest.mark.parametrize("client", [TYPESCRIPT, PYTHON], ids=["typescript", "python"])
def test_a_client_of_both_eras_is_steered_to_2025(lab: Lab, with_table: str, client: Argv):
    assert lab.converse(client, with_table, "auto", {})["version"] == LEGACY


def test_the_typescript_client_pinned_to_2026_needs_the_header(lab: Lab, with_table: str):
    refused = lab.run([*TYPESCRIPT, with_table, MODERN, "{}"], check=False)
    assert refused.returncode != 0
    assert "server/discover" in refused.stderr
