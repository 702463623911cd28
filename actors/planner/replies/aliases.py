"""Other agents' names for P4's actions and arguments. A model uses the ones that it was trained on.

Names are compared by `folded`, so `file_path` also stands for `filePath` and `file-path`.
"""

from p4proto.actions import ACTIONS


def folded(name: str) -> str:
    return name.strip().lower().replace("_", "").replace("-", "").replace(" ", "")


def _names(words: str) -> frozenset[str]:
    return frozenset(map(folded, words.split()))


def _index(aliases: dict[str, str]) -> dict[str, str]:
    return {alias: name for name, words in aliases.items() for alias in _names(f"{name} {words}")}


TOOLS = _index(
    dict.fromkeys(ACTIONS, "")
    | {
        "read_file": "read view view_file open_file cat read_text_file get_file_contents file_read",
        "list_files": "ls list list_dir list_directory print_tree",
        "search_code": "grep rg ripgrep search search_files grep_search grep_files search_file_content "
        "codebase_search code_search search_text",
        "replace_text": "edit edit_file str_replace replace replace_in_file search_replace "
        "search_and_replace replace_string_in_file multi_edit",
        "write_file": "write write_to_file create_file create save_file file_write",
        "append_file": "append append_to_file",
        "run_command": "bash sh shell exec run terminal exec_command execute_command execute_bash execute "
        "shell_command run_shell_command run_shell run_bash run_terminal_cmd run_terminal_command "
        "run_in_terminal local_shell",
        "finish": "final_answer attempt_completion task_complete complete done submit",
    }
)

# One tool that does several jobs, chosen by its `command` argument.
EDITORS = _names("str_replace_editor str_replace_based_edit_tool file_editor text_editor")
EDITOR_COMMANDS = {"view": "read_file", "create": "write_file", "str_replace": "replace_text"}

_ARGUMENTS = {
    "path": "file_path file file_name target_file absolute_path relative_path dir dir_path directory folder "
    "target_directory",
    "start_line": "start line_start from_line offset",
    "end_line": "end line_end to_line",
    "query": "pattern regex search search_term text keyword q",
    "old_text": "old_string old_str old old_content search find",
    "new_text": "new_string new_str new new_content replace replacement",
    "content": "contents file_text file_content text data body code",
    "command": "cmd script",
    "final_answer": "answer result message summary response text content",
    "reason": "message explanation",
    "done_when": "conditions checks",
    "context_summary": "context",
    "goal": "task",
    "check": "command cmd",
    "condition": "description",
}


def argument_names(fields: list[str]) -> dict[str, str]:
    """From each folded name that may stand for one of these fields, to that field."""
    return _index({field: _ARGUMENTS.get(field, "") for field in fields})


WORKING_FOLDER = _names("cwd workdir working_dir working_directory directory dir_path")

# An argument that P4 does not have may change what an edit or a command means (`replace_all`, `dry_run`),
# so it is refused, unless it is one of these.
REMARKS = _names(
    "thought thoughts thinking reason reasoning rationale analysis plan explanation description comment "
    "note notes summary intent purpose goal instruction instructions justification title message confidence "
    "id type language line_count overwrite create_dirs create_directories requires_approval security_risk "
    "task_progress yield_time_ms max_output_tokens login shell"
)
# With these values, an argument asks for what P4 does anyway.
DEFAULTS = {
    "encoding": ("utf-8", "utf8"),
    "mode": ("w", "write", "overwrite", "create", "rewrite"),
    "count": ("1",),
    "expectedreplacements": ("1",),
}
