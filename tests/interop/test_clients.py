"""The official clients, in both eras, through the gateway to real providers and an HTTPS API, with secrets in moto."""

import json
import sys
from http.server import BaseHTTPRequestHandler

import pytest

from conftest import Moto
from harness import BASE_ENV, HERE, LEGACY, MODERN, NO_STEERING, PYTHON, TOKEN, TYPESCRIPT, Lab

SHOP_TOKEN = "shop-token"
API_KEY = "api-key"

STEPS = {
    "tools": ["tools/list", {}],
    "prompts": ["prompts/list", {}],
    "resources": ["resources/list", {}],
    "echo": ["tools/call", {"name": "everything__echo", "arguments": {"message": "héllo"}}],
    "weather": ["tools/call", {"name": "everything__get-structured-content", "arguments": {"location": "Chicago"}}],
    "total": ["tools/call", {"name": "shop__total", "arguments": {"prices": [100, 20, 3]}}],
    "case": ["tools/call", {"name": "harpoon__get_case", "arguments": {"id": "CASE-1"}}],
    "bad_case": ["tools/call", {"name": "harpoon__get_case", "arguments": {"id": "../admin"}}],
    "pitch": ["prompts/get", {"name": "shop__pitch", "arguments": {"product": "pen"}}],
    "hours": ["resources/read", {"uri": "fairlead://shop/shop://hours"}],
}

ASKING_TOOL = {
    LEGACY: "everything__trigger-elicitation-request",
    MODERN: "fixture__test_input_required_result_elicitation",
}


class Cases(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = json.dumps({"path": self.path}).encode()
        self.send_response(200 if self.headers["X-Api-Key"] == API_KEY else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def configured(module_lab: Lab, moto: Moto, everything: str, fixture_provider: str) -> Lab:
    shop = module_lab.server([sys.executable, HERE / "peers/shop.py"], {"SHOP_TOKEN": SHOP_TOKEN})
    secrets = moto.client("secretsmanager")
    values = {"alice": TOKEN, "state_key": BASE_ENV["STATE_KEY"], "api_key": API_KEY}
    secrets.create_secret(Name="clients/gateway", SecretString=json.dumps(values))
    secrets.create_secret(Name="clients/shop", SecretString=f"Bearer {SHOP_TOKEN}")
    template = {
        "version": 1,
        "origin": module_lab.http(Cases, tls=True),
        "method": "GET",
        "path_template": "/cases/{id}",
        "parameters": {"id": {"type": "string", "required": True, "pattern": "CASE-[0-9]+", "max_length": 16}},
        "headers": {"X-Api-Key": "secretsmanager:clients/gateway#api_key"},
    }
    module_lab.configure(
        {
            "ca_bundle": "ca.pem",
            "state_key": "secretsmanager:clients/gateway#state_key",
            "auth": {"tokens": [{"token": "secretsmanager:clients/gateway#alice", "user": "alice"}]},
            "providers": [
                {"name": "everything", "url": everything},
                {"name": "fixture", "url": fixture_provider},
                {"name": "shop", "url": f"{shop.url}/mcp", "headers": {"Authorization": "secretsmanager:clients/shop"}},
            ],
            "harpoon": {"targets": [{"label": "get_case", "template": template}]},
        }
    )
    return module_lab


@pytest.fixture(scope="module", params=["serve", "http-api", "rest-api-streaming"])
def door(request: pytest.FixtureRequest) -> str:
    return request.param


@pytest.fixture(scope="module")
def url(configured: Lab, moto: Moto, door: str) -> str:
    return configured.gateway(door, env=moto.env).url + "/mcp"


@pytest.mark.parametrize(
    ("client", "mode", "version"),
    [
        pytest.param(TYPESCRIPT, "v1", LEGACY, id="typescript-1"),
        pytest.param(TYPESCRIPT, "legacy", LEGACY, id="typescript-2-legacy"),
        pytest.param(TYPESCRIPT, "auto", MODERN, id="typescript-2-auto"),
        pytest.param(PYTHON, "legacy", LEGACY, id="python-legacy"),
        pytest.param(PYTHON, "auto", MODERN, id="python-auto"),
    ],
)
def test_lists_and_uses_everything(lab: Lab, url: str, door: str, client: list[str], mode: str, version: str):
    streams = door != "http-api"
    # Round trips cross any door. The old era's mid-call requests need a stream.
    can_be_asked = streams or version == MODERN
    elicit = {"elicited": ["tools/call", {"name": ASKING_TOOL[version], "arguments": {}}]}
    seen = lab.converse(client, url, mode, STEPS | (elicit if can_be_asked else {}), NO_STEERING)

    def names(kind: str) -> set[str]:
        return {item["name"] for item in seen[kind][kind]}

    assert seen["version"] == version
    assert "Prices are in cents." in seen["instructions"]
    assert names("tools") >= {"everything__echo", "everything__get-sum", "shop__total", "harpoon__get_case"}
    assert names("prompts") >= {"everything__simple-prompt", "shop__pitch"}
    assert STEPS["hours"][1]["uri"] in [resource["uri"] for resource in seen["resources"]["resources"]]

    assert seen["echo"]["content"][0]["text"] == "Echo: héllo"
    assert seen["weather"]["structuredContent"].keys() == {"temperature", "conditions", "humidity"}
    assert seen["total"]["structuredContent"] == {"total": 123}
    # The TypeScript client adds progress of its own between round trips.
    progress = [message for message in seen["progress"] if message.startswith("Added")]
    assert progress == (["Added 100", "Added 20", "Added 3"] if streams else [])
    assert json.loads(seen["case"]["content"][0]["text"]) == {"path": "/cases/CASE-1"}
    assert seen["bad_case"]["isError"]
    assert seen["pitch"]["messages"][0]["content"]["text"] == "Sell me a pen."
    assert seen["hours"]["contents"][0]["text"] == "Nine to five"
    if can_be_asked:
        assert "Ada" in json.dumps(seen["elicited"])
        assert ASKING_TOOL[version] in names("tools")
