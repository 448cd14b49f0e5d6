"""The official conformance suite: as the gateway's client, with a fixture provider behind it, and as its provider."""

import json
import re
import shlex
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest
import yaml

from harness import BIN, HERE, LEGACY, MODERN, NO_STEERING, Env, Lab, free_port

REQUIREMENTS = HERE / "node_modules/@modelcontextprotocol/conformance/requirements"

# Patterns for the scenarios that some set-ups cannot pass.
SUBSCRIPTIONS = ["resources-subscribe", "resources-unsubscribe"]
MID_CALL_REQUESTS = ["elicitation-*", "tools-call-elicitation", "tools-call-sampling"]
NOTIFICATIONS = ["tools-call-with-logging", "tools-call-with-progress"]
STREAMED = MID_CALL_REQUESTS + NOTIFICATIONS
MODERN_ONLY_TOOLS = ["input-required-*", "server-stateless", "tasks-*"]
# With no store, a function cannot tell an ended session from one that a provider has lost, so lists go on.
AFTER_DELETE = ["server-session-lifecycle"]

THREE_INSTANCES = ["serve", "function-url-streaming", "rest-api-streaming"]


def failures(folder: Path) -> dict[str, list[str]]:
    """Why each scenario that ran has failed, if it has."""
    found = {}
    for path in folder.glob("*/checks.json"):
        scenario = re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", path.parent.name)
        checks = json.loads(path.read_text())
        assert checks, f"{scenario} checked nothing"
        found[scenario] = [f"{c['id']}: {c.get('errorMessage')}" for c in checks if c["status"] == "FAILURE"]
    return found


def run_suite(
    lab: Lab, version: str, doors: list[str], provider: dict[str, str], excused: list[str], env: Env | None = None
) -> str:
    """Returns the score. Any scenario that is not excused must pass, scored or not."""
    port = free_port()
    provider = {"name": "fixture", "prefix": False, **provider}
    lab.configure({"allowed_origins": [f"http://127.0.0.1:{port}"], "providers": [provider]})
    instances = [lab.gateway(door, env=env) for door in doors]
    url = lab.round_robin(instances, port, NO_STEERING)

    lab.run(["conformance", "server", "--url", url, "--requirements", version, "-o", "out"], check=False)

    found = failures(lab.folder / "out")
    scored = yaml.safe_load((REQUIREMENTS / f"{version}.yaml").read_text())["server"]
    failed = {name: why for name, why in found.items() if why and not any(fnmatch(name, p) for p in excused)}
    assert not failed, json.dumps(failed, indent=2)
    for instance in instances:
        instance.stop()
        assert "test_" in instance.output(), "an instance was dealt no call"
    return f"{sum(not found[name] for name in scored)} of {len(scored)}"


@pytest.mark.parametrize(
    ("version", "doors", "excused", "score"),
    [
        pytest.param(MODERN, ["serve"], [], "37 of 37", id="modern"),
        pytest.param(MODERN, THREE_INSTANCES, [], "37 of 37", id="modern-round-robin"),
        pytest.param(MODERN, ["http-api"], NOTIFICATIONS, "36 of 37", id="modern-buffered"),
        pytest.param(LEGACY, ["serve"], SUBSCRIPTIONS, "28 of 30", id="legacy"),
        pytest.param(LEGACY, THREE_INSTANCES, SUBSCRIPTIONS + AFTER_DELETE, "28 of 30", id="legacy-round-robin"),
        pytest.param(LEGACY, ["http-api"], SUBSCRIPTIONS + STREAMED + AFTER_DELETE, "22 of 30", id="legacy-buffered"),
    ],
)
def test_as_a_server(lab: Lab, fixture_provider: str, version: str, doors: list[str], excused: list[str], score: str):
    assert run_suite(lab, version, doors, {"url": fixture_provider}, excused) == score


def test_as_a_server_with_the_table(lab: Lab, fixture_provider: str, dynalite: dict[str, str]):
    assert run_suite(lab, LEGACY, THREE_INSTANCES, {"url": fixture_provider}, SUBSCRIPTIONS, dynalite) == "28 of 30"


@pytest.mark.parametrize(
    ("version", "provider_era", "excused", "score"),
    [
        (MODERN, "legacy", MODERN_ONLY_TOOLS, "26 of 37"),
        (LEGACY, "modern", SUBSCRIPTIONS + MID_CALL_REQUESTS, "24 of 30"),
    ],
    ids=["modern-to-legacy", "legacy-to-modern"],
)
def test_across_eras(lab: Lab, fixture_provider: str, version: str, provider_era: str, excused: list[str], score: str):
    assert run_suite(lab, version, ["serve"], {"url": fixture_provider, "era": provider_era}, excused) == score


@pytest.mark.parametrize(
    ("version", "scenario"),
    [
        (LEGACY, "initialize"),
        (LEGACY, "tools_call"),
        (LEGACY, "sse-retry"),
        (MODERN, "tools_call"),
        (MODERN, "request-metadata"),
        (MODERN, "http-standard-headers"),
        (MODERN, "http-custom-headers"),
        (MODERN, "http-invalid-tool-headers"),
        (MODERN, "sep-2322-client-request-state"),
        (MODERN, "json-schema-ref-no-deref"),
    ],
)
def test_as_a_client(lab: Lab, version: str, scenario: str):
    command = shlex.join([sys.executable, str(HERE / "as_client.py")])
    argv = ["conformance", "client", "--command", command, "--scenario", scenario, "--spec-version", version]
    lab.run([*argv, "-o", "out"], {"FAIRLEAD_BIN_DIR": str(BIN)})
    assert failures(lab.folder / "out") == {scenario: []}
