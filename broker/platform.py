"""The Linux-only calls of the actor system."""

import ctypes
import signal
import sys

_PR_SET_PDEATHSIG = 1
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8
_LARGE_BLOCK_BYTES = 512 * 1024


def die_with_parent() -> None:
    """Ends even a stuck child when the supervisor dies. Elsewhere, the lifeline alone does that."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def return_freed_memory() -> None:
    """Left to itself, glibc keeps large freed blocks, in a pool for each thread, and a runtime only grows."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
        mallopt(_M_ARENA_MAX, 1)
