"""Every call that only Linux has. Elsewhere this module imports, and reports that nothing is on offer.

The keeper loads it for each command, so it imports little.
"""

import ctypes
import errno
import os
import stat
import struct
import sys

_libc = ctypes.CDLL(None, use_errno=True)

# From linux/prctl.h, linux/landlock.h, linux/seccomp.h and linux/audit.h.
_SET_SECCOMP, _SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS = 22, 36, 38
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, READ, _READ_DIR, _MAKE_DEVICE, _TRUNCATE = 1 << 1, 1 << 2, 1 << 3, 1 << 6 | 1 << 11, 1 << 14
_ALL_BUT_EXECUTING_AND_LISTING = (1 << 15) - 1 & ~(1 | _READ_DIR)
READ_AND_WRITE = _ALL_BUT_EXECUTING_AND_LISTING & ~_MAKE_DEVICE
_SCOPE_ABSTRACT_SOCKETS, _SCOPE_SIGNALS = 1, 2
_VERSION_WITH_MOVES, _VERSION_WITH_TRUNCATE, _VERSION_WITH_SCOPES = 2, 3, 6
_SOCKET_CALLS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198), "riscv64": (0xC00000F3, 198)}
_IO_URING_SETUP = 425


def has_landlock() -> bool:
    """The first version does not count: it refuses every move between folders, which breaks most builds."""
    return _landlock_version() >= _VERSION_WITH_MOVES and os.uname().machine in _SOCKET_CALLS


def confine(grants: list[tuple[str, int]], allow_network: bool) -> None:
    """Leaves this process and its descendants only these rights over files, and no way to a socket."""
    version = _landlock_version()
    handled = _ALL_BUT_EXECUTING_AND_LISTING & ~(_TRUNCATE if version < _VERSION_WITH_TRUNCATE else 0)
    ruleset = _ruleset(handled, _SCOPE_SIGNALS if version >= _VERSION_WITH_SCOPES else 0)
    for path, rights in grants:
        _grant(ruleset, path, rights & handled)
    _restrict(ruleset)
    _refuse_sockets(allow_network)


def can_shut_out_abstract_sockets() -> bool:
    return _landlock_version() >= _VERSION_WITH_SCOPES


def shut_out_abstract_sockets() -> None:
    """These sockets, such as X11's, have no file to cover, and come with the host's network."""
    _restrict(_ruleset(0, _SCOPE_ABSTRACT_SOCKETS))


def bound_sockets() -> set[str]:
    """The path of each Unix socket on this machine's network."""
    try:
        with open("/proc/net/unix", "rb") as table:
            return {os.fsdecode(b"/" + row.partition(b" /")[2][:-1]) for row in table if b" /" in row}
    except FileNotFoundError:
        return set()


def adopt_orphans() -> None:
    """Makes each descendant whose parent dies a child of this process, even one in another session."""
    if sys.platform == "linux":
        _prctl(_SET_CHILD_SUBREAPER, 1)


def children() -> list[int]:
    try:
        with open("/proc/thread-self/children", "rb") as listing:
            return [int(pid) for pid in listing.read().split()]
    except FileNotFoundError:
        return []


def _landlock_version() -> int:
    try:
        return _syscall(_CREATE_RULESET, None, 0, 1) if sys.platform == "linux" else 0
    except OSError:
        return 0


def _ruleset(handled: int, scopes: int) -> int:
    attributes = struct.pack("QQQ", handled, 0, scopes)
    return _syscall(_CREATE_RULESET, attributes, len(attributes), 0)


def _grant(ruleset: int, path: str, rights: int) -> None:
    try:
        handle = os.open(path, getattr(os, "O_PATH", 0) | os.O_NOFOLLOW)
    except OSError:
        return  # what cannot be reached needs no rights
    if not stat.S_ISDIR(os.fstat(handle).st_mode):
        rights &= READ | _WRITE_FILE | _TRUNCATE
    _syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, handle), 0)
    os.close(handle)


def _restrict(ruleset: int) -> None:
    _prctl(_SET_NO_NEW_PRIVS, 1)
    _syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _refuse_sockets(allow_network: bool) -> None:
    """Most kernels' Landlock lets Unix sockets and UDP through, so a seccomp filter refuses to make them."""
    architecture, socket_call = _SOCKET_CALLS[os.uname().machine]
    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    allow, fail = 0x7FFF0000, 0x00050000
    # Each row: operation, rows to skip if true, rows to skip if false, operand.
    program = [
        (load, 0, 0, 4),  # the architecture, since others number their calls differently
        (if_equal, 0, 3, architecture),
        (load, 0, 0, 0),  # the call
        (if_at_least, 1, 0, 1 << 30),  # x32's numbering
        (if_equal, 0, 1, _IO_URING_SETUP),  # it can make sockets too
        (answer, 0, 0, fail | errno.ENOSYS),
        (if_equal, 1, 0, socket_call),
        (answer, 0, 0, allow),
        (load, 0, 0, 16),  # the address family
        (if_equal, 0, 1, 1),  # AF_UNIX
        (answer, 0, 0, fail | errno.EAFNOSUPPORT),
        (answer, 0, 0, allow if allow_network else fail | errno.ENETUNREACH),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *row) for row in program))
    _prctl(_SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(code)))


def _prctl(option: int, value: int, pointer: bytes | None = None) -> None:
    _call("prctl", option, value, pointer, 0, 0)


def _syscall(*arguments: int | bytes | None) -> int:
    return _call("syscall", *arguments)


def _call(name: str, *arguments: int | bytes | None) -> int:
    widened = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    result: int = getattr(_libc, name)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
