"""Starts programs on loopback for the interop tests, and stops them afterwards."""

import json
import os
import re
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any, TypeVar

import trustme
import yaml

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
TOOLS = ROOT / ".tools"
BIN = Path(os.environ.get("FAIRLEAD_BIN_DIR", ROOT / "target/debug"))
CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")

# Real clients. Each takes a URL, a mode and steps, and prints what it saw.
CLAUDE_CODE = ["node", HERE / "peers/claude-code.ts"]
OPENAI_AGENTS = [sys.executable, HERE / "peers/agent.py"]
PYTHON = [sys.executable, HERE / "peers/client.py"]
TYPESCRIPT = ["node", HERE / "peers/client.ts"]

# Makes an SDK client or the relay send the header that keeps it in the 2026 era before a stateful 2025 provider.
NO_STEERING = {"HEADERS": '{"Fairlead-Steering": "off"}'}

MODERN = "2026-07-28"
LEGACY = "2025-11-25"
TOKEN = "alice-0123456789abcdef0123456789abcdef"

T = TypeVar("T")
Env = Mapping[str, str]
Argv = Sequence[str | Path | int]

# Programs inherit nothing else, so no real credential or proxy setting reaches them.
BASE_ENV = {
    "PATH": os.environ["PATH"],
    "AWS_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_EC2_METADATA_DISABLED": "true",
    "CHECKPOINT_DISABLE": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    # Some Node servers bind every interface and have no option not to.
    "NODE_OPTIONS": f'--require "{HERE / "loopback.cjs"}"',
    "STATE_KEY": "state-key-0123456789abcdef0123456789abcdef",
    "TOKEN_ALICE": TOKEN,
}

BASE_CONFIG = {
    "config_version": 2,
    "state_key": "env:STATE_KEY",
    "auth": {"tokens": [{"token": "env:TOKEN_ALICE", "user": "alice"}]},
}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def rpc(url: str, method: str, params: Mapping[str, Any] | None = None, token: str = TOKEN) -> Any:
    """Sends one sessionless 2025-era request that asks for JSON, and returns the response message."""
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
    headers = {
        "Accept": "application/json",
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": LEGACY,
    }
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=60) as reply:
        return json.load(reply)


def call_step(name: str, **arguments: Any) -> tuple[str, dict[str, Any]]:
    return "tools/call", {"name": name, "arguments": arguments}


@dataclass
class Process:
    popen: subprocess.Popen[bytes]
    log: Path
    url: str = ""
    """A server's base URL, with no final slash."""

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def wait_for(self, probe: Callable[[], T | None], seconds: float = 90) -> T:
        """Polls until `probe` returns something true. Fails if the process exits first."""
        deadline = time.monotonic() + seconds
        while not (found := probe()):
            assert self.popen.poll() is None, f"{self.popen.args} exited:\n{self.output()}"
            assert time.monotonic() < deadline, f"{self.popen.args} is not ready:\n{self.output()}"
            time.sleep(0.02)
        return found

    def stop(self) -> None:
        if self.popen.poll() is not None:
            return
        self.popen.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(5)
            return
        os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class Lab:
    """A scratch folder, which is the home and working folder of the programs started in it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.processes: list[Process] = []
        self._cleanup = ExitStack()

    def run(
        self, argv: Argv, env: Env | None = None, *, cwd: Path | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Runs a program to its end."""
        done = subprocess.run(**self._launch(argv, env, cwd), capture_output=True, text=True, check=False)
        assert not check or done.returncode == 0, f"{argv} failed:\n{done.stdout}\n{done.stderr}"
        return done

    def spawn(self, argv: Argv, env: Env | None = None, *, port: int | None = None) -> Process:
        """Starts a program in the background. Given its port, waits until it listens there."""
        log = self.folder / f"{len(self.processes)}-{Path(str(argv[0])).name}.log"
        with log.open("wb") as file:
            popen = subprocess.Popen(**self._launch(argv, env), stdout=file, stderr=file, start_new_session=True)
        process = Process(popen, log)
        self.processes.append(process)
        self._cleanup.callback(process.stop)
        if port is not None:
            process.wait_for(lambda: accepts(port))
            process.url = f"http://127.0.0.1:{port}"
        return process

    def server(self, argv: Argv, env: Env | None = None) -> Process:
        """Starts a server that takes its port from `PORT`."""
        port = free_port()
        return self.spawn(argv, {"PORT": str(port), **(env or {})}, port=port)

    def http(self, handler: type[BaseHTTPRequestHandler], *, tls: bool = False) -> str:
        """Serves from a thread and returns the origin. With `tls`, the folder's `ca.pem` vouches for it."""
        server = self._cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        if tls:
            authority = trustme.CA()
            authority.cert_pem.write_to_path(self.folder / "ca.pem", append=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever).start()
        self._cleanup.callback(server.shutdown)
        return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"

    def configure(self, config: Mapping[str, Any]) -> Path:
        """Writes `fairlead.yaml`: `config` over `BASE_CONFIG`. A `None` leaves a section out."""
        sections = {key: value for key, value in (BASE_CONFIG | dict(config)).items() if value is not None}
        path = self.folder / "fairlead.yaml"
        path.write_text(yaml.safe_dump(sections, sort_keys=False))
        return path

    def fairlead(self, *args: str | Path, env: Env | None = None, check: bool = True) -> str:
        """Runs the command line and returns its standard output."""
        return self.run([BIN / "fairlead", *args], env, check=check).stdout

    def gateway(self, door: str = "serve", *args: str, env: Env | None = None) -> Process:
        """Serves the folder's configuration under `fairlead serve`, or on Lambda behind a `fairlead-front` door."""
        if door == "serve":
            return self._listening([BIN / "fairlead", "serve", "--listen", "127.0.0.1:0", *args], env)
        return self.function(BIN / "fairlead-aggregate", self.folder, door, env)

    def function(self, bootstrap: Path, task_root: Path, door: str = "http-api", env: Env | None = None) -> Process:
        return self._listening([BIN / "fairlead-front", "--door", door, "--task-root", task_root, bootstrap], env)

    def round_robin(self, instances: Sequence[Process], port: int | None = None, env: Env | None = None) -> str:
        """Returns an MCP URL that deals requests to the instances in turn."""
        port = port or free_port()
        argv = ["node", HERE / "peers/relay.ts", *(instance.url for instance in instances)]
        return self.spawn(argv, {"PORT": str(port), **(env or {})}, port=port).url + "/mcp"

    def converse(self, client: Argv, url: str, mode: str, steps: Mapping[str, Any], env: Env | None = None) -> Any:
        """Runs labelled steps with one of the real clients, and returns each result under its label."""
        return json.loads(self.run([*client, url, mode, json.dumps(steps)], env).stdout)

    def close(self) -> None:
        self._cleanup.close()

    def _listening(self, argv: Argv, env: Env | None) -> Process:
        process = self.spawn(argv, env)
        process.url = process.wait_for(lambda: re.search(r"listening on (\S+)\s", process.output()))[1]
        return process

    def _launch(self, argv: Argv, env: Env | None, cwd: Path | None = None) -> dict[str, Any]:
        return {
            "args": [str(arg) for arg in argv],
            "env": {**BASE_ENV, "HOME": str(self.folder), **(env or {})},
            "cwd": cwd or self.folder,
            "stdin": subprocess.DEVNULL,
        }
