"""Code that an edit loses by accident. A check seldom covers the code that a task was not about."""

import re

LONGEST_PLACEHOLDER = 120  # characters
LEAST_LINES_LOST = 2  # one lost line is any ordinary edit

_COMMENT = re.compile(r"(?:#|//|\{?/\*|<!--|--)(.*)")
_DOTS = r"(?:\.\.\.|…)"
_THE_REST = r"(?:the |all |your |keep )*(?:rest of|remainder of|remaining|existing|other|previous|original)\b"
_AS_IT_WAS = r"\b(?:unchanged|(?:remains?|stays?) (?:the )?same|same as before|for brevity)\b"
_PLACEHOLDER = re.compile(
    rf"^(?>\W*{_DOTS})\W*+(?:{_THE_REST}|.*{_AS_IT_WAS})"  # ... existing helpers
    rf"|^\W*{_THE_REST}(?: [\w()]+){{1,5}}(?>\W*{_DOTS}|\W+{_AS_IT_WAS})\W*+$"  # other methods unchanged
    r"|^\W*(?:the )?rest of (?:the |your )?(?:code|file)(?: goes here| here)?\W*$"
    r"|(?:其余|其他|其它|原有)\w{0,6}(?:不变|省略)\W*$|(?:以下|残り|他|既存)\w{0,8}(?:省略|変更なし|そのまま)\W*$",
    re.IGNORECASE,
)
_DEFINITION = re.compile(
    r"^[ \t]*+(?:(?:export|default|pub|async|public) ){0,3}"
    r"(?:def|class|function|func|fn) (\w{1,80}+) ?[(:<{]",
    re.MULTILINE,
)


def placeholder(old: str, new: str) -> str:
    """A new comment, such as `# ... rest unchanged`, that stands where lines used to be. Or else ""."""
    before, after = (dict.fromkeys(map(str.strip, text.splitlines())) for text in (old, new))
    if len(before.keys() - after.keys() - {""}) < LEAST_LINES_LOST:
        return ""
    added = (line for line in after if line not in before and len(line) <= LONGEST_PLACEHOLDER)
    return next(filter(is_placeholder, added), "")


def is_placeholder(line: str) -> bool:
    comment = _COMMENT.match(line)
    return bool(comment and _PLACEHOLDER.search(comment[1]))


def dropped_definitions(old: str, new: str) -> list[str]:
    """The functions and classes whose names are nowhere in the new text."""
    words = set(re.findall(r"\w+", new))
    return [name for name in dict.fromkeys(_DEFINITION.findall(old)) if name not in words]
