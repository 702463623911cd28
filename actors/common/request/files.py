"""The files that a request says to create."""

import re

from actors.common.request.sentences import (
    EARLIER_ITEMS,
    FENCED,
    HAN,
    IMPERATIVE,
    ITEM,
    JA_PLEASE,
    KANA,
    MORE_ITEMS,
    ZH_IMPERATIVE,
    at_both_ends,
    context_of,
    is_ordered,
    pattern,
)

_NEW_FILE = r"(?:(?:a|an|the|two|three|new|empty) )*"
_CREATE_BEFORE = pattern(
    rf"{IMPERATIVE}(?:"
    rf"(?:create|generate|write|produce) {_NEW_FILE}(?:(?:\w+ )?(?:files?|script|module):? )?"
    rf"|(?:add|make) (?:a |an )?(?:new |empty )+(?:(?:\w+ )?(?:file|script|module) )?"
    rf"|(?:create|generate|write|add|make) {_NEW_FILE}(?:\w+ )?(?:file|script|module) (?:called|named|at) "
    rf"|(?:save|write) (?:it|them|this|the (?:results?|output|report|summary|answer)) (?:to|as|into) "
    rf"){EARLIER_ITEMS}$"
    rf"|{ZH_IMPERATIVE}(?:创建|創建|新建|生成|建立)(?:一个|一個|两个)?(?:新的?|空的?)?(?:文件|名为|名為|叫)?\s*"
    rf"(?:{ITEM}\s*[、和与及]\s*)*$"
)
_CREATE_AFTER = pattern(
    rf"{MORE_ITEMS}\s*(?:という(?:名前の)?)?(?:ファイル|スクリプト)?を\s*(?:新しく|新規に?)?"
    rf"(?:(?:作成|生成){JA_PLEASE}|作って(?![いあはもるた]|くれ[るなた]|しま))"
)
# The name is only part of a phrase ("setup.py's tests"), or the file's folder is given apart from it.
_NOT_THE_FILE = pattern(
    r"['’]s\b|-\w"
    rf"|(?:,?(?: and)? {ITEM})*(?: file)? (?:in|inside|under|into|within|next to|beside|for each|for every)\b"
    r"(?! the (?:project )?root| this )"
    r"|\s*(?:文件)?(?:的(?!文件|脚本)|中|里|所)"
)
# What may follow the name of a file to create. A noun or a verb makes it a topic: "a package.json validator".
_ENDS_THE_NAME = pattern(
    r"(?: (?:file|script|module)s?| ?(?:文件|脚本|腳本))?+"
    r"(?:\s*(?:$|(?u:[^\w\s]))"
    r"| (?:and|then|with|that|which|whose|where|from|to|for|as|at|in|by|so|here|now|please|too|based"
    r"|about|on|after|before|first|like|but|plus|via|(?!(?:pars|load|handl)ing)[a-z]+ing)\b"
    rf"|\s*(?:[{KANA}]|[和与及并並来來用内內包写寫的]|输出|打印|实现))"
)
# The file is something that the program is to make when it runs.
_FEATURE_BEFORE = pattern(
    r"\b(?:flag|option|button|endpoint|feature)\b|\btest:|(?<!同)時に|たら|(?:する|押す)と|ボタン"
    r"|(?<!同)[时時][，,]|功能|按钮|按鈕|选项"
)
_FEATURE_AFTER = pattern(
    r" (?:on|at|for) (?:each|every|start-?up)\b|[^、]*?(?:ように(?:し|変|修)|する(?:機能|処理|関数))"
)
_PLACE = pattern(r"\b(?:in|inside|under)\b|[\w`]\s*(?:の中|の下)?に|在")
_FOLDER = pattern(
    r"\b(?:cd|folder|directory|package|put it)\b|\w/(?!\w)|フォルダ|ディレクトリ|配下|目录|文件夹"
)
_FILE = re.compile(
    r"""`([^`\s]{1,200})`|["“「]([^"“”「」\n]{1,200})["”」]|'([^'\s]{1,200})'"""
    rf"|(?<![A-Za-z0-9_./~:@\\$<{{*-])((?:(?![{KANA}{HAN}])[\w./-]){{1,200}})"
)
_FILE_NAME = re.compile(
    r"(?:\./)?(?:\.?\w[\w.-]*/)*"
    r"(?:\w[\w .-]*\.(?P<suffix>[A-Za-z][A-Za-z0-9]{0,7})|\.[a-z][\w.-]+|Makefile|Dockerfile|LICENSE)"
)
_SUFFIX = pattern(
    "py|pyi|ipynb|js|jsx|mjs|cjs|ts|tsx|vue|svelte|html|css|scss|json|jsonl|yaml|yml|toml|ini|cfg|conf|xml|"
    "csv|tsv|txt|md|mdx|rst|tex|log|sql|sh|bash|ps1|bat|c|h|cc|cpp|hpp|cs|go|rs|java|kt|swift|rb|php|pl|lua|"
    "r|ex|hs|zig|dart|scala|proto|tf|svg|png|pdf|lock|mod"
)
_PRODUCT = pattern(r"(?:node|next|nuxt|vue|react|express|three|d3|chart|angular|nest|p5|ember)\.js")

_REMOVAL = pattern(
    r"\b(?:delete|remove|rename|move|temporar(?:y|ily))\b|削除|消し|消す|リネーム|一時的|删|刪|重命名|临时"
)


def files_to_create(text: str) -> list[str]:
    """Paths, relative to the project, of the files that the request plainly says to create."""
    candidates = [match for match in _FILE.finditer(FENCED.sub("\n", text)) if _is_file_name(_name(match))]
    files = []
    for match in at_both_ends(candidates):
        name, context = _name(match), context_of(match)
        if not is_ordered(context, _CREATE_BEFORE, _CREATE_AFTER):
            continue
        if _NOT_THE_FILE.match(context.after) or not _ENDS_THE_NAME.match(context.after):
            continue
        if _FEATURE_BEFORE.search(context.before) or _FEATURE_AFTER.match(context.after):
            continue
        is_elsewhere = "/" not in name and (_PLACE.search(context.before) or _FOLDER.search(context.nearby))
        if not is_elsewhere and not _REMOVAL.search(context.nearby):
            files.append(name.removeprefix("./"))
    return list(dict.fromkeys(files))


def _name(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].rstrip(".")


def _is_file_name(name: str) -> bool:
    parts = _FILE_NAME.fullmatch(name)
    if not parts or _PRODUCT.fullmatch(name):
        return False
    return parts["suffix"] is None or _SUFFIX.fullmatch(parts["suffix"]) is not None
