"""The status page in headless Chromium."""

import json
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler

import pytest
from playwright.sync_api import Browser, Page, expect, sync_playwright

from harness import CHROMIUM, LEGACY, TOKEN, Lab, free_port

MARKUP = "<img src=x onerror=\"document.title='ran'\"></pre><script>document.title='ran'</script>"
LONG_NUMBER = "123456789012345678901234567890"


class MarkupProvider(BaseHTTPRequestHandler):
    """Puts markup in all its text, and returns a call's arguments as structured content."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        arguments = request.get("params", {}).get("arguments")
        tool = {"name": "show", "description": MARKUP, "inputSchema": {"type": "object", "title": MARKUP}}
        result = {
            "initialize": {"protocolVersion": LEGACY, "capabilities": {"tools": {}}, "serverInfo": {"name": MARKUP}},
            "tools/list": {"tools": [tool]},
            "tools/call": {"content": [], "structuredContent": arguments}
            if arguments
            else {"content": [{"type": "text", "text": MARKUP}], "isError": True},
        }.get(request["method"])
        self.send_response(200 if result else 202)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        if result:
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode())


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A page that must end with no script error, no broken policy and no request to anywhere else."""
    expect.set_options(timeout=30_000)
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        yield page
        assert not page.page_errors()
        assert not [message.text for message in page.console_messages() if "Content Security" in message.text]
        assert all(request.url.startswith(page.url.removesuffix("status")) for request in page.requests())


def connect(page: Page, token: str = TOKEN) -> None:
    page.get_by_label("Bearer token").fill(token)
    page.get_by_role("button", name="Connect").click()


def call(page: Page, arguments: str) -> None:
    page.get_by_label("Arguments").fill(arguments)
    page.get_by_role("button", name="Call", exact=True).click()


@pytest.mark.parametrize("door", ["serve", "http-api"])
def test_a_visitor_sees_providers_finds_a_tool_calls_it_and_copies_the_setup(
    lab: Lab, page: Page, everything: str, door: str
) -> None:
    down = {"name": "down", "url": f"http://127.0.0.1:{free_port()}/mcp"}
    lab.configure({"providers": [{"name": "everything", "display_name": "Everything", "url": everything}, down]})
    gateway = lab.gateway(door)
    page.goto(f"{gateway.url}/status")

    connect(page, "wrong")
    expect(page.locator("#notice")).to_have_text("The gateway does not accept this token.")
    connect(page, f" Bearer {TOKEN} ")
    expect(page.locator("#notice")).to_have_text("1 of 2 providers reachable.")
    expect(page.locator("#providers li")).to_contain_text(["downUnreachable", "EverythingReachable"])
    assert everything not in page.content()

    page.get_by_label("Search tools").fill("SUM numbers")
    expect(page.locator("#tools code")).to_have_text(["everything__get-sum"])
    page.locator("#tools button").click()
    assert json.loads(page.get_by_label("Arguments").input_value()) == {"a": 0, "b": 0}
    call(page, '{"a": 2, "b"')
    expect(page.locator("#outcome")).to_contain_text("JSON")
    call(page, '{"a": 2, "b": 40}')
    expect(page.locator("#result")).to_have_text("The sum of 2 and 40 is 42.")
    expect(page.locator("#outcome")).to_contain_text("[Fairlead]")

    page.get_by_label("Client", exact=True).select_option("Cursor")
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#copy")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert json.loads(copied)["mcpServers"]["fairlead"]["url"] == f"{gateway.url}/mcp"
    assert TOKEN not in copied
    assert page.evaluate("[localStorage.length, sessionStorage.length, document.cookie]") == [0, 0, ""]


def test_a_providers_text_stays_text_and_numbers_keep_their_digits(lab: Lab, page: Page) -> None:
    tenant = {"org": "acme", "members": ["alice"], "servers": {"main": {"allow": ["*"], "tools": "search"}}}
    provider = {"name": "odd", "display_name": MARKUP, "url": lab.http(MarkupProvider), "era": "legacy"}
    lab.configure({"tenants": {"acme": tenant}, "providers": [provider]})
    response = page.goto(f"{lab.gateway().url}/acme/main/status")
    assert response
    policy = response.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy

    connect(page)
    page.get_by_label("Search tools").fill("onerror")
    page.locator("#tools button").click()
    call(page, "{}")
    expect(page.locator("#outcome")).to_contain_text("Failed")
    for place in ["#providers strong", "#tools small", "#tool-description", "#result"]:
        expect(page.locator(place)).to_have_text(MARKUP)
    assert (page.title(), page.locator("img").count(), page.locator("script").count()) == ("Fairlead", 0, 1)

    call(page, f'{{"n": {LONG_NUMBER}}}')
    expect(page.locator("#result")).to_contain_text(LONG_NUMBER)
