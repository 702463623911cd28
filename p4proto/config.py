"""`config.toml`: its keys, their defaults and their bounds."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from p4proto.base import Api, Model, Role
from p4proto.errors import ConfigError
from p4proto.text import decode, unix_lines

MAX_COUNT = 10**9

Count = Annotated[int, Field(gt=0, le=MAX_COUNT)]
Seconds = Annotated[float, Field(gt=0, le=7 * 86400)]
Share = Annotated[float, Field(gt=0, le=1)]
Name = Annotated[str, Field(min_length=1)]

MAX_WORKERS = 256
OUTPUT_BUDGETS: dict[Role, int] = {"reasoning": 1024, "fast": 384, "coding": 2048, "terminal": 2048}
THINKING_TOKENS = 4096
DEFAULT_MODELS: dict[Role, str] = {
    "reasoning": "gemma4:26b",
    "fast": "glm-4.7-flash",
    "coding": "qwen3-coder",
    "terminal": "devstral",
}


class Table(Model):
    model_config = ConfigDict(extra="forbid", strict=True)


class Server(Table):
    api: Api = "ollama"
    url: Name | None = None
    slots: Annotated[int, Field(gt=0, le=MAX_WORKERS)] = 1
    api_key_env: Name | None = None
    lock_path: Name | None = None


class Models(Table):
    """A name set here was chosen by the user, and is never replaced by another."""

    reasoning: Name | None = None
    fast: Name | None = None
    coding: Name | None = None
    terminal: Name | None = None
    judge: Name | None = None
    observer: Name | None = None
    allowed: list[Name] | None = None


class Sampling(Table):
    """What is left out is the model's own default."""

    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Share | None = None
    top_k: Count | None = None


class Tuning(Sampling):
    budget: Count | None = None
    think: bool | None = None  # by default only the reasoning role thinks
    thinking_tokens: Count = THINKING_TOKENS


class Runtime(Table):
    workers: Annotated[int, Field(gt=0, le=MAX_WORKERS)] = 2
    context_tokens: Annotated[int, Field(ge=1024, le=MAX_COUNT)] = 32768
    max_steps: Count = 200
    json_retry_limit: Annotated[int, Field(ge=0, le=MAX_COUNT)] = 2
    tool_content_chunk_bytes: Count = 6000
    chat_timeout_seconds: Seconds = 600
    command_timeout_seconds: Seconds = 600
    hang_seconds: Annotated[int, Field(ge=2, le=MAX_COUNT)] = 10
    sandbox: bool = True
    judge_enabled: bool = True
    observer_enabled: bool = False
    observer_language: Literal["auto", "ja"] = "auto"


class Switch(Table):
    enabled: bool = True


class ContextPolicy(Switch):
    compact_at: Share = 0.8
    resume_below: Share = 0.7

    @property
    def low_water(self) -> float:
        """Above `compact_at`, it would let every step compact again."""
        return min(self.resume_below, self.compact_at)


class LoopPolicy(Switch):
    window: Annotated[int, Field(ge=2, le=MAX_COUNT)] = 8
    repeats: Annotated[int, Field(ge=2, le=MAX_COUNT)] = 3
    read_only_steps: Count = 8


class Policies(Table):
    completion: Switch = Field(default_factory=Switch)
    mutation: Switch = Field(default_factory=Switch)
    context: ContextPolicy = Field(default_factory=ContextPolicy)
    loop: LoopPolicy = Field(default_factory=LoopPolicy)
    quality: Switch = Field(default_factory=Switch)


class Project(Table):
    """Defaults for `p4 run`'s options in one project."""

    check: list[Name] = []
    expect: list[Name] = []
    env: list[Name] = []
    model: Name | None = None
    role: Role | None = None
    max_minutes: Annotated[float, Field(gt=0)] | None = None
    no_apply: bool = False
    in_place: bool = False
    allow_network: bool = False
    allow_test_changes: bool = False
    no_sandbox: bool = False
    hide: list[Name] = []
    writable: list[Name] = []


def _from_the_top(name: str) -> str:
    if not name.startswith(("/", "~")) or "\0" in name:
        raise ValueError("Name the project's folder by a path that starts with / or ~")
    return name


class Config(Table):
    server: Server = Field(default_factory=Server)
    models: Models = Field(default_factory=Models)
    roles: dict[Role, Tuning] = {}
    runtime: Runtime = Field(default_factory=Runtime)
    policies: Policies = Field(default_factory=Policies)
    projects: dict[Annotated[str, AfterValidator(_from_the_top)], Project] = {}

    def by_folder(self) -> dict[Path, Project]:
        return {Path(os.path.expanduser(name)).resolve(): table for name, table in self.projects.items()}

    def project(self, folder: Path) -> Project:
        return self.by_folder().get(folder) or Project()


def load_config(file: Path) -> Config:
    try:
        return Config.model_validate(tomllib.loads(unix_lines(decode(file.read_bytes()).text)))
    except FileNotFoundError:
        return Config()
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}.") from error
    except ValidationError as error:
        raise ConfigError("\n".join(f"{file}: {_explain(each)}" for each in error.errors())) from error
    except (ValueError, RecursionError) as error:
        raise ConfigError(
            f"{file} is not valid TOML: {error}. Correct it, or run `p4 bootstrap --force`."
        ) from error


def _explain(problem: Any) -> str:
    key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
    if problem["type"] != "extra_forbidden":
        return f"bad value for {key}: {problem['input']!r}. {problem['msg'].removeprefix('Value error, ')}."
    *tables, name = problem["loc"]
    known = _keys_under(tables)
    close = difflib.get_close_matches(name, known, n=1)
    return f"unknown key {key}. " + (
        f"Did you mean {close[0]}?" if close else f"Keys there: {', '.join(known)}."
    )


def _keys_under(tables: list[str]) -> list[str]:
    kind: Any = Config
    for name in tables:
        kind = get_args(kind)[1] if get_args(kind) else kind.model_fields[name].annotation
    return list(kind.model_fields)
