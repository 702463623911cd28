from actors.common.environment import WITHHELD, command_environment

TOOLS = {"PATH": "/bin", "VIRTUAL_ENV": "/venv", "LC_ALL": "C", "CARGO_HOME": "/cargo"}


def test_what_toolchains_need_is_kept():
    assert command_environment(TOOLS | {"PWD": "/", "SHLVL": "1"}, []) == TOOLS


def test_of_the_rest_only_the_names_remain():
    secrets = {"CARGO_REGISTRY_TOKEN": "hush", "HTTPS_PROXY": "hush", "SSH_AUTH_SOCK": "hush"}
    assert command_environment(TOOLS | secrets, []) == TOOLS | {WITHHELD: " ".join(secrets)}


def test_a_passed_name_is_kept_if_the_client_has_it():
    assert command_environment({"TOKEN": "hush"}, iter(["TOKEN", "ABSENT"])) == {"TOKEN": "hush"}
