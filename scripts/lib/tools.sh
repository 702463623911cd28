# Shell functions that the scripts share. Source it from bash.

TOOL_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/p4-tiny-model

say() { printf '%s\n' "$*" >&2; }
fail() { say "$*"; exit 1; }

# need_tool NAME CONDA_SPEC: prints a folder that has the program, from PATH or else from conda-forge.
need_tool() {
  local found
  if found=$(command -v "$1"); then dirname "$found"; else conda_tool "$@"; fi
}

# conda_tool NAME CONDA_SPEC: the same, but always conda-forge's build, kept in the cache folder.
conda_tool() {
  local prefix=$TOOL_CACHE/$1 installer
  if [ ! -x "$prefix/bin/$1" ]; then
    if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
      say "$1 is needed. Install it and put it on PATH, or install micromamba, which will fetch it:"
      say "use your package manager, or see 'Micromamba Installation' in the Mamba documentation."
      return 1
    fi
    say "Installing $1 from conda-forge into $prefix"
    rm -rf "$prefix" # what an interrupted installation left
    "$installer" create -y -q -p "$prefix" --override-channels -c conda-forge "$2" >&2 || return 1
  fi
  echo "$prefix/bin"
}

# Prints the path of a Python that is new enough for P4 and can make a virtual environment.
need_python() {
  local name folder
  for name in python3 python3.14 python3.13 python3.12 python3.11; do
    if "$name" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      command -v "$name"
      return
    fi
  done
  say "P4 needs Python 3.11 or newer, with its venv module (python3-venv on Debian)."
  folder=$(conda_tool python3 'python>=3.11') && echo "$folder/python3"
}

# Prints the path of the ollama program.
need_ollama() {
  local spec=ollama folder
  if [ "$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null; then spec='ollama=*=cpu*'; fi
  folder=$(need_tool ollama "$spec") && echo "$folder/ollama"
}

# start_ollama OLLAMA PYTHON LOG: serves on a free port and exports OLLAMA_HOST. Call stop_ollama on exit.
start_ollama() {
  local port
  port=$("$2" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  export OLLAMA_HOST=127.0.0.1:$port
  OLLAMA_NO_CLOUD=1 "$1" serve </dev/null >"$3" 2>&1 &
  ollama_pid=$!
  for _ in $(seq 300); do
    kill -0 "$ollama_pid" 2>/dev/null || break
    # The port is tried first because, on macOS, an ollama command that finds no server opens the app.
    if (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null && "$1" list >/dev/null 2>&1; then return; fi
    sleep 0.2
  done
  tail -n 5 "$3" >&2
  fail "Ollama did not start."
}

stop_ollama() {
  if [ -n "${ollama_pid:-}" ]; then
    kill "$ollama_pid" 2>/dev/null || true
    wait "$ollama_pid" || true
    ollama_pid=
  fi
}
