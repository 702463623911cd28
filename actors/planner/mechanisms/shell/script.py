"""A walk over a script that notes what it writes, and gives its control flow to `flow`."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tree_sitter import Node

from actors.planner.mechanisms.shell import commands, flow, programs, statuses, syntax
from actors.planner.mechanisms.shell.commands import Command
from actors.planner.mechanisms.shell.flow import EITHER, PASS, Flow
from actors.planner.mechanisms.shell.syntax import UNKNOWN, Budget, Unit, text_of

_SCRATCH = re.compile(r"/(dev|tmp|var/tmp)(/|$)")
_MAX_VALUE_LENGTH = 4096  # `a=$a$a` doubles


class Script:
    def __init__(self, budget: Budget) -> None:
        self.files: list[str] = []
        self.makes_folders = False
        self.writes_git = False
        self.is_understood = True  # so its flow can be trusted
        self._budget = budget
        self._folder = ""
        self._variables = {"TMPDIR": "/tmp"}
        self._functions: dict[str, Node] = {}

    def read(self, source: str) -> Flow:
        root = syntax.parse(source, self._budget)
        self.is_understood &= not root.has_error
        return self._block(root.children)

    def _block(self, nodes: Iterable[Node]) -> Flow:
        steps: list[Flow] = []
        for node in nodes:
            if node.type == "&" and steps:
                steps[-1] = PASS
            elif node.is_named and node.type != "comment":
                steps.append(self._statement(node))
        return steps[0] if len(steps) == 1 else flow.Sequence(steps)

    def _statement(self, node: Node) -> Flow:
        """Groups a chain as bash does: `|` binds tightest, then `!`, then `&&` and `||` alike."""
        pipelines: list[tuple[bool, Flow]] = []
        stages: list[Flow] = []
        needs, is_negated, piped = True, False, None
        for link in [*syntax.chain(node), "&&"]:
            if isinstance(link, Unit):
                step, piped = self._unit(link, piped)
                stages.append(step)
            elif link == "!":
                is_negated = not is_negated
            elif link != "|":
                step = stages[0] if len(stages) == 1 else flow.Pipeline(stages)
                pipelines.append((needs, flow.Not(step) if is_negated else step))
                needs, is_negated, piped, stages = link == "&&", False, None, []
        (_, first), *rest = pipelines
        return flow.AndOr(first, rest) if rest else first

    def _unit(self, unit: Unit, piped: str | None) -> tuple[Flow, str | None]:
        """Its flow, and its output where that is literal text, which a shell down the pipe would run."""
        self._budget.check()
        node, redirects, words = unit.node, unit.redirects, []
        is_simple = node is not None and node.type == "command"
        for part in node.named_children if node and is_simple else ():
            if part.type in syntax.REDIRECTS:
                redirects.append(part)
            elif part.type == "variable_assignment":
                self._value(part)
            else:
                words.append(self._value(part))
        opens_a_file, stdin = False, piped
        for redirect in redirects:
            if redirect.type == "file_redirect":
                opens_a_file |= self._redirect(redirect, words)
            else:
                stdin = self._input(redirect)
        step = self._compound(node) if node and not is_simple else self._simple(words, stdin)
        if node and node.type in ("command", "test_command"):
            step = statuses.status_use(text_of(node)) or step
        output = stdin if words == ["cat"] else " ".join(words[1:]) if words[:1] == ["echo"] else None
        return (EITHER if opens_a_file and step is PASS else step), output

    def _value(self, node: Node) -> str:
        if node.child_count:
            self._substitute(node)
        return syntax.value_of(node, self._variables)

    def _substitute(self, node: Node) -> Flow:
        """Reads the commands inside a word. Returns the last one, whose status an assignment takes."""
        last: Flow = PASS
        for substitution in syntax.substitutions(node):
            last = self._subshell(substitution)
        if re.search(r"\$\{\w+:?\?", text_of(node)):  # `${name:?}` exits
            self.is_understood = False
        return last

    def _redirect(self, redirect: Node, words: list[str]) -> bool:
        """Whether it opens a real file. The grammar takes any later arguments for more destinations."""
        target, *arguments = [self._value(n) for n in redirect.children_by_field_name("destination")] or ["-"]
        words += arguments
        sign = next(child.type for child in redirect.children if not child.is_named)
        if sign.endswith("&") and (target.isdecimal() or UNKNOWN in target):
            return False
        if ">" in sign and target != "-" and self._is_kept(target):
            self.files.append(target)
        return target != "-" and not target.startswith("/dev/")

    def _input(self, redirect: Node) -> str:
        if redirect.type == "herestring_redirect":
            return self._value(redirect.named_children[-1])
        body = next((child for child in redirect.children if child.type == "heredoc_body"), None)
        if body is None:
            return ""
        self._substitute(body)
        return text_of(body)

    def _compound(self, node: Node) -> Flow:
        children = node.children
        match node.type:
            case "subshell":
                return self._subshell(node)
            case "compound_statement" | "do_group" if children[0].type != "((":
                return self._block(children)
            case "if_statement":
                return self._if(children)
            case "for_statement" | "while_statement" | "c_style_for_statement":
                return self._loop(node)
            case "case_statement":
                return self._case(node)
            case "function_definition":
                self._functions[text_of(node.named_children[0])] = node.named_children[-1]
                return PASS
            case "variable_assignment":
                return self._assign(node)
            case "variable_assignments":
                return flow.Sequence([self._assign(child) for child in node.named_children])
            case "declaration_command":
                steps = [self._assign(child) for child in children if child.type == "variable_assignment"]
                return next((step for step in steps if isinstance(step, flow.Save)), PASS)
            case "test_command":
                self._substitute(node)
                return statuses.bracket_test(node)
            case "ERROR":
                return EITHER
        self._substitute(node)
        return EITHER

    def _subshell(self, node: Node) -> Flow:
        with self._own_folder():
            return flow.Subshell(self._block(node.children))

    def _if(self, nodes: list[Node]) -> Flow:
        """Takes the children of an `if`, or those of an `elif` followed by the later clauses."""
        kinds = [node.type for node in nodes]
        clause = next((i for i, kind in enumerate(kinds) if kind.endswith("_clause")), len(nodes))
        then = kinds.index("then") if "then" in kinds else clause
        condition, body = self._block(nodes[:then]), self._block(nodes[then:clause])
        if clause == len(nodes):
            return flow.If(condition, body, PASS)
        rest = nodes[clause].children + nodes[clause + 1 :]
        return flow.If(
            condition, body, self._if(rest) if kinds[clause] == "elif_clause" else self._block(rest)
        )

    def _loop(self, node: Node) -> Flow:
        if variable := node.child_by_field_name("variable"):
            self._variables[text_of(variable)] = UNKNOWN
        for value in node.children_by_field_name("value"):
            self._substitute(value)
        if node.type == "while_statement":
            self._block(node.children_by_field_name("condition"))
        return flow.Loop(self._block(node.children_by_field_name("body")))

    def _case(self, node: Node) -> Flow:
        choice: Flow = PASS
        for item in node.named_children:
            if item.type == "case_item":
                kinds = [child.type for child in item.children]
                choice = flow.If(EITHER, self._block(item.children[kinds.index(")") :]), choice)
            else:
                self._substitute(item)
        return choice

    def _assign(self, node: Node) -> Flow:
        name, _, source = text_of(node).partition("=")
        word = node.child_by_field_name("value")
        value = syntax.value_of(word, self._variables) if word else ""
        # Either of two assignments may be the one in force.
        is_known = name not in self._variables and len(value) < _MAX_VALUE_LENGTH
        self._variables[name.removesuffix("+")] = value if is_known and not name.endswith("+") else UNKNOWN
        return (
            flow.Save(name)
            if source.strip('"') == "$?"
            else flow.Sequence([flow.Forget(name), self._substitute(node)])
        )

    def _simple(self, words: list[str], stdin: str | None = None) -> Flow:
        if not words:
            return PASS
        if words[0] in self._functions:
            return self._call(words[0])
        command = commands.command_of(words)
        if command.program in programs.SHELLS and (step := self._shell(command, stdin)):
            return flow.Exit(step) if words[0] == "exec" else step
        if command.program == "eval":
            self.is_understood &= UNKNOWN not in "".join(command.arguments)
            return self.read(" ".join(command.arguments))
        if command.program in ("cd", "pushd"):
            self._folder = posixpath.join(self._folder, *command.operands[:1])
        if command.program == "return" or (
            command.program == "trap" and "exit" in "".join(command.arguments)
        ):
            self.is_understood = False
        if command.program == "find":
            self._find(command)
        self._note_writes(command)
        step = statuses.flow_of(command, words[0])
        return flow.Exit(step) if words[0] == "exec" and words[1:] else step

    def _call(self, name: str) -> Flow:
        body = self._functions.pop(name)  # so that it cannot call itself
        step = self._statement(body)
        self._functions[name] = body
        return step

    def _shell(self, command: Command, stdin: str | None) -> Flow | None:
        """The flow of `bash -c SCRIPT`, or of a shell that reads literal text."""
        settings, operands = statuses.shell_options(command.arguments)
        if commands.has_letter(command.options, "n"):
            return flow.Step(is_check=True)
        source = operands[0] if operands and commands.has_letter(command.options, "c") else None
        if (source := source if operands else stdin) is None:
            return None
        with self._own_folder():
            return flow.Subshell(flow.Sequence([*settings, self.read(source)]), is_new_shell=True)

    def _find(self, find: Command) -> None:
        for place, word in enumerate(find.arguments):
            if word in ("-exec", "-execdir"):
                rest = [*find.arguments[place + 1 :], ";"]
                end = next(i for i, word in enumerate(rest) if word in (";", "+"))
                self._budget.check()
                self._simple([word.replace("{}", commands.found_by(find)) for word in rest[:end]])

    def _note_writes(self, command: Command) -> None:
        if command.program == "git" and not self._is_kept(command.after("-C") or "."):
            return
        self.writes_git |= commands.writes_git(command)
        if command.program == "mkdir":
            self.makes_folders |= any(map(self._is_kept, command.operands))
        self.files += filter(self._is_kept, commands.files_written(command))

    def _is_kept(self, path: str) -> bool:
        return not _SCRATCH.match(posixpath.normpath(posixpath.join(self._folder, path)))

    @contextmanager
    def _own_folder(self) -> Iterator[None]:
        folder = self._folder
        yield
        self._folder = folder
