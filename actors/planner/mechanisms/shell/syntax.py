"""Bash source as words and chains of commands, from tree-sitter's tree, within limits."""

import functools
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MAX_BYTES = 64_000
MAX_CPU_SECONDS = 0.25
# The grammar's recovery from an unfinished pipeline is quadratic in its length, and cannot be interrupted.
MAX_PIPE_CHARACTERS = 2000

UNKNOWN = "\0"
"""Stands in a word for a part that is known only at run time. No real argument can hold it."""

REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_CHUNK_BYTES = 512
_OPERATORS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "!": "!", "&": "&", ";": ";"}


class OverBudgetError(Exception):
    pass


class Budget:
    """Processor time rather than the clock's, so that a busy machine gives the same answers."""

    def __init__(self) -> None:
        self._deadline = time.thread_time() + MAX_CPU_SECONDS

    def is_spent(self) -> bool:
        return time.thread_time() > self._deadline

    def check(self) -> None:
        if self.is_spent():
            raise OverBudgetError


@dataclass
class Unit:
    """A simple or compound command, with its redirections."""

    node: Node | None
    redirects: list[Node] = field(default_factory=list)


@functools.cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))


def parse(script: str, budget: Budget) -> Node:
    source = script.replace(UNKNOWN, "${_unknown}").encode(errors="replace")
    if len(source) > MAX_BYTES or source.count(b"|") > MAX_PIPE_CHARACTERS:
        raise OverBudgetError
    if len(source) <= _CHUNK_BYTES:
        return _parser().parse(source).root_node
    # Ending the input early stops the parser in time.
    tree = _parser().parse(lambda at, _: b"" if budget.is_spent() else source[at : at + _CHUNK_BYTES])
    budget.check()
    return _parser().parse(source, tree).root_node  # reuses that tree, with text that outlasts the budget


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def chain(statement: Node) -> list[Unit | str]:
    """A statement's commands and operators, from left to right.

    The tree's own grouping is not bash's: it hangs a redirection on the whole list before it, and what
    follows `<<EOF` on that line under the redirection. So it is flattened, to be grouped again.
    """
    links: list[Unit | str] = []
    pending = [statement]
    while pending:
        node = pending.pop()
        kind = node.type
        if kind in ("list", "pipeline", "negated_command", "redirected_statement"):
            pending += reversed(node.children)
        elif kind in REDIRECTS:
            if not links or isinstance(links[-1], str):
                links.append(Unit(None))
            assert isinstance(links[-1], Unit)
            links[-1].redirects.append(node)
            if kind == "heredoc_redirect":
                pending += reversed([part for part in node.children if not _is_heredoc_text(part)])
        elif kind in _OPERATORS:
            links.append(_OPERATORS[kind])
        elif node.is_named and kind != "comment":
            links.append(Unit(node))
    return links


def _is_heredoc_text(node: Node) -> bool:
    return node.type in ("heredoc_start", "heredoc_body", "heredoc_end", "file_descriptor", "word")


def value_of(node: Node, variables: Mapping[str, str]) -> str:
    """A word as the program would receive it."""
    match node.type:
        case "word" | "number" | "test_operator" | "variable_name" | "==" | "=" | "$":
            text = text_of(node)
            return re.sub(r"\\(.)", r"\1", text) if "\\" in text else text
        case "raw_string":
            return text_of(node)[1:-1]
        case "command_name" | "concatenation":
            return "".join(value_of(part, variables) for part in node.children)
        case "string":
            return _double_quoted(node, variables)
        case "simple_expansion" | "expansion":
            return variables.get(text_of(node).strip("${}"), UNKNOWN)
        case "command_substitution" if re.fullmatch(r"(\$\(|`)mktemp( -d)?[)`]", text_of(node)):
            return f"/tmp/{UNKNOWN}"
        case "process_substitution":
            return "/dev/fd/63"
    return UNKNOWN


def _double_quoted(node: Node, variables: Mapping[str, str]) -> str:
    # Line breaks belong to no child, so the literal parts are taken from between the expansions.
    def literal(start: int, stop: int) -> str:
        return re.sub(r'\\([$`"\\])', r"\1", source[start:stop].decode(errors="replace"))

    source, parts, position = node.text or b"", [], 1
    for child in node.named_children:
        if child.type != "string_content":
            parts += [literal(position, child.start_byte - node.start_byte), value_of(child, variables)]
            position = child.end_byte - node.start_byte
    return "".join([*parts, literal(position, -1)])


def substitutions(node: Node) -> Iterator[Node]:
    """The outermost command and process substitutions under a node."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.type in ("command_substitution", "process_substitution"):
            yield node
        else:
            pending += reversed(node.named_children)
