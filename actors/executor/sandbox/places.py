"""The paths that matter to every confinement: those hidden from commands, and those opened to them."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from actors.executor.hiding import hidden_elsewhere, hidden_rules, hidden_under
from actors.executor.paths import expand, home, matches
from actors.executor.sandbox.layout import Layout
from p4proto.messages.executor import Site
from p4proto.paths import shared_folder

_CREDENTIALS = {
    "keys": "~/.ssh ~/.gnupg ~/.password-store ~/.pki ~/.local/share/keyrings ~/.config/op "
    "~/.config/sops ~/.vault-token /etc/shadow /etc/shadow- /etc/ssh/ssh_host_*_key",
    "clouds": "~/.aws ~/.azure ~/.oci ~/.kube ~/.config/gcloud ~/.config/doctl ~/.config/rclone ~/.s3cfg "
    "~/.boto ~/.docker/config.json ~/.config/containers/auth.json ~/.terraformrc "
    "~/.terraform.d/credentials.tfrc.json ~/.pulumi/credentials.json",
    "forges": "~/.netrc ~/.authinfo ~/.git-credentials ~/.config/git/credentials ~/.config/gh ~/.config/hub "
    "~/.config/glab-cli",
    "registries": "~/.npmrc ~/.yarnrc.yml ~/.pypirc ~/.config/pypoetry/auth.toml ~/.cargo/credentials "
    "~/.cargo/credentials.toml ~/.gem/credentials ~/.m2/settings.xml ~/.m2/settings-security.xml "
    "~/.gradle/gradle.properties ~/.config/composer/auth.json ~/.local/share/uv/credentials",
    "databases": "~/.pgpass ~/.my.cnf ~/.mylogin.cnf",
    "models": "~/.cache/huggingface/token ~/.cache/huggingface/stored_tokens ~/.huggingface/token "
    "~/.ollama/id_ed25519 ~/.claude/.credentials.json ~/.codex/auth.json ~/.config/github-copilot",
    "desktop": "~/.Xauthority ~/.bash_history ~/.zsh_history ~/.mozilla ~/.thunderbird "
    "~/.config/google-chrome ~/.config/chromium ~/.config/BraveSoftware",
    "P4's default root, when another is in use": "~/.local/state/p4",
}
_CREDENTIAL_NAMES = tuple(" ".join(_CREDENTIALS.values()).split())
# Yarn and Maven will not start if one of these cannot be read. Each has a text that sets nothing.
_BLANKS = {
    "~/.npmrc": "",
    "~/.yarnrc.yml": "{}\n",
    "~/.m2/settings.xml": "<settings/>\n",
}
# A variable that moves a folder moves the credentials in it.
_MOVED_BY = {
    "~/.config/": "XDG_CONFIG_HOME",
    "~/.cache/": "XDG_CACHE_HOME",
    "~/.local/share/": "XDG_DATA_HOME",
    "~/.cargo/": "CARGO_HOME",
    "~/.gradle/": "GRADLE_USER_HOME",
}
_FILE_NAME = re.compile(r"(?:[^/]\.\w+|(?:^|/)\.[^/]+rc)$")  # data.db, .bashrc


def own(layout: Layout) -> list[Path]:
    """P4's state and its sockets."""
    return [layout.root.resolve(), shared_folder().resolve()]


def credentials(site: Site) -> list[Path]:
    """The usual credential files that exist and could be read, less those that `writable` names."""
    return _credentials(site, _CREDENTIAL_NAMES)


def blanks(site: Site) -> dict[Path, str]:
    """The credential files that are better replaced than refused, and what to show in their place."""
    return {path: text for name, text in _BLANKS.items() for path in _credentials(site, [name])}


def _credentials(site: Site, names: Iterable[str]) -> list[Path]:
    patterns = list(names)
    for usual, variable in _MOVED_BY.items():
        if moved := site.environment.get(variable):
            patterns += [f"{moved}/{each[len(usual) :]}" for each in patterns if each.startswith(usual)]
    found = {
        path.resolve()
        for each in {home(site), Path(os.path.expanduser("~"))}
        for pattern in patterns
        for path in matches(pattern, each, each)
        if os.access(path, os.R_OK)
    }
    return sorted(found - set(writable(site)))


def configured(site: Site, layout: Layout) -> list[Path]:
    """What `hide` names. A link cannot be covered, so what it leads to is."""
    if not site.hide:
        return []
    project, rules = Path(site.project), hidden_rules(site, layout.root)
    inside = [*hidden_under(rules, project, "", layout.borrowed), *_hidden_in_lent(rules, project, layout)]
    paths = [*(project / each for each in inside), *hidden_elsewhere(site)]
    found = dict.fromkeys(path.resolve() for path in paths if os.path.exists(path))
    return [path for path in found if path != layout.root]


def hidden(site: Site, layout: Layout) -> list[Path]:
    return [*own(layout), *credentials(site), *configured(site, layout)]


def writable(site: Site) -> list[Path]:
    return [Path(os.path.realpath(expand(name, home(site), Path(site.project)))) for name in site.writable]


def open_writable(site: Site) -> list[Path]:
    """Makes the folders that are missing, since a command could not. A missing file is left out."""
    paths = writable(site)
    for name, path in zip(site.writable, paths, strict=True):
        if not os.path.lexists(path) and not _FILE_NAME.search(name) and name not in _CREDENTIAL_NAMES:
            path.mkdir(parents=True)
    return [path for path in paths if os.path.lexists(path)]


@lru_cache(maxsize=8)  # a layout is one turn's, and these folders are the large ones
def _hidden_in_lent(rules: str, project: Path, layout: Layout) -> list[str]:
    folders = (each for each in layout.borrowed if Path(each).name != ".git")
    return [path for folder in folders for path in hidden_under(rules, project, folder)]
