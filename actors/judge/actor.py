"""The judge's process. It keeps nothing: a successor simply examines again."""

from actors.judge.examination import examine
from broker.dialogue import Conversation
from broker.link import Link, Respond
from p4proto.base import Message
from p4proto.messages.judge import Examine
from p4proto.messages.runtime import Done, Release
from p4proto.paths import Root


class Judge:
    def __init__(self, link: Link, root: Root) -> None:
        self._link = link
        self._open: dict[str, Conversation] = {}  # by turn
        link.serve(Examine, self._examine)
        link.serve(Release, self._release)

    def _examine(self, case: Examine, respond: Respond) -> None:
        def conclude(answer: Message) -> None:
            self._open.pop(case.task.turn_id, None)
            respond(answer)

        conversation = self._open[case.task.turn_id] = Conversation(self._link, examine(case), conclude)
        conversation.start()

    def _release(self, release: Release, respond: Respond) -> None:
        if conversation := self._open.get(release.turn_id):
            conversation.abandon()
        respond(Done())
