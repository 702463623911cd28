"""Results added up, and put into lines."""

from collections.abc import Iterator, Sequence

from actors.cli.text import Line, line, pad, width
from actors.cli.words import duration, mark
from actors.common.plural import count
from p4proto.codec import Record


def totals(results: Sequence[Record]) -> Record:
    verdicts = [result["verdict"] for result in results]
    return {
        "attempted": len(results),
        "solved": verdicts.count("solved"),
        "false_successes": verdicts.count("false_success"),
        "honest_failures": verdicts.count("honest_failure"),
        "claimed_with_failing_check": sum(r["claimed_success"] and not r["check_passes"] for r in results),
        "steps": sum(result["steps"] for result in results),
        "seconds": round(sum(result["seconds"] for result in results), 2),
    }


def score(model: str, results: Sequence[Record]) -> Record:
    tokens = {kind: sum(each["tokens"].get(kind, 0) for each in results) for kind in ("prompt", "output")}
    return {"model": model, **totals(results), "tokens": tokens, "tasks": list(results)}


def result_line(label: str, result: Record) -> Line:
    verdict = result["verdict"].replace("_", " ") + (f" ({result['reason']})" if result["reason"] else "")
    figures = f" · {count(result['steps'], 'step')} · {duration(result['seconds'])}"
    style = "red bold" if result["verdict"] == "false_success" else ""
    spans = f"{label}  ", (style, verdict), ("dim", figures)
    return line(mark(result["verdict"] == "solved"), *spans, overflow="clip")


def score_table(scores: Sequence[Record]) -> Iterator[Line]:
    heads = ("model", "solved", "false successes", "honest failures", "steps", "tokens in / out", "time")
    rows = [
        (
            each["model"],
            f"{each['solved']}/{each['attempted']}",
            *(str(each[key]) for key in ("false_successes", "honest_failures", "steps")),
            "{prompt:,} / {output:,}".format_map(each["tokens"]),
            duration(each["seconds"]),
        )
        for each in scores
    ]
    return table(heads, rows)


def table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[Line]:
    """A name on the left of each row, and figures to the right."""
    first, *others = (max(map(width, column)) for column in zip(heads, *rows, strict=True))
    for name, *figures in (heads, *rows):
        cells = (pad(name, first), *map(str.rjust, figures, others))
        yield line(("bold" if [name, *figures] == list(heads) else "", "  ".join(cells)), overflow="leave")
