"""Runs a turn's commands and checks where they can do no harm. docs/sandbox.md says what they see."""

from actors.executor.sandbox.choice import choose_confinement
from actors.executor.sandbox.command import Completed, run
from actors.executor.sandbox.layout import Layout
from actors.executor.sandbox.process import Stop

__all__ = ["Completed", "Layout", "Stop", "choose_confinement", "run"]
