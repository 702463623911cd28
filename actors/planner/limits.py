"""The bounds of a turn that are not settings."""

from p4proto.task import Task

MAX_REQUEST_BYTES = 1 << 20
MAX_CHECKS = 50
MAX_FRAME_DEPTH = 4
MAX_CHILD_STEPS = 15
MAX_STALE_STEPS = 15
MAX_BUDGET_DOUBLINGS = 3


def output_bytes(task: Task) -> int:
    """The most that one result may put in the prompt: under a fifth of the window."""
    return min(12_000, task.model.context_tokens * 3 // 5)
