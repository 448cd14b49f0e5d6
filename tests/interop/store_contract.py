"""Runs the store's Rust contract tests, which `make debug` builds, against a DynamoDB server."""

import re

from harness import BIN, Lab


def assert_contract_holds(lab: Lab, url: str, table: str, *options: str) -> None:
    builds = [path for path in BIN.glob("deps/store-*") if not path.suffix]
    newest = max(builds, key=lambda path: path.stat().st_mtime)
    done = lab.run([newest, "--ignored", "contract::", *options], {"DYNAMODB_URL": url, "DYNAMODB_TABLE": table})
    assert re.search(r"ok\. [1-9]\d* passed", done.stdout), done.stdout
