"""A request's language, and the role of the model that suits it."""

import re

from actors.common.request.sentences import (
    CODE,
    FENCED,
    HAN,
    IMPERATIVE,
    JA_PLEASE,
    KANA,
    REACH,
    SENTENCE_END,
    ZH_IMPERATIVE,
    at_both_ends,
    pattern,
    plain,
)
from p4proto.base import Language, Role

_QUOTED = re.compile(r'`[^`\n]{1,300}`|"[^"\n]{1,300}"|「[^「」\n]{1,300}」|“[^“”\n]{1,300}”')
_QUESTION = pattern(
    r"^\W*(?:what|why|how|where|which|who|is|are|does|explain|describe|summari[sz]e|compare|review|plan|"
    r"propose|suggest|outline|analy[sz]e|tell me)\b|\b(?:a|the) plan\b|[?？]\W{0,9}$"
    r"|なぜ|どうして|どこ|とは|教えて|説明して|計画|方針|ですか|ますか"
    r"|为什么|為什麼|什么|如何|怎么|哪|解释|计划|方案|吗"
)
_CHANGES = (
    "fix|add|implement|create|write|refactor|rename|remove|delete|update|change|edit|replace|make|convert"
)
_CHANGE = pattern(
    rf"{IMPERATIVE}(?:{_CHANGES})\b(?! (?:a|the) plan| sure)"
    rf"|(?:修正|追加|実装|作成|変更|削除|更新|リファクタリング)(?:{JA_PLEASE})|直して|書いて|作って"
    rf"|{ZH_IMPERATIVE}(?:修复|修改|添加|增加|实现|创建|新建|删除|重构|更新|编写|写|把)"
)
_RUN = pattern(
    rf"{IMPERATIVE}(?:re-?run|run|execute|install|launch)\b|実行{JA_PLEASE}|走らせて"
    rf"|{ZH_IMPERATIVE}(?:运行|運行|执行|執行|跑|安装)"
)


def language_of(text: str) -> Language:
    """The language of the request's own words, whatever code and quotations it holds."""
    prose = FENCED.sub(" ", text)
    words = _QUOTED.sub(" ", prose).strip() or text
    kana, han = (len(re.findall(f"[{script}]", words)) for script in (KANA, HAN))
    if kana + han <= len(re.findall(r"(?<!\S)[A-Za-z][a-z]*(?=[ ,])", words)):
        return "en"
    return "ja" if kana * 10 > han else "zh"


def role_for(text: str) -> Role:
    prose = CODE.sub("x", FENCED.sub("", text))
    sentences = [plain(part[:REACH]) for part in at_both_ends(SENTENCE_END.split(prose)) if part.strip()]
    if any(map(_CHANGE.search, sentences)):
        return "coding"
    if any(map(_RUN.search, sentences)):
        return "terminal"
    return (
        "reasoning" if _QUESTION.search(prose[-REACH:]) or any(map(_QUESTION.search, sentences)) else "coding"
    )
