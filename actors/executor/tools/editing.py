"""write_file, append_file and replace_text, behind the chunk budget and the read guard."""

from actors.common.clip import some
from actors.common.plural import count
from actors.executor.tools.bench import Bench, Knowledge, Outcome, ToolError, size
from actors.executor.tools.document import Document, Splice, count_lines, digest
from actors.executor.tools.files import replace_file
from actors.executor.tools.losses import dropped_definitions, placeholder
from actors.executor.tools.matching import Match, find_matches
from actors.executor.tools.nearest import nearest_lines
from actors.executor.tools.pages import after_showing, lines_known, page_of, render
from actors.executor.tools.places import Place, locate
from actors.executor.tools.reading import load
from actors.executor.tools.tree import missing
from p4proto.actions import AppendFile, ReplaceText, WriteFile
from p4proto.evidence import Seen
from p4proto.text import unix_lines


def write_file(bench: Bench, action: WriteFile, seen: Knowledge) -> Outcome:
    place = _target(bench, action.path)
    document = load(place)
    content = _content(bench, action, document)
    if document is None:
        return _create(bench, place, content)
    text = _as_text_of(document, content)
    splice = Splice(0, len(document.text), text)
    data = _spliced(place, document, splice)
    if data == document.data:
        return _unchanged(place, "already has exactly this content", seen=_all_of(data, text))
    _guard(bench, place, document, seen, action)
    _refuse_placeholder(document.text, text)
    report = f"Wrote {place.name}: {_length(text)} in place of all {_length(document.text)}."
    if dropped := dropped_definitions(document.text, text):
        report += f" That removed {some(dropped)}. Write back whatever should stay."
    return _save(bench, place, data, _all_of(data, text), report)


def append_file(bench: Bench, action: AppendFile, seen: Knowledge) -> Outcome:
    place = _target(bench, action.path)
    document = load(place)
    content = _content(bench, action, document)
    if document is None:
        return _create(bench, place, content)
    if not content:
        return _unchanged(place, "got nothing, since content is empty")
    before = _guard(bench, place, document, seen, action)
    text = _as_text_of(document, content)
    report = f"Appended {_length(text)} to {place.name}."
    if document.text and not document.text.endswith("\n") and not text.startswith("\n"):
        report += " It had no final newline, so this continues its last line."
    splice = Splice(len(document.text), len(document.text), text)
    data = _spliced(place, document, splice)
    return _save(bench, place, data, _after_edit(document, before, splice, data), report)


def replace_text(bench: Bench, action: ReplaceText, seen: Knowledge) -> Outcome:
    place = _target(bench, action.path)
    document = load(place)
    if document is None:
        raise missing(bench, place, otherwise="To create it, send write_file.")
    before = _guard(bench, place, document, seen, action)
    old, new = (unix_lines(bench.reveal(text, document.text)) for text in (action.old_text, action.new_text))
    if not old and document.text:
        raise ToolError("old_text is empty. Quote the text to replace, or send append_file to add some.")
    splice, forgiven = _only_match(bench, place, document, old, new)
    if splice.text == document.text[splice.start : splice.end]:
        raise ToolError(f"No change: {place.name} already reads like new_text. Send a different new_text.")
    _refuse_placeholder(old, new)
    data = _spliced(place, document, splice)
    report = f"Replaced the text at line {_line_of(document, splice)} of {place.name}."
    after = _after_edit(document, before, splice, data)
    return _save(bench, place, data, after, report)._replace(forgiven=forgiven)


def _target(bench: Bench, path: str) -> Place:
    place = locate(bench, path)
    if place.borrowed:
        raise ToolError(
            f"{place.borrowed} holds dependencies or bulky ignored files, and a change there is not kept. "
            "Change the project's own files instead."
        )
    if path.endswith("/"):
        raise ToolError(f"{path} names a folder. Send a file's path; its folders are made for you.")
    return place


def _content(bench: Bench, action: WriteFile | AppendFile, document: Document | None) -> str:
    if size(action.content) > bench.chunk_bytes:
        raise ToolError(
            f"Nothing was written: content is {size(action.content)} bytes, and the limit is "
            f"{bench.chunk_bytes}. Send {action.name} with the first part, then append_file with each "
            "next part. To change part of a file, send replace_text."
        )
    return bench.reveal(action.content, document.text if document else "")


def _as_text_of(document: Document, content: str) -> str:
    """With LF line ends, which are saved as the file's own. A file with none yet has no style to keep."""
    return unix_lines(content) if "\n" in document.text else content


def _guard(
    bench: Bench,
    place: Place,
    document: Document,
    seen: Knowledge,
    action: WriteFile | AppendFile | ReplaceText,
) -> Seen | None:
    """Returns what the model knows of the file, or refuses and shows what it has yet to read."""
    if seen is None:
        return None
    before = seen.get(place.path)
    current = before is not None and before.digest == document.digest
    overwrites = isinstance(action, WriteFile)
    if before and current and (before.whole or not overwrites):
        return before
    page = page_of(bench, document, min(lines_known(document, before) + 1, max(document.lines, 1)))
    after = after_showing(document, page, before)
    if current:
        cause = f"you have not read all of {place.name}"
    else:
        cause = f"{place.name} changed since you read it" if before else f"you had not read {place.name}"
    if after.whole or not overwrites:
        advice = f"Its text is below. If the change is still right, send {action.name} again."
    elif page.cut:
        advice = "It has a line too long to read, so send replace_text instead."
    else:
        advice = "Read all of it before write_file, or send replace_text instead."
    output = f"Not changed: {cause}. {advice}\n{render(page, document.lines) or '[It is empty.]'}"
    raise ToolError(output, guarded=True, seen={place.path: after})


def _refuse_placeholder(old: str, new: str) -> None:
    if comment := placeholder(old, new):
        raise ToolError(
            f"Nothing was written: `{comment}` would replace the code that it stands for. "
            "Send replace_text with only the lines that change, and no such comment."
        )


def _only_match(bench: Bench, place: Place, document: Document, old: str, new: str) -> Match:
    matches = find_matches(document.text, old, new)
    if len(matches) == 1:
        return matches[0]
    if matches:
        lines = dict.fromkeys(str(_line_of(document, match.splice)) for match in matches[:5])
        raise ToolError(
            f"old_text is ambiguous: it matches more than once in {place.name} (at line {', '.join(lines)}). "
            "Send replace_text again with more of the lines around it."
        )
    report = f"old_text was not found in {place.name}."
    if (near := nearest_lines(document.text, old)) is None:
        raise ToolError(f"{report} Send read_file, and copy old_text from it exactly.")
    page = page_of(bench, document, *near)
    raise ToolError(
        f"{report} Send replace_text again with old_text copied exactly. "
        f"The nearest text, from line {page.first}:\n{page.text}"
    )


def _spliced(place: Place, document: Document, splice: Splice) -> bytes:
    try:
        return document.spliced(splice)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"Nothing was written: {place.name} is saved as {document.encoding}, which cannot hold "
            f"{error.object[error.start]!r}. Send the text again without that character."
        ) from error


def _create(bench: Bench, place: Place, content: str) -> Outcome:
    data = _spliced(place, Document(b""), Splice(0, 0, content))
    return _save(bench, place, data, _all_of(data, content), f"Created {place.name} ({_length(content)}).")


def _save(bench: Bench, place: Place, data: bytes, after: Seen, report: str) -> Outcome:
    replace_file(place, data, durable=bench.folder == bench.project)
    return Outcome(report, seen={place.path: after}, written=place.path)


def _unchanged(place: Place, why: str, seen: Seen | None = None) -> Outcome:
    return Outcome(f"No change: {place.name} {why}.", seen={place.path: seen} if seen else None)


def _all_of(data: bytes, text: str) -> Seen:
    return Seen(digest=digest(data), lines=count_lines(unix_lines(text)), whole=True)


def _after_edit(document: Document, before: Seen | None, splice: Splice, data: bytes) -> Seen:
    """The model knows as much of the file as it did, though lines may have moved."""
    start, end, text = splice
    if before and before.whole:
        return _all_of(data, document.text[:start] + text + document.text[end:])
    known, above = lines_known(document, before), _line_of(document, splice) - 1
    if above < known:
        known = max(above, known + text.count("\n") - document.text.count("\n", start, end))
    return Seen(digest=digest(data), lines=known, whole=False)


def _line_of(document: Document, splice: Splice) -> int:
    return document.text.count("\n", 0, splice.start) + 1


def _length(text: str) -> str:
    return count(count_lines(unix_lines(text)), "line")
