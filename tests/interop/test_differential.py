"""The same requests to `server-everything` directly and through the gateway get the same answers."""

import base64
import gzip
import json
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import pytest

from harness import LEGACY, MODERN, Lab
from raw_client import Json, RawClient

CAPABILITIES = {"elicitation": {"form": {}, "url": {}}, "sampling": {}}
NAME_PREFIX = "everything__"
URI_PREFIX = "fairlead://everything/"
DOCUMENT = "demo://resource/static/document/architecture.md"
CONSENT = {"url": "https://consent.example/", "elicitationId": "1"}
TEXT_TEMPLATE = "demo://resource/dynamic/text/{resourceId}"


def call(name: str, **arguments: Any) -> tuple[str, Json]:
    return "tools/call", {"name": name, "arguments": arguments, "_meta": {"progressToken": "token"}}


def prompt(name: str, **arguments: str) -> tuple[str, Json]:
    return "prompts/get", {"name": name, "arguments": arguments}


def complete(ref: Json, name: str, value: str, **known: str) -> tuple[str, Json]:
    return "completion/complete", {
        "ref": ref,
        "argument": {"name": name, "value": value},
        "context": {"arguments": known},
    }


REQUESTS = {
    "echo": call("echo", message='é \u2028 "quoted" \\ \n 😀'),
    "large echo": call("echo", message="0123456789" * 50_000),
    "sum": call("get-sum", a=0.1, b=9007199254740991),
    "bad arguments": call("get-sum", a="one"),
    "image": call("get-tiny-image"),
    "annotations": call("get-annotated-message", messageType="error", includeImage=True),
    "structured": call("get-structured-content", location="Chicago"),
    "links": call("get-resource-links", count=4),
    "embedded text": call("get-resource-reference", resourceType="Text", resourceId=3),
    "embedded blob": call("get-resource-reference", resourceType="Blob", resourceId=4),
    "progress": call("trigger-long-running-operation", duration=0.2, steps=4),
    "prompts": ("prompts/list", {}),
    "prompt": prompt("simple-prompt"),
    "prompt with arguments": prompt("args-prompt", city="Oslo"),
    "prompt without its arguments": prompt("args-prompt"),
    "prompt with a resource": prompt("resource-prompt", resourceType="Text", resourceId="1"),
    "templates": ("resources/templates/list", {}),
    "document": ("resources/read", {"uri": DOCUMENT}),
    "templated text": ("resources/read", {"uri": "demo://resource/dynamic/text/7"}),
    "templated blob": ("resources/read", {"uri": "demo://resource/dynamic/blob/7"}),
    "missing resource": ("resources/read", {"uri": "demo://resource/none"}),
    "prompt completion": complete({"type": "ref/prompt", "name": "completable-prompt"}, "name", "", department="Sales"),
    "template completion": complete({"type": "ref/resource", "uri": TEXT_TEMPLATE}, "resourceId", "12"),
}

# These need the provider to know the client's own session or capabilities.
SESSION_REQUESTS = {
    "elicitation": call("trigger-elicitation-request"),
    "sampling": call("trigger-sampling-request", prompt="Capital of France?"),
    "ping": ("ping", {}),
    "log level": ("logging/setLevel", {"level": "error"}),
}

URL_ELICITATIONS = {
    "URL elicitation": call("trigger-url-elicitation", **CONSENT),
    "URL elicitation by error": call("trigger-url-elicitation", **CONSENT, errorPath=True),
}

REQUESTS_BY_VERSION = {
    MODERN: REQUESTS,
    LEGACY: REQUESTS | SESSION_REQUESTS | URL_ELICITATIONS,
    "2025-06-18": REQUESTS | SESSION_REQUESTS,
}


@dataclass
class Pair:
    direct: RawClient
    through: RawClient
    prefixed: bool

    def ask(self, method: str, params: Json) -> tuple[Any, Any]:
        """Both sides' messages, with the gateway's names and URIs made the provider's again."""
        through = self.through.exchange(method, publish(params) if self.prefixed else params)
        text = json.dumps([*through[:-1], self.without_notice(through[-1])])
        if self.prefixed:
            text = text.replace(f'"name": "{NAME_PREFIX}', '"name": "').replace(f': "{URI_PREFIX}', ': "')
        return steady(self.direct.exchange(method, params)), steady(json.loads(text))

    def without_notice(self, response: Json) -> Json:
        """With no store, a 2026 client is told in a last block that state may be gone. No other client may be."""
        content = response.get("result", {}).get("content")
        if self.through.version == MODERN and content and content[-1].get("_meta") == {"dev.fairlead/notice": True}:
            assert content.pop()["text"].startswith("[Fairlead]")
        return response


def publish(params: Json) -> Json:
    prefixes = {"name": NAME_PREFIX, "uri": URI_PREFIX}
    return {
        key: publish(value) if key == "ref" else prefixes[key] + value if key in prefixes else value
        for key, value in params.items()
    }


def steady(messages: list[Json]) -> Any:
    """Leaves out the times in generated resources, the ids that servers choose, and the 2026 era's envelope."""

    def steady_object(item: Json) -> Json:
        item.pop("elicitationId", None)
        if "blob" in item:
            item["blob"] = base64.b64decode(item["blob"]).decode("latin-1")
        return {
            k: re.sub(r"created at .*", "", v) if k in ("text", "blob") and isinstance(v, str) else v
            for k, v in item.items()
        }

    for message in messages:
        if "method" in message:
            message.pop("id", None)
        if result := message.get("result"):
            for key in ("resultType", "ttlMs", "cacheScope"):
                result.pop(key, None)
            if result.get("_meta", {}).keys() == {"io.modelcontextprotocol/serverInfo"}:
                del result["_meta"]
    return json.loads(json.dumps(messages), object_hook=steady_object)


@pytest.fixture(scope="module", params=[("serve", True), ("serve", False), ("rest-api-streaming", True)], ids=str)
def gateway(request: pytest.FixtureRequest, module_lab: Lab, everything: str) -> tuple[str, bool]:
    door, prefix = request.param
    module_lab.configure({"providers": [{"name": "everything", "url": everything, "prefix": prefix}]})
    return module_lab.gateway(door).url + "/mcp", prefix


@pytest.fixture(params=list(REQUESTS_BY_VERSION))
def pair(request: pytest.FixtureRequest, gateway: tuple[str, bool], everything: str) -> Iterator[Pair]:
    url, prefixed = gateway
    version = request.param
    # A 2026 client cannot take this provider's mid-call requests, so it is compared with a client that offers none.
    direct = RawClient(everything, LEGACY) if version == MODERN else RawClient(everything, version, CAPABILITIES)
    with closing(direct), closing(RawClient(url, version, CAPABILITIES)) as through:
        yield Pair(direct, through, prefixed)


def test_resources_agree_but_for_the_gateways_own(pair: Pair):
    direct, through = map(by_name, pair.ask("resources/list", {}))
    assert direct
    assert {name: item for name, item in through.items() if item["uri"] != "fairlead://about"} == direct


def test_answers_agree(pair: Pair, subtests: pytest.Subtests):
    for label, (method, params) in REQUESTS_BY_VERSION[pair.through.version].items():
        with subtests.test(label):
            direct, through = pair.ask(method, params)
            if method.endswith("/list"):
                assert by_name(through) == by_name(direct)
            else:
                assert through == direct


def by_name(messages: list[Json]) -> dict[str, Json]:
    """A list's items. The gateway has an order of its own."""
    (items,) = messages[-1]["result"].values()
    return {item["name"]: item for item in items}


def test_tools_agree_but_for_2025_tasks(pair: Pair):
    direct, through = map(by_name, pair.ask("tools/list", {}))
    usable = {name: tool for name, tool in direct.items() if tool.pop("execution", {}).get("taskSupport") != "required"}
    assert direct.keys() - usable.keys() == {"simulate-research-query"}
    assert through == usable


def test_roots_reach_a_provider_that_asks_on_its_own_stream(gateway: tuple[str, bool]):
    """A direct client would need a GET stream for this, which the gateway reads on its behalf."""
    url, prefixed = gateway
    method, params = call("get-roots-list")
    with closing(RawClient(url, LEGACY, {"roots": {}})) as client:
        result = client.request(method, publish(params) if prefixed else params)["result"]
    assert "file:///project" in result["content"][0]["text"]


def test_a_link_to_a_resource_of_the_session_can_be_read(pair: Pair):
    """Not compared directly: the provider lets only one session at a time hold a resource of a given name."""
    method, params = call("gzip-file-as-resource", data="data:text/plain,ahoy")
    response = pair.through.request(method, publish(params) if pair.prefixed else params)
    [link] = pair.without_notice(response)["result"]["content"]
    [contents] = pair.through.request("resources/read", {"uri": link["uri"]})["result"]["contents"]
    assert gzip.decompress(base64.b64decode(contents["blob"])) == b"ahoy"
