"""The folders above a project that its tools write to, when it is one package of a monorepo."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from actors.executor.paths import home
from p4proto.messages.executor import Site


def node_modules(site: Site) -> list[Path]:
    folders = (each / "node_modules" for each in _upwards(site) if each != Path(site.project))
    return [folder for folder in folders if folder.is_dir()]


def venv(site: Site) -> Path:
    """The one that `uv run` uses. It may be the project's own, and need not exist."""
    name, project = site.environment.get("UV_PROJECT_ENVIRONMENT", ".venv"), Path(site.project)
    top = None if (project / name).is_dir() else _top(site, "pyproject.toml", b"[tool.uv.workspace]")
    return (top or project) / name


def cargo_target(site: Site) -> Path | None:
    """Where Cargo builds, if that is above the project. It need not exist."""
    top = _top(site, "Cargo.toml", b"[workspace")
    return top / "target" if top and not Path(site.project, "target").exists() else None


def _top(site: Site, manifest: str, table: bytes) -> Path | None:
    """The top of a tool's workspace, unless that is the project."""
    for folder in _upwards(site):
        with suppress(OSError):
            if (folder / manifest).is_file() and table in (folder / manifest).read_bytes():
                return None if folder == Path(site.project) else folder
    return None


def _upwards(site: Site) -> Iterator[Path]:
    """The project and the folders above it, within its repository and short of the home folder."""
    for folder in (Path(site.project), *Path(site.project).parents):
        if home(site).is_relative_to(folder):
            return
        yield folder
        if (folder / ".git").exists():
            return
