"""What a section is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from p4proto.codec import Record


class Sizes(NamedTuple):
    repeats: int = 5
    steps: int = 300
    real_steps: int = 12  # of each task on a real server
    files: int = 50_000
    finished_turns: int = 10_000
    turns: int = 1000
    slots: int = 16
    idle_seconds: int = 30


QUICK = Sizes(
    repeats=1, steps=40, real_steps=1, files=500, finished_turns=100, turns=30, slots=2, idle_seconds=2
)


@dataclass(frozen=True)
class Figure:
    measure: str
    unit: str
    samples: dict[str, list[float]]  # the first entry is the one that is judged
    goal: float | None = None  # the most that it may be
    against: str | None = None  # if set, the goal is a ratio to this entry

    @property
    def medians(self) -> dict[str, float]:
        return {name: median(values) for name, values in self.samples.items()}

    @property
    def ratios(self) -> dict[str, float]:
        (_, own), *others = self.medians.items()
        return {name: own / value for name, value in others if value}

    @property
    def met(self) -> bool | None:
        own = self.ratios[self.against] if self.against else next(iter(self.medians.values()))
        return None if self.goal is None else own <= self.goal

    def record(self) -> Record:
        return vars(self) | {"medians": self.medians, "ratios": self.ratios, "met": self.met}

    def lines(self) -> Iterator[str]:
        if self.goal is None:
            yield f"  {self.measure}"
        else:
            goal = f"{self.goal:g} of {self.against}" if self.against else f"{self.goal:g} {self.unit}"
            yield f"  {self.measure}: {'met' if self.met else 'MISSED'} (goal: at most {goal})"
        for name, value in self.medians.items():
            ratio = f"ratio {self.ratios[name]:.2f}" if name in self.ratios else ""
            yield f"    {name:28}{value:>10,.{0 if value >= 100 else 2}f} {self.unit:8}{ratio}".rstrip()
