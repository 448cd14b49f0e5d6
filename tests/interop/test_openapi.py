"""Imports other people's OpenAPI descriptions, has Prism judge the requests, and searches GitHub's catalog."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import trustme
import yaml

from harness import BIN, HERE, Lab, free_port, rpc

GITHUB = HERE / "node_modules/@octokit/openapi/generated/api.github.com.json"
EXAMPLES = HERE / "node_modules/@readme/oas-examples"
METHODS = {"get", "put", "post", "delete", "options", "head", "patch", "trace"}

# Where Prism is stricter than OpenAPI.
DISPUTED = {
    '"code":"format"': "a format is an annotation",
    '"location":["header","accept"]': "a parameter named Accept is to be ignored",
    "must match exactly one schema in oneOf": "Prism ignores discriminators",
    "Prism threw": "Prism cannot read some styles",
}


def operations(description: Any) -> Iterator[str]:
    for path, item in description.get("paths", {}).items():
        if "$ref" in item:
            item = description["paths"][item["$ref"].split("/")[-1].replace("~1", "/")]
        yield from (f"{method.upper()} {path}" for method in item.keys() & METHODS)


def load(text: str) -> Any:
    return yaml.load(text, yaml.CSafeLoader)


def identity(name: str, description: str) -> tuple[str, ...]:
    """Tells tools apart, although a long name ends in a digest and some descriptions are alike."""
    return (re.sub(r"\W", "_", name.lower())[:50], *(word for word in description.split() if word != "Deprecated."))


def refused(report: str) -> list[str]:
    """The operations that a configuration's header, or an error, lists with a reason."""
    return re.findall(r"^#? +([A-Z]+ /.*?) \(\w+\): \S", report, re.MULTILINE)


def list_tools(url: str) -> list[Any]:
    page = rpc(url, "tools/list")["result"]
    tools = page["tools"]
    while "nextCursor" in page:
        page = rpc(url, "tools/list", {"cursor": page["nextCursor"]})["result"]
        tools += page["tools"]
    return tools


@pytest.fixture(scope="module")
def github(module_lab: Lab) -> str:
    return module_lab.fairlead("import", "openapi", GITHUB)


def test_nearly_all_of_github_imports(lab: Lab, github: str) -> None:
    (lab.folder / "fairlead.yaml").write_text(github)
    lab.fairlead("check")
    targets = load(github)["harpoon"]["targets"]
    total = len(list(operations(json.loads(GITHUB.read_text()))))
    print(f"{len(targets)} of {total} operations import; refused: {refused(github)}")
    assert len(targets) + len(refused(github)) == total
    assert len(targets) >= 0.98 * total
    assert github.count("\n    # WRITE: ") == sum(target["template"]["method"] != "GET" for target in targets)


def test_every_example_imports_or_is_refused_with_a_reason(lab: Lab) -> None:
    files = sorted([*EXAMPLES.glob("3.?/**/*.json"), *EXAMPLES.glob("3.?/**/*.yaml")])
    imported = total = 0
    for file in files:
        expected = set(operations(load(file.read_text())))
        done = lab.run([BIN / "fairlead", "import", "openapi", file, "--origin", "https://api.example"], check=False)
        total += len(expected)
        if done.returncode:
            assert set(refused(done.stderr)) == expected, file
            assert expected or "no operations" in done.stderr, file
            continue
        (lab.folder / "fairlead.yaml").write_text(done.stdout)
        lab.fairlead("check")
        targets = load(done.stdout)["harpoon"]["targets"]
        assert len(targets) + len(refused(done.stdout)) == len(expected), file
        imported += len(targets)
    print(f"{imported} of {total} operations in {len(files)} files import")
    assert imported > 0.8 * total


@pytest.mark.parametrize(
    ("files", "disputed"),
    [([GITHUB], {}), (sorted(EXAMPLES.glob("3.?/**/*.json")), DISPUTED)],
    ids=["github", "examples"],
)
def test_prism_accepts_the_requests(lab: Lab, files: list[Path], disputed: dict[str, str]) -> None:
    port, apis, targets, secrets, sources = free_port(), {}, [], {}, []
    for file in files:
        origin = f"https://127.0.0.1:{port}/{len(sources)}"
        if not (text := lab.fairlead("import", "openapi", file, "--origin", origin, check=False)):
            continue
        harpoon, prefix = load(text)["harpoon"], f"f{len(sources)}_" * (len(files) > 1)
        sources.append(file)
        apis |= {prefix + name: api for name, api in harpoon["apis"].items()}
        for target in harpoon["targets"]:
            target["label"] = (prefix + target["label"])[:64]
            target["template"]["api"] = prefix + target["template"]["api"]
            targets.append(target)
        for variable, holds in re.findall(r"^#   (API_\w+): (.*)", text, re.MULTILINE):
            secrets[variable] = "Basic dTpw" if "Basic" in holds else "Bearer abc"

    authority = trustme.CA()
    authority.cert_pem.write_to_path(lab.folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(lab.folder / "server.pem")
    lab.spawn(["node", HERE / "openapi/prism.ts", "server.pem", *sources], {"PORT": str(port)}, port=port)
    lab.configure({"ca_bundle": "ca.pem", "harpoon": {"apis": apis, "targets": targets}})
    url = lab.gateway(env=secrets).url + "/mcp"
    tools = list_tools(url)
    (lab.folder / "tools.json").write_text(json.dumps(tools))

    outcomes, passed = Counter[str](), set()
    for call in json.loads(lab.run(["node", HERE / "openapi/arguments.ts", "tools.json"]).stdout):
        result = rpc(url, "tools/call", call)["result"]
        text = result["content"][0]["text"]
        if not result.get("isError"):
            outcomes["accepted"] += 1
            passed.add(call["name"])
        elif re.match(r"label \S+ (body|parameter)", text):
            outcomes["not sent: the gateway refused the generated arguments"] += 1
        else:
            dispute = next((reason for sign, reason in disputed.items() if sign in text), None)
            assert dispute, f"{call}: {text}"
            outcomes[dispute] += 1
    print(f"Prism accepted requests from {len(passed)} of {len(tools)} tools: {dict(outcomes)}")
    assert len(passed) >= 0.9 * len(tools)


def test_search_stands_in_for_the_github_list(lab: Lab, github: str) -> None:
    harpoon = load(github)["harpoon"]
    lab.configure({"harpoon": harpoon})
    tools = list_tools(lab.gateway().url + "/mcp")
    lab.configure({"harpoon": harpoon, "server": {"tools": "search"}})
    url = lab.gateway().url + "/mcp"
    full, short = (len(json.dumps(listed, separators=(",", ":"))) for listed in (tools, list_tools(url)))
    print(f"the list shrinks from {full} to {short} bytes")
    assert short <= full / 100

    identities = {
        operation["operationId"]: identity(
            f"harpoon__{operation['operationId']}", f"{operation['summary']} {operation.get('description', '')}"
        )
        for item in json.loads(GITHUB.read_text())["paths"].values()
        for operation in item.values()
    }
    listed = Counter(identity(tool["name"], tool["description"]) for tool in tools)
    for file in ["tuning-queries.tsv", "queries.tsv"]:
        rows = [row.split("\t") for row in (HERE / "openapi" / file).read_text().splitlines() if row[0] != "#"]
        ranks = []
        for query, ids in rows:
            wanted = {identities[operation] for operation in ids.split()}
            assert max(listed[tool] for tool in wanted) == 1, ids
            result = rpc(url, "tools/call", {"name": "search_tools", "arguments": {"query": query}})["result"]
            found = result["structuredContent"]["tools"][:5]
            ranks.append([identity(tool["name"], tool["description"]) in wanted for tool in found])
        first, top_five = sum(any(rank[:1]) for rank in ranks), sum(map(any, ranks))
        print(f"{file}: of {len(rows)} queries, {first} find their tool first and {top_five} in the top five")
        # A guard against regressions. docs/openapi.md has the measured figures.
        assert top_five / len(ranks) >= 0.88
