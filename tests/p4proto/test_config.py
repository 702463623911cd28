from pathlib import Path

import pytest

from p4proto.config import load_config
from p4proto.errors import ConfigError


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[runtime]\nwrokers = 2", "unknown key runtime.wrokers. Did you mean workers?"),
        ("[roles.coding]\nbudgit = 2", "Did you mean budget?"),
        ("[roles.poetry]\nbudget = 2", "roles.poetry"),
        ("[projects.'/x']\nzzz = 1", "Keys there: check"),
        ("[projects.tide]\ncheck = ['make']", "'tide'. Name the project's folder by a path that starts"),
        ("[runtime]\nworkers = 0", "runtime.workers"),
        (f"[runtime]\njson_retry_limit = {10**20}", "runtime.json_retry_limit"),
        (f"[runtime]\nhang_seconds = {10**20}", "runtime.hang_seconds"),
        ("[runtime]\nsandbox = 'no'", "runtime.sandbox"),
        ("[runtime]\ncommand_timeout_seconds = nan", "runtime.command_timeout_seconds"),
        ("runtime = 3", "runtime"),
        ("[runtime", "not valid TOML"),
        pytest.param("a = " + "[" * 3000, "not valid TOML", id="deep"),
        pytest.param("a = " + "9" * 5000, "not valid TOML", id="long"),
        ('[projects."/a\\u0000"]', "projects"),
    ],
)
def test_an_error_names_file_and_key(tmp_path, text, named):
    file = tmp_path / "config.toml"
    file.write_text(text)
    with pytest.raises(ConfigError) as raised:
        load_config(file)
    assert str(file) in str(raised.value) and named in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_projects_table_is_found_by_its_path(tmp_path, encoding):
    file = tmp_path / "config.toml"
    file.write_text('[projects."~/潮/"]\r\ncheck = ["make"]\r\n', encoding, newline="")
    assert load_config(file).project((Path.home() / "潮").resolve()).check == ["make"]
    assert load_config(file).project(tmp_path).check == []
