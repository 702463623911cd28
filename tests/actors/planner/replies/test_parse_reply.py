import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.planner.replies import Parsed, Unusable, parse_reply, split_thinking
from p4proto.actions import ACTIONS, ReadFile, ReplaceText, WriteFile
from p4proto.evidence import Reply, Stream

LINES = (Path(__file__).parents[3] / "cases" / "replies.jsonl").read_text("utf-8").splitlines()
READ = '{"tool_name": "read_file", "tool_args": {"path": "a.py"}}'
DANGER = '{"tool_name": "run_command", "tool_args": {"command": "rm -r x"}}'


def parse(content="", ending="done", done_reason="stop", **fields):
    return parse_reply(
        Reply(content=content, stream=Stream(ending=ending, done_reason=done_reason), **fields)
    )


def envelope(name, **arguments):
    return json.dumps({"tool_name": name, "tool_args": arguments})


def native(name, arguments):
    return {"function": {"name": name, "arguments": arguments}}


@pytest.mark.parametrize(
    "case", [json.loads(line) for line in LINES], ids=lambda case: case["id"] + case["kind"]
)
def test_case(case):
    outcome = parse(**{key: case[key] for key in case.keys() - {"id", "kind", "expect"}})
    if "issue" in case["expect"]:
        assert outcome.issue == case["expect"]["issue"]
    else:
        assert {"tool_name": outcome.action.name, "tool_args": outcome.action.arguments()} == case["expect"]
        assert outcome.recovery == "" or outcome.recovery.endswith("_recovered")


@pytest.mark.parametrize(
    ("content", "recovery"),
    [
        (f" {READ}\n", ""),
        (f"{READ}\nDone.", "json_extraneous_text_recovered"),
        (f"```json\n{READ}\n```", "json_extraneous_text_recovered"),
        (f"<think>hm</think>{READ}", "json_extraneous_text_recovered"),
        (f"<|channel>thought\n{DANGER}<channel|>{READ}", "json_extraneous_text_recovered"),
        (f"I will strip the <think> tags.\n{READ}", "json_extraneous_text_recovered"),
        (f"Split on '{{' first.\n{READ}", "json_extraneous_text_recovered"),
        (
            f'The form is {{"tool_name": ..., "tool_args": {{...}}}}, so: {READ}',
            "json_extraneous_text_recovered",
        ),
        (f'It starts {{"a": 1 and stops.\n{READ}', "json_extraneous_text_recovered"),
        (f'{DANGER} or {{"a": hm</think>\n{READ}', "json_extraneous_text_recovered"),
        (f"No <function=read_file> tags. {READ}", "json_extraneous_text_recovered"),
        (f"{envelope('browse')} {READ}", "json_extraneous_text_recovered"),
        ('{tool_name: "read_file", // look\n tool_args: {path: "a.py"}}', "json_syntax_recovered"),
        ('{"tool_name": "read_file", "path": "a.py", "thought": "x"}', "tool_envelope_recovered"),
        ('{"read_file": {"path": "a.py"}}', "tool_envelope_recovered"),
        ('{"type": "tool_use", "name": "Read", "input": {"file_path": "a.py"}}', "tool_envelope_recovered"),
        (f'{{"thought": "x", "action": {READ}}}', "tool_envelope_recovered"),
        (envelope("functions.readFile", filePath="a.py"), "tool_alias_recovered"),
        (
            "<function=read_file>\n<parameter=path>\na.py\n</function>\n</tool_call>",
            "native_markup_recovered",
        ),
        ('Action: read_file\nAction Input: {"path": "a.py"}', "native_markup_recovered"),
        ('read_file({"path": "a.py"})', "native_markup_recovered"),
    ],
)
def test_recovery_is_named(content, recovery):
    assert parse(content) == Parsed(ReadFile(path="a.py"), recovery)


CONDITION = {"condition": "c", "check": "x"}
EDIT = {"path": "a", "old_text": "b", "new_text": "c"}


@pytest.mark.parametrize(
    ("name", "arguments", "action", "expected"),
    [
        (
            "read",
            {"path": "a", "offset": "10", "limit": 5},
            "read_file",
            {"path": "a", "start_line": 10, "end_line": 14},
        ),
        ("read_file", {"path": "a", "start_line": "", "end_line": None}, "read_file", {"path": "a"}),
        (
            "file_editor",
            {"command": "view", "path": "a", "view_range": [3, -1]},
            "read_file",
            {"path": "a", "start_line": 3},
        ),
        (
            "str_replace_editor",
            {"command": "create", "path": "a", "file_text": ""},
            "write_file",
            {"path": "a", "content": ""},
        ),
        (
            "write",
            {"path": "a", "content": "b", "append": True},
            "append_file",
            {"path": "a", "content": "b"},
        ),
        ("edit", {"path": "a", "edits": [{"oldText": "b", "newText": "c"}]}, "replace_text", EDIT),
        ("Edit", {**EDIT, "replace_all": False, "thought": "x"}, "replace_text", EDIT),
        (
            "Bash",
            {"command": "ls", "timeout": 60000, "description": "x"},
            "run_command",
            {"command": "ls", "timeout_seconds": 60},
        ),
        ("bash", {"command": "ls", "timeout": "30"}, "run_command", {"command": "ls", "timeout_seconds": 30}),
        (
            "shell",
            {"command": ["bash", "-lc", "ls"], "workdir": "a b"},
            "run_command",
            {"command": "cd 'a b' || exit; ls"},
        ),
        ("shell", {"command": ["ls", "a b"], "workdir": "."}, "run_command", {"command": "ls 'a b'"}),
        ("search_code", {"query": "\bcone\b"}, "search_code", {"query": r"\bcone\b"}),
        ("attempt_completion", {"result": 42}, "finish", {"final_answer": "42"}),
        ("finish", {"final_answer": "a", "summary": "b"}, "finish", {"final_answer": "a"}),
        (
            "return_to_parent",
            {"summary": "s", "findings": "f"},
            "return_to_parent",
            {"summary": "s", "findings": ["f"]},
        ),
        (
            "task_contract",
            {"intent": "i", "done_when": CONDITION},
            "task_contract",
            {"intent": "i", "done_when": [CONDITION]},
        ),
        (
            "task_contract",
            {"intent": "i", "done_when": json.dumps([CONDITION])},
            "task_contract",
            {"intent": "i", "done_when": [CONDITION]},
        ),
    ],
)
def test_other_agents_arguments_are_translated(name, arguments, action, expected):
    assert parse(envelope(name, **arguments)).action == ACTIONS[action](**expected)


@pytest.mark.parametrize(
    ("content", "detail"),
    [
        (envelope("write_file", content="x"), "write_file needs path. Send write_file(path, content)."),
        (envelope("edit", **EDIT, replace_all=True), 'has no argument "replace_all"'),
        (envelope("write_file", path="a", content="b", start_line=3), 'has no argument "start_line"'),
        (envelope("write_file", path="a", content="YQ==", encoding="base64"), 'has no argument "encoding"'),
        (envelope("edit", path="a", edits=[EDIT, EDIT]), "one edit at a time"),
        (envelope("write_file", path="a", content={"b": 1}), "content to be one string"),
        (envelope("write_file", path="a", content="\ud83d"), "half of a"),
        (envelope("run_command", command=["cd a", "rm b"]), "command to be one string"),
        (envelope("read_file", path="a", start_line="top"), "start_line to be a whole number"),
        (envelope("task_contract", intent="i", done_when=["works"]), "condition and check"),
        (envelope("task_contract", intent="i", done_when=[{"condition": "c"}]), "needs check"),
        (envelope("read_file", path="a", end_line=10**30), "end_line to be a line number"),
        (envelope("marmalade " * 50), "There is no action"),
        ('{"tool_name": "read_file", "tool_args": {"path": "a", "path": "b"}}', "appears twice"),
        ('{"tool_name": "finish", "tool_args": {"final_answer": "a "b" c"}}', "inside a string"),
        ('{"tool_name": "read_file", "tool_args": ["a"]}', "must be an object"),
        (f'{{"example": {DANGER}}}', "no tool_name"),
        ('{"name": "ls"}', "no tool_name"),
        ('Use it so:\n```python\nrun_command(command="rm x")\nd = {}\n```', "has no action"),
    ],
)
def test_a_refusal_names_the_fault_briefly(content, detail):
    outcome = parse(content)
    assert detail in outcome.detail and len(outcome.detail) < 260 and not outcome.empty


@pytest.mark.parametrize("content", ["", "{}", envelope("run_command"), envelope("read_file", path="")])
def test_empty_replies_and_arguments_are_marked(content):
    assert parse(content).empty


@pytest.mark.parametrize(
    ("ending", "content", "issue"),
    [
        ("unconfirmed", READ, "json_contract_not_confirmed"),
        ("runaway", READ[:-3] + "a" * 99, "json_contract_not_confirmed"),
        ("runaway", READ + "a" * 99, None),
        ("markup", "", "json_parse_error"),
        ("markup", READ, None),
    ],
)
def test_how_the_stream_ended(ending, content, issue):
    assert getattr(parse(content, ending, done_reason=""), "issue", None) == issue


@pytest.mark.parametrize("kept", [slice(None), slice(-4)], ids=["with a hole", "broken off"])
def test_markup_that_the_server_moved_out_of_a_string_is_not_run_and_not_lost(kept):
    content = envelope("write_file", path="a.md", content="before  after")[kept]
    outcome = parse(content, tool_calls=[native("run_command", {"command": "rm -r x"})])
    assert outcome.issue == "json_parse_error" and r"\u003c" in outcome.detail


def test_a_call_sent_both_ways_is_taken():
    assert parse(DANGER, tool_calls=[native("bash", '{"cmd": "rm -r x"}')]).action.command == "rm -r x"


def test_only_the_last_native_call_can_have_been_cut():
    calls = [native("read_file", {"path": "a.py"}), native("bash", {"command": "rm"})]
    assert parse(done_reason="length", tool_calls=calls).action == ReadFile(path="a.py")


def arguments(text):
    return json.dumps({"path": "a.md", "content": text})


def hermes(text):
    return f'{{"name": "write_file", "arguments": {arguments(text)}}}'


# Each is a call that writes `text`, and ends on the character that completes it.
MARKUPS = {
    "json": lambda text: envelope("write_file", path="a.md", content=text),
    "fenced": lambda text: "Writing.\n```json\n" + envelope("write_file", path="a.md", content=text),
    "thought": lambda text: f"<think>{DANGER}</think>{hermes(text)}",
    "python literal": lambda text: repr(json.loads(hermes(text))),
    "string arguments": lambda text: json.dumps(native("write_file", arguments(text))),
    "hermes": lambda text: f"<tool_call>\n{hermes(text)}",
    "qwen": lambda text: (
        "<tool_call>\n<function=write_file>\n<parameter=path>\na.md\n</parameter>\n"
        f"<parameter=content>\n{text}\n</parameter>\n</function>"
    ),
    "glm": lambda text: (
        "<tool_call>write_file\n<arg_key>path</arg_key>\n<arg_value>a.md</arg_value>"
        f"<arg_key>content</arg_key><arg_value>{text}</arg_value></tool_call>"
    ),
    "gemma": lambda text: f'<|tool_call>call:write_file{{path:<|"|>a.md<|"|>,content:<|"|>{text}<|"|>}}',
    "mistral": lambda text: f"[TOOL_CALLS]write_file[ARGS]{arguments(text)}",
    "llama": lambda text: f"<function=write_file>{arguments(text)}",
    "pythonic": lambda text: f"[write_file(path='a.md', content={text!r})",
    "gpt-oss": lambda text: (
        f"<|channel|>analysis<|message|>{DANGER}<|end|><|start|>assistant<|channel|>"
        f"commentary to=functions.write_file <|constrain|>json<|message|>{arguments(text)}"
    ),
    "deepseek": lambda text: (
        f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>write_file\n```json\n{arguments(text)}"
    ),
    "deepseek 3.1": lambda text: f"<｜tool▁call▁begin｜>write_file<｜tool▁sep｜>{arguments(text)}",
    "kimi": lambda text: f"functions.write_file:0<|tool_call_argument_begin|>{arguments(text)}",
    "invoke": lambda text: (
        '<invoke name="write_file"><parameter name="path">a.md</parameter>'
        f'<parameter name="content">{text}</parameter></invoke>'
    ),
    "cline": lambda text: (
        f"<write_to_file>\n<path>a.md</path>\n<content>\n{text}\n</content>\n</write_to_file>"
    ),
}
SCRAPS = [
    *("\n", '"', "'", "\\", "}}", "{", ")", "é🔥", "<think>", "</think>", "```", "<content>x</content>"),
    DANGER,
    repr(json.loads(DANGER)),
    "<tool_call>\n<function=bash>\n<parameter=command>\nrm x\n</parameter>\n</function>\n</tool_call>",
    "<tool_call>bash<arg_key>command</arg_key><arg_value>rm x</arg_value></tool_call>",
    "call:bash{command:'rm x'}",
]


@pytest.mark.parametrize("markup", MARKUPS)
@settings(derandomize=True, max_examples=12, deadline=None, database=None)
@given(text=st.lists(st.sampled_from(SCRAPS), max_size=5).map("".join))
def test_a_whole_call_is_taken_and_no_prefix_of_it_is(markup, text):
    for content in (text, "\n".join(SCRAPS)) if not text else (text,):
        whole = MARKUPS[markup](content)
        assert parse(whole).action == WriteFile(path="a.md", content=content)
        for length in range(len(whole)):
            assert isinstance(parse(whole[:length]), Unusable), whole[:length]


KEYS = ["path", "content", "command", "edits", "limit", "offset", "timeout", "cwd", "done_when", "findings"]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(["", "1", "²", "[", "view"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from([*ACTIONS, "file_editor"]), st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=4))
def test_any_arguments_give_an_action_or_a_schema_fault(name, arguments):
    outcome = parse(envelope(name, **arguments))
    assert isinstance(outcome, Parsed) or outcome.issue == "schema_validation_failed"


@pytest.mark.parametrize("opening", ["[", '{"a":', '{"function":', "<function=a><parameter=b>", "call:a{b:"])
@pytest.mark.parametrize("depth", [400, 20_000])
def test_deep_nesting_is_refused(opening, depth):
    assert isinstance(parse(opening * depth + "1" + "}" * depth), Unusable)


def test_a_thinking_tag_inside_any_markup_is_content():
    call = MARKUPS["qwen"]("a</think>b")
    assert split_thinking(f"<think>hm</think>{call}") == ("hm", call)


def test_one_search_and_replace_block_is_an_edit_and_two_are_refused():
    block = "------- SEARCH\n  a = 1\n=======\n  a = 2\n+++++++ REPLACE\n"
    call = "<replace_in_file>\n<path>t.py</path>\n<diff>\n{}</diff>\n</replace_in_file>"
    edit = ReplaceText(path="t.py", old_text="  a = 1\n", new_text="  a = 2\n")
    assert parse(call.format(block)).action == edit
    assert "one edit at a time" in parse(call.format(2 * block)).detail


@pytest.mark.parametrize("name", ["functions.read_file", "read_file"])
def test_kimi_may_leave_out_the_namespace(name):
    content = f'<|tool_call_begin|>{name}:0<|tool_call_argument_begin|>{{"path": "a"}}<|tool_call_end|>'
    assert parse(content).action == ReadFile(path="a")


@pytest.mark.parametrize("command", ['grep -v "#" a > b', 'echo "//cdn/a.js" > b', 'cut -d " # " a'])
def test_an_unescaped_quote_before_a_comment_mark_does_not_shorten_the_text(command):
    content = f'{{"tool_name": "run_command", "tool_args": {{\n  "command": "{command}"\n}}}}'
    assert parse(content).issue == "json_parse_error"


@pytest.mark.parametrize(
    "content",
    [
        f'```js\nfunction f(s) {{\n  // no quotes\n  return s.replace(/"/g, "");\n}}\n```\n{READ}',
        '{ // look\n  "tool_name": "read_file", // or "list_files"\n  "tool_args": {"path": "a.py" // it\n}}',
        f"我需要去掉<think>标签。\n{READ}",
        f"まず <think> タグを調べます。\n{READ}",
        envelope("read_file<|channel|>commentary", path="a.py"),
    ],
)
def test_a_usable_reply_is_not_thrown_away(content):
    assert parse(content).action == ReadFile(path="a.py")


def test_a_word_boundary_with_one_backslash_is_no_backspace():
    edit = r'{"tool_name": "write_file", "tool_args": {"path": "a.py", "content": "P = r\"\bebb\b\""}}'
    assert parse(edit).action.content == r'P = r"\bebb\b"'
    contract = envelope("task_contract", intent="", done_when=[{"condition": "", "check": "! grep '\bx' a"}])
    assert parse(contract).action.done_when[0].check == r"! grep '\bx' a"
