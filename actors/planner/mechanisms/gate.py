"""What the contract gate knows about an action before it runs."""

from enum import Enum, auto

from actors.common.calls import is_document
from actors.planner.mechanisms.shell import Analysis
from p4proto.actions import Action, Edit


class Change(Enum):
    UNPROVEN = auto()  # if it changes something after all, the finish will ask for a contract
    DOCUMENTS = auto()
    FILES = auto()


def change_made_by(action: Action, analysis: Analysis | None) -> Change:
    if isinstance(action, Edit):
        return Change.DOCUMENTS if is_document(action.path) else Change.FILES
    if analysis and analysis.writes:
        return Change.DOCUMENTS if analysis.only_docs else Change.FILES
    return Change.UNPROVEN
