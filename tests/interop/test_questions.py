"""Real clients answer real providers' questions, though each answer reaches another instance than its call did."""

import json

import pytest

from harness import CLAUDE_CODE, LEGACY, PYTHON, TYPESCRIPT, Argv, Lab, call_step


@pytest.fixture(scope="module")
def url(module_lab: Lab, everything: str, fixture_provider: str, dynalite: dict[str, str]) -> str:
    providers = [{"name": "everything", "url": everything}, {"name": "new", "url": fixture_provider, "era": "modern"}]
    module_lab.configure({"providers": providers})
    return module_lab.round_robin([module_lab.gateway("rest-api-streaming", env=dynalite) for _ in range(2)])


def test_claude_code_answers_a_2025_provider_as_it_does_directly(lab: Lab, url: str, everything: str):
    direct = lab.converse(CLAUDE_CODE, everything, "auto", {"asked": call_step("trigger-elicitation-request")})
    through = lab.converse(CLAUDE_CODE, url, "auto", {"asked": call_step("everything__trigger-elicitation-request")})
    assert "Name: Ada" in json.dumps(direct)
    assert through == direct


@pytest.mark.parametrize(
    ("client", "mode"),
    [pytest.param(TYPESCRIPT, "v1", id="typescript-1"), pytest.param(PYTHON, "legacy", id="python-legacy")],
)
def test_a_2025_client_answers_a_2026_provider(lab: Lab, url: str, client: Argv, mode: str):
    steps = {
        "once": call_step("new__test_input_required_result_elicitation"),
        "twice": call_step("new__test_input_required_result_multi_round"),
    }
    seen = lab.converse(client, url, mode, steps)

    assert seen["version"] == LEGACY
    [answers] = seen["once"]["content"]
    assert json.loads(answers["text"].removeprefix("Got ")) == {
        "user_name": {"action": "accept", "content": {"name": "Ada"}}
    }
    assert seen["twice"]["content"] == [{"type": "text", "text": "state-ok"}]
