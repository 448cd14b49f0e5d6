"""A running function follows a secret through its life in moto's Secrets Manager."""

import time
import urllib.error

from conftest import Moto
from harness import Lab, rpc

FIRST, SECOND, THIRD = (f"{name}-0123456789abcdef0123456789abcdef" for name in ("first", "second", "third"))
TTL_MS = 50


def admits(url: str, token: str) -> bool:
    time.sleep(TTL_MS / 1000)
    try:
        return "result" in rpc(f"{url}/mcp", "ping", token=token)
    except urllib.error.HTTPError:
        return False


def test_a_token_is_rotated_deleted_and_restored(lab: Lab, moto: Moto) -> None:
    secrets = moto.client("secretsmanager")
    arn = secrets.create_secret(Name="rotating-token", SecretString=FIRST)["ARN"]
    tokens = [{"token": f"secretsmanager:{arn}", "user": "alice"}]
    lab.configure({"secrets_ttl_ms": TTL_MS, "auth": {"tokens": tokens}})
    url = lab.gateway("http-api", env=moto.env).url
    assert admits(url, FIRST)

    secrets.put_secret_value(SecretId=arn, SecretString=SECOND)
    assert (admits(url, FIRST), admits(url, SECOND)) == (False, True)

    secrets.put_secret_value(SecretId=arn, SecretBinary=THIRD.encode())
    assert admits(url, THIRD)

    secrets.delete_secret(SecretId=arn, RecoveryWindowInDays=7)
    assert not admits(url, THIRD)
    url = lab.gateway("http-api", env=moto.env).url  # A new instance starts without the secret.
    assert not admits(url, THIRD)

    secrets.restore_secret(SecretId=arn)
    assert admits(url, THIRD)
