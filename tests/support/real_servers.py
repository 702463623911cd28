"""Session fixtures that run real model servers with SmolLM2-135M. Mark tests that use them `real_model`."""

import fcntl
import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil
import pytest

from p4proto.paths import shared_folder

SCRIPTS = Path(__file__).parents[2] / "scripts"
MODEL = "smol:135m"
START_SECONDS = 120


class RealServer(NamedTuple):
    url: str
    model: str


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    program, store, port = _set_up("need_ollama"), _gguf().parents[1], _free_port()
    home = tmp_path_factory.mktemp("ollama")
    settings = {"HOST": f"127.0.0.1:{port}", "MODELS": str(store), "NO_CLOUD": "1", "NOPRUNE": "1"}
    environment = {f"OLLAMA_{name}": value for name, value in settings.items()} | {"HOME": str(home)}
    with _serving([program, "serve"], port, "/api/tags", home, environment) as server:
        yield server


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    program, port = Path(_set_up("need_tool llama-server 'llama.cpp=*=cpu*'"), "llama-server"), _free_port()
    options = f"--host 127.0.0.1 --port {port} --alias {MODEL} --ctx-size 8192 --parallel 1 --offline"
    command = [program, "--model", _gguf(), *options.split()]
    with _serving(command, port, "/health", tmp_path_factory.mktemp("llama-server"), {}) as server:
        yield server


def _gguf():
    return Path(_set_up("./tiny-model 135M"))


@cache
def _set_up(command):
    """Runs one at a time, since parallel test workers share the cache folder."""
    with open(shared_folder() / "test-set-up.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        script = ["bash", "-c", f"source lib/tools.sh && {command}"]
        return subprocess.run(
            script, cwd=SCRIPTS, stdout=subprocess.PIPE, text=True, check=True
        ).stdout.strip()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _serving(command, port, ready_path, folder, environment):
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    with log.open("w") as output:
        process = psutil.Popen(
            command, env=os.environ | environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _answers(url + ready_path):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield RealServer(url, MODEL)
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [*process.children(recursive=True), process]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.wait()


def _answers(url):
    try:
        return httpx.get(url, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False
