"""The agents that P4 is measured against: how each is installed, and how it is started unattended.

`python peers.py` installs them all.
"""

import json
import os
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import NamedTuple

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "p4-peers"
OLDEST_NODE = (22, 19)


class Launch(NamedTuple):
    """Run it in the project, with stdin from /dev/null."""

    arguments: list[str]
    environment: dict[str, str]  # to add to the usual ones, such as PATH


class Peer(ABC):
    name: str
    version: str

    @property
    def folder(self) -> Path:
        return CACHE / f"{self.name}-{self.version}"

    @property
    def is_installed(self) -> bool:
        return (self.folder / "installed").exists()

    def install(self) -> None:
        if not self.is_installed:
            print(f"Installing {self.name} {self.version} into {self.folder}", file=sys.stderr)
            shutil.rmtree(self.folder, ignore_errors=True)  # what an interrupted installation left
            self.folder.mkdir(parents=True)
            self._install()
            (self.folder / "installed").touch()

    @abstractmethod
    def _install(self) -> None: ...

    @abstractmethod
    def launch(
        self, url: str, model: str, task: str, home: Path, context_tokens: int | None = None
    ) -> Launch:
        """Writes the peer's settings in `home`, a scratch folder. `url` is OpenAI-style, and ends in /v1."""

    @abstractmethod
    def says_done(self, exit_code: int, home: Path) -> bool:
        """Whether a run that ended of itself told its user that the job was done."""


class Pi(Peer):
    """Its tools are read, write, edit and bash(command). A reply in plain text ends the job."""

    name, version = "pi", "1.12.0"

    def _install(self) -> None:
        node = _find_node()
        (self.folder / "node").symlink_to(node)
        package = f"@earendil-works/pi-coding-agent@{self.version}"
        quietly = ("--no-audit", "--no-fund", "--loglevel=error")
        search_path = f"{node.parent}{os.pathsep}{os.environ['PATH']}"
        _run(
            "npm", "install", "--prefix", self.folder, "--ignore-scripts", *quietly, package, PATH=search_path
        )

    def launch(
        self, url: str, model: str, task: str, home: Path, context_tokens: int | None = None
    ) -> Launch:
        settings = home / ".pi" / "agent"
        settings.mkdir(parents=True, exist_ok=True)
        described: dict[str, object] = {"id": model}
        if context_tokens:
            described["contextWindow"] = context_tokens
            # Its default reserve is larger than a small window, so it would compact at every step.
            compaction = {"reserveTokens": context_tokens // 4, "keepRecentTokens": context_tokens // 4}
            (settings / "settings.json").write_text(json.dumps({"compaction": compaction}))
        provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "x", "models": [described]}
        (settings / "models.json").write_text(json.dumps({"providers": {"lab": provider}}))
        program = [str(self.folder / "node"), str(self.folder / "node_modules" / ".bin" / "pi")]
        return Launch(
            [*program, "--provider", "lab", "--model", model, "-p", task],
            {"HOME": str(home), "PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
        )

    def says_done(self, exit_code: int, home: Path) -> bool:
        return exit_code == 0  # it has no other way to tell success from failure


class MiniSweAgent(Peer):
    """Its tool is bash(command). `echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT` ends the job."""

    name, version = "mini-swe-agent", "2.4.6"

    def _install(self) -> None:
        _run(sys.executable, "-m", "venv", self.folder)
        package = f"mini-swe-agent=={self.version}"
        _run(self.folder / "bin" / "pip", "install", "-q", "--disable-pip-version-check", package)

    def launch(
        self, url: str, model: str, task: str, home: Path, context_tokens: int | None = None
    ) -> Launch:
        """It has no setting for the context's length."""
        options = ["-m", f"openai/{model}", "-y", "--exit-immediately", "-o", str(home / "trajectory.json")]
        return Launch(
            [str(self.folder / "bin" / "mini"), *options, "-t", task],
            {
                "HOME": str(home),
                "MSWEA_GLOBAL_CONFIG_DIR": str(home / "mini-swe-agent"),
                "MSWEA_CONFIGURED": "true",
                "MSWEA_COST_TRACKING": "ignore_errors",
                "LITELLM_LOCAL_MODEL_COST_MAP": "True",
                "OPENAI_API_BASE": url,
                "OPENAI_API_KEY": "x",
            },
        )

    def says_done(self, exit_code: int, home: Path) -> bool:
        """It exits 0 when it gives up, too."""
        trajectory = home / "trajectory.json"
        return exit_code == 0 and json.loads(trajectory.read_bytes())["info"]["exit_status"] == "Submitted"


PEERS: dict[str, Peer] = {peer.name: peer for peer in (Pi(), MiniSweAgent())}


def _find_node() -> Path:
    """The one on PATH if it is new enough, else conda-forge's."""
    if node := shutil.which("node"):
        version = subprocess.check_output([node, "--version"], text=True)
        if tuple(map(int, version.lstrip("v").split(".")[:2])) >= OLDEST_NODE:
            return Path(node)
    tools, wanted = Path(__file__).with_name("tools.sh"), "nodejs>={}.{}".format(*OLDEST_NODE)
    fetch = ["bash", "-c", 'source "$0" && conda_tool node "$1"', str(tools), wanted]
    return Path(subprocess.check_output(fetch, text=True).strip(), "node")


def _run(*command: str | Path, **variables: str) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr, env=os.environ | variables)


if __name__ == "__main__":
    for each in PEERS.values():
        each.install()
