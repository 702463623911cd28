import re
import subprocess
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from actors.cli.main import main
from actors.cli.settings import TEMPLATE
from actors.common.goals import read_goal
from p4proto.config import Config, Table, load_config
from p4proto.paths import Root

UNCOMMENTED = re.sub(r"(?m)^# ", "", TEMPLATE.read_text("utf-8"))


def keys_of(table, prefix=()):
    """Every key's path, with * for the name of a role or a project."""
    for name, field in table.model_fields.items():
        kind, path = field.annotation, (*prefix, name)
        if field.default == {}:
            kind, path = get_args(kind)[1], (*path, "*")
        yield from keys_of(kind, path) if isinstance(kind, type) and issubclass(kind, Table) else [path]


def value_at(tables, path):
    for name in path:
        tables = next(iter(tables.values())) if name == "*" else tables[name]
    return tables


def test_the_template_names_every_key_and_loads_when_uncommented(tmp_path):
    tables = tomllib.loads(UNCOMMENTED)
    assert all(value_at(tables, path) is not None for path in keys_of(Config))
    (tmp_path / "config.toml").write_text(UNCOMMENTED)
    loaded = load_config(tmp_path / "config.toml")
    assert (loaded.runtime, loaded.policies) == (Config().runtime, Config().policies)


def test_the_template_as_it_is_changes_nothing():
    assert load_config(TEMPLATE) == Config()


def test_the_manual_names_every_key():
    manual = (Path(__file__).parents[3] / "docs" / "configuration.md").read_text("utf-8")
    assert [path for path in keys_of(Config) if f"`{path[-1]}`" not in manual] == []


def test_bootstrap_never_loses_a_config(tmp_path):
    config, root = tmp_path / "config.toml", ["--root", str(tmp_path)]
    for text in ("first", "second"):
        config.write_text(text)
        assert main([*root, "bootstrap"]) == 0 and config.read_text() == text
        assert main([*root, "bootstrap", "--force"]) == 0 and config.read_bytes() == TEMPLATE.read_bytes()
    assert sorted(copy.read_text() for copy in tmp_path.glob("*.bak")) == ["first", "second"]


@pytest.mark.parametrize("goal", ["実行計画を返す", ""])
def test_set_goal_replaces_or_clears_the_goal(goal, tmp_path):
    for text in ("Earlier", goal):
        assert main(["--root", str(tmp_path), "set-goal", "--text", text, "--project", str(tmp_path)]) == 0
    assert read_goal(Root(tmp_path), str(tmp_path)) == goal


@pytest.mark.parametrize(
    ("typed", "offered"), [("p4 doc", "doctor"), ("p4 run --allow-n", "--allow-network")]
)
def test_bash_completes_commands_and_options(typed, offered, capsys):
    assert main(["completion", "bash"]) == 0
    attempt = f"COMP_WORDS=({typed}); COMP_CWORD={typed.count(' ')}; _shtab_p4; echo $COMPREPLY"
    done = subprocess.run(["bash", "-c", capsys.readouterr().out + attempt], capture_output=True, text=True)
    assert done.stdout.strip() == offered
