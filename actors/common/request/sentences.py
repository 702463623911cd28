"""Telling an instruction to the agent from a sentence that only has the same verb."""

import re
from typing import NamedTuple, TypeVar

REACH = 200  # characters on each side of a candidate
MOST_AT_AN_END = 500  # candidates

T = TypeVar("T")

FENCED = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)
CODE = re.compile(r"`([^`\n]{1,300})`")
KANA, HAN = "ぁ-ヺｦ-ﾝ", "一-鿿"
SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?](?=\s|\Z)|[。！？；;]|\n(?! {0,9}[a-z])")


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE | re.ASCII)


# A sentence with one of these is no plain instruction: it is conditional, an example, or a report.
_HEDGE = pattern(
    r"\b(?:if|unless|when|whenever|in case|e\.g|for example|for instance|such as|maybe|perhaps"
    r"|optional(?:ly)?|either|or|how|why|later|myself|reproduce|repro|should|as needed)\b"
    r"|場合|なら[、ば]|れば|必要に応じ|例えば|たとえば|または|もしくは|かもしれ|方法"
    r"|如果|假如|若|要是|例如|比如|或者|可能|必要时|如何|怎么|怎样|为什么"
)
_NEGATION = pattern(
    r"\b(?:not|never|no|without|avoid|instead of|rather than|dont)\b|n['’]t\b|不|别|別|勿|无需|無需|禁止|没"
)
# The sentence describes what a program, or someone other than the agent, does.
_DESCRIPTION = pattern(
    r"\b(?:I|we|they|users?|that|which|will|would|must|so|make|let|have|script|program|job|hook|workflow)\b"
    r"|(?:^|, )(?:it|[io]n CI)\b|再現|複現|复现|重现|スクリプト|関数|プログラム"
    r"|(?<![帮给为替幫給])我|用户|脚本|程序|函数|让|使其|会"
)

_POLITE = pattern(
    r"(?:(?:can|could|would|will) you |I(?: want| need| would like|['’]d like) you to "
    r"|(?:make|be) sure (?:to|you) |you (?:must|need to) |remember to |don['’]t forget to )"
)
IMPERATIVE = (
    r"(?:^(?u:\W)*(?:\d{1,2}\) )?|[,:] |\b(?:and|then|but) )"
    r"(?:(?:please|first|now|next|also|just|finally|always|then),? )*"
)
ITEM = r"(?:`[^`]+`|[\w./-]+\.\w+)"
EARLIER_ITEMS = rf"(?:{ITEM}(?:,? and(?: then)?|,? then|,) )*"
MORE_ITEMS = rf"(?:\s*(?:と|、|および|和|与|及)\s*{ITEM})*"
ZH_IMPERATIVE = r"(?:^(?u:\W)*|[，,：]|请|請|帮我|幫我|先|再|然后|然後|并且?|並|最后|之后|后)\s*"

# The endings that make a Japanese verb an order, rather than a description, a condition or a ban.
JA_PLEASE = (
    r"(?:して(?![いあおはもるたみほ]|くれ[るなた]|しま)|して(?:ほしい|おいて|みて(?!も))"
    r"|し[、，]|せよ|しろ|しなさい|すること|をお願い|$)"
)
_LIST_ITEM = re.compile(r"\s*(?:[-*・•]|\d{1,2}[.)、])")
_OPEN_ENDED = pattern(r"(?: only)? (?:if|unless|when|or|as needed|later)\b|, or\b|\s*或")


class Context(NamedTuple):
    """The text around a file name or a command."""

    heading: str  # the line that introduces its list, if it is in one
    before: str  # in its sentence
    after: str
    nearby: str  # on both sides, across sentences


def at_both_ends(candidates: list[T]) -> list[T]:
    """Thousands of them are pasted material, and the instructions stand before or after that."""
    return candidates[:MOST_AT_AN_END] + candidates[MOST_AT_AN_END:][-MOST_AT_AN_END:]


def context_of(match: re.Match[str]) -> Context:
    text, start = match.string, match.start()
    end = start + len(match[0].rstrip("."))
    earlier, later = text[max(0, start - REACH) : start], text[end : end + REACH]
    sentences = SENTENCE_END.split(earlier)
    is_clipped = len(sentences) == 1 and start > REACH  # so its first word is not the sentence's first
    *lines, own_line = text[max(0, start - 4 * REACH) : start].split("\n")
    headings = (line for line in reversed(lines) if line.strip() and not _LIST_ITEM.match(line))
    return Context(
        heading=next(headings, "") if _LIST_ITEM.match(own_line) else "",
        before="x" * is_clipped + plain(sentences[-1]),
        after=SENTENCE_END.split(later, maxsplit=1)[0],
        nearby=f"{earlier} {later}",
    )


def plain(sentence: str) -> str:
    """With single spaces, and without the polite openings that leave an instruction an instruction."""
    return _POLITE.sub("", re.sub(r"\s+", " ", sentence))


def is_ordered(context: Context, verb_before: re.Pattern[str], verb_after: re.Pattern[str]) -> bool:
    """Whether the agent is told to apply one of these verbs to the thing that the context surrounds."""
    opening = ""  # in Japanese the verb comes last, and its own ending says whether it is an order
    if verb := verb_before.search(context.before):
        opening = CODE.sub("", context.before[: verb.start()])
        if " to " in opening and "then" not in verb[0]:  # "change it to read a.csv and create b.csv"
            return False
    elif not verb_after.match(context.after):
        return False
    lead_in = f"{plain(context.heading)}, {opening}"
    return not (
        _NEGATION.search(lead_in)
        or _DESCRIPTION.search(lead_in)
        or _HEDGE.search(CODE.sub("", f"{context.heading} {context.before}"))
        or _OPEN_ENDED.match(context.after)
    )
