"""Telling from a failed command's output whether the sandbox is why, and what would allow it."""

import re
from collections.abc import Iterable
from pathlib import Path

from actors.common.environment import WITHHELD
from actors.executor.sandbox import places
from actors.executor.sandbox.fallback import GIT_REFUSAL
from actors.executor.sandbox.layout import Layout
from p4proto.messages.executor import Site

_NETWORK = re.compile(
    r"network is unreachable|connection refused|could(?: not|n't) (?:resolve host|connect to server)"
    r"|temporary failure (?:in name resolution|resolving)|name or service not known|dns error"
    r"|unable to resolve host|failed to establish a new connection|no such host|UnknownHostException"
    r"|\b(?:ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED)\b",
    re.IGNORECASE,
)
_SOCKET = re.compile(r"\.sock(?:et)?\b|\.s\.PGSQL|address family not supported|EAFNOSUPPORT", re.IGNORECASE)
_CONNECTING = re.compile(r"connect|address family|EAFNOSUPPORT", re.IGNORECASE)
_READ_ONLY = re.compile(r"read-only file system|\bEROFS\b", re.IGNORECASE)
_DENIED = re.compile(r"permission denied|\bEACCES\b", re.IGNORECASE)
_ABSENT = re.compile(r"no such file|\bENOENT\b|not found|does not exist", re.IGNORECASE)
_ABOUT_A_VARIABLE = re.compile(
    r"KeyError|unbound|not set|unset|not defined|undefined|missing|required|must be|environ|\benv\b",
    re.IGNORECASE,
)
_PATH = re.compile(r"(?<![\w./~])/[^\s'\"`‘’:,()]+")
_GIT = re.compile(r"\.git/|repository database")
_STASH = re.compile(r"\bgit +stash\b(?! +(?:list|show))")
_GIT_HINT = (
    "Sandbox: .git is read-only, so git cannot add, commit, stash or switch. No commit is needed: "
    "just edit the files, and the user can commit afterwards."
)


def explain(command: str, output: str, site: Site, layout: Layout) -> str:
    """One line for both model and user, or "" if the sandbox does not seem to be the cause."""
    lines = output.splitlines()
    refusal = _DENIED if site.confinement == "landlock" else _READ_ONLY
    hint = _git(lines, refusal)
    if site.confinement != "none":
        hint = (
            hint
            or _hidden(lines, site, layout)
            or _socket(lines)
            or _network(output, site)
            or _unwritable(filter(refusal.search, lines), site, layout)
            or _stash(command, output)
        )
    return hint or _variable(command, lines, site)


def _git(lines: list[str], refusal: re.Pattern[str]) -> str:
    is_refused = any(GIT_REFUSAL in line or (refusal.search(line) and _GIT.search(line)) for line in lines)
    return _GIT_HINT if is_refused else ""


def _stash(command: str, output: str) -> str:
    """Where `git stash` cannot write, it fails without saying why."""
    return _GIT_HINT if _STASH.search(command) and "not a git repository" not in output else ""


def _hidden(lines: list[str], site: Site, layout: Layout) -> str:
    refusals = "\n".join(
        line for line in lines if _DENIED.search(line) or _ABSENT.search(line) or _READ_ONLY.search(line)
    )
    if not refusals:
        return ""
    refusals = refusals.replace(str(layout.scratch), "")
    for paths, why in (
        (places.configured(site, layout), "by `hide` in P4's config"),
        (places.credentials(site), "as a credential, unless `writable` in P4's config names it"),
        (places.own(layout), "as P4's own, unless the user passes --no-sandbox"),
    ):
        if path := _mentioned(paths, refusals, Path(site.project)):
            return f"Sandbox: {path} is hidden {why}. Work without it."
    return ""


def _socket(lines: list[str]) -> str:
    if any(_SOCKET.search(line) and _CONNECTING.search(line) for line in lines):
        return (
            "Sandbox: other programs' sockets are out of reach. Work without them, "
            "or the user can pass --no-sandbox."
        )
    return ""


def _network(output: str, site: Site) -> str:
    if site.allow_network or not _NETWORK.search(output):
        return ""
    local = " A server lives only within the command that starts it." * (site.confinement == "bubblewrap")
    return (
        f"Sandbox: there is no network.{local} Work with what is installed, "
        "or the user can pass --allow-network."
    )


def _unwritable(refusals: Iterable[str], site: Site, layout: Layout) -> str:
    project = Path(site.project)
    for line in refusals:
        # The last path, since a line starts with the program that speaks.
        path = next(reversed(_PATH.findall(line.removeprefix("/"))), None)
        if site.confinement == "landlock":
            if path is None or Path(path).is_relative_to(project):
                continue  # a file's own mode
        elif lent := _mentioned((project / each for each in layout.borrowed), line, project):
            return (
                f"Sandbox: {lent} is read-only. Work with what is installed, "
                "or the user can add it to `writable` in P4's config."
            )
        temporary = "/tmp" if site.confinement == "bubblewrap" else "$TMPDIR"
        return (
            f"Sandbox: {path or 'that path'} is read-only. Write in the project or {temporary}, "
            "or the user can add it to `writable` in P4's config."
        )
    return ""


def _variable(command: str, lines: list[str], site: Site) -> str:
    used = set(re.findall(r"(?:\$\{?|\bprintenv\s+)(\w+)", command)) - set(re.findall(r"(\w+)=", command))
    used.update(word for line in filter(_ABOUT_A_VARIABLE.search, lines) for word in re.findall(r"\w+", line))
    for name in site.environment.get(WITHHELD, "").split():
        if name in used:
            return f"Sandbox: ${name} is withheld. Work without it, or the user can pass --env {name}."
    return ""


def _mentioned(paths: Iterable[Path], text: str, project: Path) -> Path | None:
    """The first path that the text names; in the project, by its short name."""
    for path in paths:
        short = path.relative_to(project) if path.is_relative_to(project) else path
        if re.search(rf"(?<![\w.-]){re.escape(str(short))}(?![\w-]|\.\w)", text):
            return short
    return None
