"""Every error that P4 shows to a person. The text names the cause and the fix.

P4Error
├── UsageError            nothing was queued; exit 2
│   ├── ConfigError
│   └── ServerError
├── RefusedError          apply, undo or steer would do harm or nothing; exit 1
├── DiskFullError         the work can go on once there is room
└── UnavailableError      the runtime could not be started, or was stopped; exit 1
"""


class P4Error(Exception):
    exit_code = 1


class UsageError(P4Error):
    exit_code = 2


class ConfigError(UsageError):
    pass


class ServerError(UsageError):
    pass


class RefusedError(P4Error):
    pass


class DiskFullError(P4Error):
    pass


class UnavailableError(P4Error):
    pass


def error_named(name: str, text: str) -> P4Error:
    """Rebuilds an error that crossed the wire as its class name and text."""
    kinds = (UsageError, ConfigError, ServerError, RefusedError, DiskFullError, UnavailableError)
    return next((kind for kind in kinds if kind.__name__ == name), P4Error)(text)
