"""How figures and statuses are put into words."""

from actors.cli.text import Span
from p4proto.codec import Record

_LOOKS = {
    "queued": ("dim", "○"),
    "running": ("cyan", "●"),
    "success": ("green", "✓"),
    "failed": ("red", "✗"),
    "blocked": ("yellow", "!"),
}


def duration(seconds: float) -> str:
    whole = int(max(seconds, 0))
    if whole < 60:
        return f"{whole}s"
    if whole < 3600:
        return f"{whole // 60}m {whole % 60:02}s"
    return f"{whole // 3600}h {whole // 60 % 60:02}m" if whole < 86400 else f"{whole // 86400}d"


def mark(passed: bool, indent: int = 0) -> Span:
    style, sign = _LOOKS["success" if passed else "failed"]
    return style, f"{' ' * indent}{sign} "


def badge(turn: Record) -> Span:
    """Such as `! blocked (check_failed)`. The sign tells statuses apart where there is no colour."""
    style, sign = _LOOKS[turn["status"]]
    return style, f"{sign} {turn['status']}" + (f" ({turn['reason']})" if turn["reason"] else "")
