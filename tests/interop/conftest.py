"""Fixtures that several suites share. Each program's output is in a log file in its lab's folder."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import boto3
import pytest

from harness import BASE_ENV, HERE, Lab, free_port

STORE_TABLE = "fairlead"
EVERYTHING = ["node", HERE / "node_modules/@modelcontextprotocol/server-everything/dist/index.js", "streamableHttp"]


def _lab(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lab]:
    with closing(Lab(tmp_path_factory.mktemp(request.scope))) as lab:
        yield lab


lab = pytest.fixture(_lab, name="lab")
module_lab = pytest.fixture(_lab, name="module_lab", scope="module")
session_lab = pytest.fixture(_lab, name="session_lab", scope="session")


@dataclass
class Moto:
    url: str

    @property
    def env(self) -> dict[str, str]:
        """Points a program at moto."""
        return {"AWS_ENDPOINT_URL": self.url}

    def client(self, service: str) -> Any:
        return _aws_client(service, self.url)


def _aws_client(service: str, url: str) -> Any:
    return boto3.client(
        service,
        endpoint_url=url,
        region_name=BASE_ENV["AWS_REGION"],
        aws_access_key_id=BASE_ENV["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=BASE_ENV["AWS_SECRET_ACCESS_KEY"],
    )


@pytest.fixture(scope="session")
def moto(session_lab: Lab) -> Moto:
    port = free_port()
    argv = ["moto_server", "--host", "127.0.0.1", "--port", port]
    return Moto(session_lab.spawn(argv, {"MOTO_IAM_LOAD_MANAGED_POLICIES": "true"}, port=port).url)


@pytest.fixture(scope="session")
def dynalite(session_lab: Lab) -> dict[str, str]:
    """The variables that give a gateway a store, in a table on dynalite."""
    port, script = free_port(), HERE / "node_modules/dynalite/cli.js"
    argv = ["node", script, "--host", "127.0.0.1", "--port", port, "--createTableMs", 0]
    url = session_lab.spawn(argv, port=port).url
    client = _aws_client("dynamodb", url)
    client.create_table(
        TableName=STORE_TABLE,
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in ("pk", "sk")],
        KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}],
    )
    client.get_waiter("table_exists").wait(TableName=STORE_TABLE, WaiterConfig={"Delay": 1})
    return {
        "AWS_ENDPOINT_URL_DYNAMODB": url,
        "FAIRLEAD_STORE_TABLE": STORE_TABLE,
        "FAIRLEAD_STORE_KEYS": "env:STORE_KEYS",
        "STORE_KEYS": "store-key-0123456789abcdef0123456789abcdef",
    }


@pytest.fixture(scope="session")
def everything(session_lab: Lab) -> str:
    """The MCP URL of `server-everything`: 2025 era, with sessions and event streams."""
    return session_lab.server(EVERYTHING).url + "/mcp"


@pytest.fixture(scope="session")
def fixture_provider(session_lab: Lab) -> str:
    """The MCP URL of the provider that the conformance suite expects, which speaks both eras."""
    return session_lab.server(["node", HERE / "peers/fixture/main.ts"]).url + "/mcp"
