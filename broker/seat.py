"""What the supervisor hands to each child."""

import os
from dataclasses import dataclass
from typing import Literal

from p4proto.codec import Record, pack
from p4proto.paths import Root

Wish = Literal["spawn", "stay", "idle"]
"""What the broker can ask of the supervisor: to start an actor, never to stop when idle, or to stop now."""


@dataclass(frozen=True)
class Seat:
    name: str
    root: Root
    settings: Record
    lifeline: int  # a pipe that turns readable when the supervisor has gone
    wishes: int  # a pipe to the supervisor
    pulse: memoryview  # one byte shared with the supervisor, which clears it each second

    def beat(self) -> None:
        self.pulse[0] = 1

    def wish(self, wish: Wish, **details: object) -> None:
        """For the broker alone: with one writer, wishes of any length stay whole."""
        os.write(self.wishes, pack({"wish": wish, **details}))
