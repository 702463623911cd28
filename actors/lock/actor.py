"""The lock actor: the only one that talks to model servers."""

import os
from functools import partial
from pathlib import Path
from threading import Thread

from actors.lock.apis import APIS
from actors.lock.choice import CHOOSE_SECONDS, choose
from actors.lock.connection import Call, new_client
from actors.lock.dispatcher import Dispatcher
from actors.lock.job import Job
from actors.lock.lease import Lease, lease_path
from actors.lock.trouble import explain_unreachable
from broker.link import Link, Respond, failure_of
from p4proto.base import Message
from p4proto.errors import P4Error, ServerError
from p4proto.messages.lock import Choose, Generate, Line, Place, ShowLine
from p4proto.messages.runtime import Done, Failure, Release
from p4proto.paths import Root


class Lock:
    def __init__(self, link: Link, root: Root) -> None:
        self._link = link
        self._new_call = partial(Call, new_client())
        self._apis = {name: api() for name, api in APIS.items()}
        self._dispatchers: dict[Path, Dispatcher] = {}
        link.serve(Choose, self._choose)
        link.serve(Generate, self._generate)
        link.serve(Release, self._release)
        link.serve(ShowLine, self._show_line)

    def _choose(self, order: Choose, respond: Respond) -> None:
        api, call = self._apis[order.server.api], self._new_call(order.server.url, order.api_key)

        def answer(message: Message) -> None:
            if not call.is_cut:
                call.cut()
                respond(message)

        def work() -> None:
            result: Message
            try:
                os.close(Lease(lease_path(order.server)).open())  # so that a bad lock_path queues nothing
                result = choose(order, api, call)
            except Exception as error:
                result = failure_of(error)
            self._link.post(lambda: answer(result))

        # Socket timeouts do not cover a slow name lookup, or several slow pages in a row.
        late = ServerError(explain_unreachable(call, api, f"no answer in {CHOOSE_SECONDS:g} s"))
        self._link.after(CHOOSE_SECONDS, lambda: answer(Failure.of(late)))
        Thread(target=work, daemon=True).start()

    def _generate(self, request: Generate, respond: Respond) -> None:
        job = Job(self._link, request, self._apis[request.server.api], respond)
        try:
            path = lease_path(request.server)
        except P4Error as error:
            return job.fail(str(error))
        if path not in self._dispatchers:
            self._dispatchers[path] = Dispatcher(self._link, path, self._new_call)
        return self._dispatchers[path].submit(job)

    def _release(self, release: Release, respond: Respond) -> None:
        for dispatcher in self._dispatchers.values():
            dispatcher.release(release.turn_id)
        respond(Done())

    def _show_line(self, _: ShowLine, respond: Respond) -> None:
        line = Line(holding=[], waiting=[])
        for dispatcher in self._dispatchers.values():
            for job in dispatcher.jobs:
                place = Place(
                    turn_id=job.request.turn_id, role=job.request.role, model=job.request.model.name
                )
                (line.holding if job.call else line.waiting).append(place)
        respond(line)
