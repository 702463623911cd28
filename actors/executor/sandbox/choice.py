"""Choosing the strongest confinement that this machine offers."""

import sys

from actors.executor.sandbox import bubblewrap, linux
from p4proto.errors import UsageError
from p4proto.messages.executor import Vetted

_IN_PLACE = "This turn works in the project itself; `p4 undo` takes its changes out."


def choose_confinement(search_path: str, sandbox: bool, in_place: bool) -> Vetted:
    if not sandbox:
        notice = f"The sandbox is off, so commands can do all that you can. {_IN_PLACE}"
        return Vetted(confinement="none", in_place=True, notice=notice)
    problem = bubblewrap.why_unusable(search_path)
    if problem is None:
        return Vetted(confinement="bubblewrap", in_place=in_place, notice=_IN_PLACE if in_place else "")
    if linux.has_landlock():
        notice = (
            f"Commands run in place under Landlock, because {problem}. {_IN_PLACE} "
            "With a working bubblewrap, it would get a private copy."
        )
        return Vetted(confinement="landlock", in_place=True, notice=notice)
    if sys.platform != "linux":
        problem = "bubblewrap needs Linux"
    raise UsageError(
        f"Commands cannot be confined here: {problem}, and there is no Landlock. "
        "On Linux, install bubblewrap and allow it user namespaces. To let commands run unconfined, "
        "pass --no-sandbox, or set `sandbox = false` under [runtime] in config.toml."
    )
