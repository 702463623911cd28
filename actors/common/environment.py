"""The environment that a turn's commands get: what toolchains need, and nothing that holds a secret."""

from collections.abc import Iterable, Mapping

# Lists the names, never the values, that were left out, so that a failure can be traced to one.
# The sandbox takes it out before a command starts.
WITHHELD = "P4_WITHHELD"

_ALLOWED = {
    "session": "PATH HOME USER LOGNAME SHELL LANG LANGUAGE TZ TZDIR LOCPATH LOCALE_ARCHIVE CI",
    "folders": "XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_DATA_DIRS",
    "certificates": "SSL_CERT_FILE SSL_CERT_DIR NIX_SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE "
    "NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT",
    "python": "VIRTUAL_ENV PYTHONPATH PYTHONUTF8 PYTHONIOENCODING PYTHONDONTWRITEBYTECODE PYTHONUSERBASE "
    "CONDA_PREFIX CONDA_DEFAULT_ENV MAMBA_ROOT_PREFIX PYENV_ROOT PYENV_VERSION "
    "UV_PYTHON UV_PYTHON_INSTALL_DIR UV_PROJECT_ENVIRONMENT",
    "node": "NODE_PATH NODE_ENV NODE_OPTIONS NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL COREPACK_HOME "
    "PLAYWRIGHT_BROWSERS_PATH",
    "rust": "CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS RUST_BACKTRACE",
    "go": "GOROOT GOPATH GOMODCACHE GOFLAGS GOTOOLCHAIN CGO_ENABLED",
    "c": "CC CXX AR CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH "
    "LD_LIBRARY_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH CUDA_HOME SDKROOT DEVELOPER_DIR",
    "jvm": "JAVA_HOME MAVEN_HOME GRADLE_HOME GRADLE_USER_HOME ANDROID_HOME",
    "others": "GEM_HOME GEM_PATH RBENV_ROOT RBENV_VERSION PERL5LIB DOTNET_ROOT ASDF_DIR ASDF_DATA_DIR "
    "MISE_DATA_DIR",
}
ALLOWED = frozenset(" ".join(_ALLOWED.values()).split())
_SET_BY_THE_SHELL = frozenset({"_", "PWD", "OLDPWD", "SHLVL", "TERM", "TMPDIR", "HOSTNAME"})


def command_environment(client: Mapping[str, str], passed: Iterable[str]) -> dict[str, str]:
    """The client's variables that are on the allow-list or were named with --env."""
    wanted = ALLOWED.union(passed)
    kept = {name: value for name, value in client.items() if name in wanted or name.startswith("LC_")}
    if withheld := client.keys() - kept.keys() - _SET_BY_THE_SHELL:
        kept[WITHHELD] = " ".join(sorted(filter(str.isidentifier, withheld)))
    return kept
