"""The real broker, planners, judge and scheduler in one process, on a network that mistreats them.

Messages are lost, repeated and reordered. An actor can die between any two messages, at any send, and at
any byte of any write. All chance comes from one seed. By hand, for many seeds:

    python -m tests.support.simulation 10000
"""

import random
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from actors.judge.actor import Judge
from actors.lock.scheduler import Request, Scheduler
from actors.planner.actor import Planner
from broker import journal
from broker.core import Broker
from broker.index import Index
from broker.link import BROKER, Link
from p4proto.codec import Envelope
from p4proto.evidence import Effect
from p4proto.messages.executor import Close, Inspect, Open, Ran, RunChecks, RunTool
from p4proto.messages.lock import Generate
from p4proto.messages.runtime import Done, Enqueue, Failure, Mail, PeerUp, Post, Release
from p4proto.paths import Root
from p4proto.task import Ticket
from tests.support.table import FINISH, Table, make_task, run, say

PLANNERS = ["planner-1", "planner-2"]
ACTORS = [BROKER, *PLANNERS, "executor-1", "executor-2", "judge", "lock"]


class Death(BaseException):
    pass


class Simulation:
    def __init__(self, seed, folder):
        self.random, self.root = random.Random(seed), Root(folder)
        self.root.create()
        self.now, self.pids, self.deaths = 0.0, 0, 0
        self.loss, self.mortality = (
            self.random.choice([0, 0.05, 0.2]),
            self.random.choice([0.002, 0.01, 0.02]),
        )
        self.links, self.wire, self.broker = {}, [], None
        self.tables, self.effects, self.closed = {}, {}, {}  # what the executors keep on disk
        self.answered = {}
        self.links["client"] = Link("client", 0, self.wire.append, lambda: self.now)

    def run(self):
        for number in range(4):
            self._submit(f"turn{number}", session=self.random.choice("abc"), is_honest=number > 0)
        with self._fragile_disk():
            for _ in range(50_000):
                self._tick()
                if (
                    len(self.answered) == len(self.tables)
                    and BROKER in self.links
                    and not len(self.broker.queue)
                ):
                    return self._audit()
        raise AssertionError("the turns do not end")

    def _submit(self, turn_id, session, is_honest):
        steps = [run("echo one"), say("Hmm."), run(f"set a {int(is_honest)}"), run("echo two"), FINISH]
        self.tables[turn_id] = Table(steps)
        task = make_task(turn_id=turn_id, session=session, project=f"/{turn_id}", checks=["has a 1"])

        def accepted(answer):
            self.answered[turn_id] = answer
            verb = self.random.choice(["steer", "cancel", None, None, None])
            if verb:
                post = Post(turn_id=turn_id, mail=Mail(id="m", verb=verb, text="Mind"))
                client.after(self.random.random(), lambda: client.ask(BROKER, post))

        client = self.links["client"]
        client.ask(BROKER, Enqueue(ticket=Ticket(task=task)), accepted)

    def _tick(self):
        self.now += 0.002 if self.wire else 0.2
        for name in ACTORS:
            if name not in self.links and self.random.random() < 0.5:
                self._as(name, self._start, name)
        for name, link in list(self.links.items()):
            self._as(name, link.run_due)
        if self.wire:
            envelope = self.wire.pop(self.random.randrange(min(len(self.wire), 6)))
            if self.random.random() < self.loss:
                self.wire.append(envelope)
            if self.random.random() >= self.loss and BROKER in self.links and envelope.to in self.links:
                self._as(envelope.to, self.links[envelope.to].receive, envelope)
        self._as(self.random.choice(ACTORS), self._perhaps_die)

    def _as(self, name, work, *arguments):
        try:
            work(*arguments)
        except Death:
            self.deaths += 1
            self.links.pop(name, None)

    def _perhaps_die(self):
        if self.random.random() < self.mortality:
            raise Death

    def _send(self, envelope):
        self._perhaps_die()
        self.wire.append(envelope)

    @contextmanager
    def _fragile_disk(self):
        real_append = journal.append

        def append(file, events, sync=False):
            self._perhaps_die()
            span = real_append(file, events)
            if self.random.random() < self.mortality:
                with file.open("r+b") as log:
                    log.truncate(self.random.randint(*span))
                raise Death
            return span

        with mock.patch.object(journal, "append", append):
            yield

    def _start(self, name):
        self.pids += 1
        link = Link(name, self.pids, self._send, lambda: self.now)
        if name == BROKER:
            if self.random.random() < 0.2:
                self.root.index.unlink(missing_ok=True)
            self.broker = Broker(link, self.root, PLANNERS, lambda: self.now)
        elif name in PLANNERS:
            Planner(link, self.root, lambda: self.now)
        elif name == "judge":
            Judge(link, self.root)
        elif name == "lock":
            self._serve_models(link)
        else:
            for kind in (Open, RunTool, RunChecks, Inspect, Close):
                link.serve(kind, lambda message, respond: respond(self._execute(message)))
        self.links[name] = link
        news = PeerUp(name=name, pid=self.pids).encode()
        self.wire += [Envelope(other, BROKER, "", False, news) for other in self.links if other != name]

    def _execute(self, message):
        turn_id = message.site.turn_id
        table = self.tables[turn_id]
        if isinstance(message, Close):
            return self.closed.get(turn_id) or self.closed.setdefault(turn_id, table.answer(message))
        if turn_id in self.closed:
            return Failure(error="RefusedError", text="Closed.")
        if not isinstance(message, RunTool):
            return table.answer(message)
        key = turn_id, message.step
        if key not in self.effects:
            self.effects[key] = Ran(effect=Effect(ok=False, output="Interrupted.", interrupted=True))
            ran = table.answer(message)
            self._perhaps_die()
            self.effects[key] = ran
        return self.effects[key]

    def _serve_models(self, link):
        scheduler, jobs = Scheduler(), {}

        def advance():
            while grant := scheduler.propose(self.now, scheduler.free_slots(), {}):
                scheduler.start(grant, self.now)
                assert len(scheduler.running) == 1
                link.after(0.01, lambda grant=grant: finish(grant))

        def finish(grant):
            scheduler.finish(grant.slot, self.now, cost=0.01)
            request, respond = jobs.pop(grant.request.id)
            respond(self.tables[request.turn_id].answer(request))
            advance()

        def generate(request, respond):
            jobs[request.id] = request, respond
            scheduler.add(Request(request.id, request.turn_id, request.model.name, self.now))
            advance()

        def release(request, respond):
            scheduler.release(request.turn_id)
            respond(Done())

        link.serve(Generate, generate)
        link.serve(Release, release)
        link.every(0.1, advance)

    def _audit(self):
        index, outcomes = self.broker.store.index, Counter()
        assert list(index.all_turns()) == list(Index._built(self.root, ":memory:").all_turns())
        assert not list(self.root.queue.iterdir())
        for turn_id, table in self.tables.items():
            row = index.get(turn_id)
            events = list(index.events(row))
            assert [each["type"] for each in events].count("finish") == 1 and events[-1]["type"] == "finish"
            assert len(table.commands) == len(set(table.commands)), "a command ran twice"
            assert len({(r.role, r.number, str(r.messages)) for r in table.requests}) == len(
                {(r.role, r.number) for r in table.requests}
            ), "a request changed when it was sent again"
            if row.turn["status"] == "success":
                assert table.files["a"] == "1" and table.landed
            outcomes[row.turn["reason"] or "success"] += 1
        for log in self.root.sessions.glob("*/events.jsonl"):
            events = [event for event, _ in journal.read(log)]
            assert [event["seq"] for event in events] == list(
                range(1, len(log.read_bytes().splitlines()) + 1)
            )
            stages = [(e["turn_id"], e["status"] == "running") for e in events if e["type"] == "operation"]
            running = None
            for turn_id, starts in stages:
                assert not (starts and running), "two turns of one session ran at once"
                running = turn_id if starts else None if turn_id == running else running
        return outcomes + Counter(deaths=self.deaths)


def simulate(seed):
    memory = Path("/dev/shm")  # the index syncs often, which is slow on a disk
    with tempfile.TemporaryDirectory(dir=memory if memory.is_dir() else None) as folder:
        try:
            return Simulation(seed, Path(folder)).run()
        except AssertionError as error:
            raise AssertionError(f"seed {seed}: {error}") from error


if __name__ == "__main__":
    print(dict(sum(map(simulate, range(int(sys.argv[1]))), Counter())))
