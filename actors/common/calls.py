"""What more than one actor needs to know about a tool call."""

from actors.common.clip import one_line
from p4proto.events import ToolCall

DOCUMENT_SUFFIXES = (".md", ".mdx", ".rst")


def describe(call: ToolCall, most: int = 80) -> str:
    """Such as `read_file kiln.ini`."""
    subject = next(iter(call.tool_args.values()), "")
    return one_line(f"{call.tool_name} {subject}", most)


def is_document(path: str) -> bool:
    """A change to documents alone needs no contract."""
    return path.lower().endswith(DOCUMENT_SUFFIXES)
