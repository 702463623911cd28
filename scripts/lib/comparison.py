"""Runs the same tasks on P4 and its peers with one model. Start it through scripts/compare."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import confined
from confined import Run, Terms
from peers import CACHE, PEERS, Peer

from actors.cli.evaluation import scores, suite
from actors.cli.evaluation.marking import Marker
from actors.cli.evaluation.secrecy import places_to_hide
from actors.cli.evaluation.suite import Exercise
from actors.cli.screen import Screen
from actors.cli.text import Line, line
from actors.cli.words import duration
from actors.common.clip import one_line
from p4proto.codec import Record
from p4proto.config import OUTPUT_BUDGETS
from p4proto.errors import P4Error

AGENTS = ("p4", *PEERS)
P4 = str(Path(sys.executable).with_name("p4"))
CONTEXT_TOKENS = 8192
# SmolLM2's model card advises these. Left alone, Ollama would sample its two APIs differently.
SAMPLING = {"temperature": 0.2, "top_p": 0.9}
PROOF_TASK = "Use the bash tool to run this command: cat note.txt"
PROOF_WORD = "high-water"  # the note's text and a file's name, since a small model may run `ls` instead
PROOF_TRIES = 3

err = Screen(sys.stderr)


class Comparison:
    def __init__(self, args: argparse.Namespace) -> None:
        self.terms = Terms(
            args.model, args.max_steps, args.max_minutes, CONTEXT_TOKENS, OUTPUT_BUDGETS["coding"], SAMPLING
        )
        self.url, self.tasks, self.folder = args.url, args.tasks, args.results.resolve()
        everything = suite.load(self.tasks)
        self.exercises = suite.select(everything, (), args.easiest)
        self.hide = [*places_to_hide(everything), str(self.folder)]  # the logs there hold others' solutions
        self.file, self.root = self.folder / "results.jsonl", self.folder / "p4-root"
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def latest(self, agent: str) -> dict[str, Record]:
        """The agent's last row for each task, among those reached on the same terms."""
        rows = map(json.loads, self.file.read_bytes().splitlines() if self.file.exists() else ())
        return {r["key"]: r for r in rows if r["agent"] == agent and r["terms"] == self.terms._asdict()}

    def results(self, agent: str) -> list[Record]:
        return list(filter(None, map(self.latest(agent).get, map(_key, self.exercises))))

    def run_p4(self, fresh: bool) -> None:
        """`p4 eval` keeps its own results, and goes on from them."""
        sampling = "".join(f"{name} = {value}\n" for name, value in SAMPLING.items())
        roles = "".join(f"[roles.{role}]\n{sampling}" for role in OUTPUT_BUDGETS)
        (self.root / "config.toml").write_text(f"[runtime]\ncontext_tokens = {CONTEXT_TOKENS}\n{roles}")
        p4 = [P4, "--root", str(self.root)]
        command = [*p4, "eval", self.terms.model, "--json", f"--easiest={len(self.exercises)}"]
        command += [f"--max-steps={self.terms.max_steps}", f"--max-minutes={self.terms.max_minutes}"]
        command += ["--fresh"] * fresh + [f"--tasks={self.tasks}"] * (self.tasks != suite.PACKAGED)
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, env=os.environ | {"OLLAMA_HOST": self.url}
        )
        try:
            answer = process.communicate()[0]
        finally:
            process.wait()  # Ctrl-C reaches it too, and it needs a moment to cancel its turn
            subprocess.run([*p4, "down"], capture_output=True)
        known = {result["turn_id"] for result in self.results("p4")}
        keys = {exercise.name: _key(exercise) for exercise in self.exercises}
        for result in json.loads(answer)["models"][0]["tasks"] if answer else ():
            if result["turn_id"] not in known:
                self._append("p4", keys[result["task"]], result)
        if process.returncode:
            raise P4Error("`p4 eval` did not reach its end.")

    def prove(self, peer: Peer) -> None:
        """A peer that cannot complete a tool call on this model would lose for a reason of our making."""
        if not (proof := self.latest(peer.name).get("proof")):
            err.show(line("… ", f"{peer.name}: a first tool call"))
            proof = self._append(peer.name, "proof", self._find_proof(peer))
        shown = f"{peer.name} completed a tool call, on try {proof['try']}: {one_line(proof['result'], 80)}"
        err.show(line(("green", "✓ "), shown))

    def run_peer(self, peer: Peer, fresh: bool) -> None:
        marker, known = Marker(self.root, self.hide, 60), self.latest(peer.name)
        for exercise in (each for each in self.exercises if fresh or _key(each) not in known):
            task = f"{exercise.spec.request}\n\nWhen you are done, this must pass: {exercise.spec.check}"
            with TemporaryDirectory(prefix="p4-eval-") as folder:
                exercise.lay_out(project := Path(folder, "project").resolve())
                run = self._run(peer, task, project, self.terms, exercise.name)
                result = {"task": exercise.name} | marker.mark(exercise, project).record(run.says_done)
            steps = min(len(run.exchanges), self.terms.max_steps)
            result |= {"reason": run.reason, "steps": steps, "seconds": round(run.seconds, 2)}
            self._append(peer.name, _key(exercise), result | {"tool_calls": len(run.tool_results)})
            err.show(scores.result_line(f"{peer.name}  {exercise.name}", result))

    def _find_proof(self, peer: Peer) -> Record:
        for number in range(1, PROOF_TRIES + 1):
            with TemporaryDirectory(prefix="p4-eval-") as folder:
                Path(folder, "note.txt").write_text(PROOF_WORD)
                Path(folder, PROOF_WORD).touch()
                terms = self.terms._replace(max_steps=1)  # its second request shows the result
                run = self._run(peer, PROOF_TASK, Path(folder).resolve(), terms, "proof")
            if result := next((each for each in run.tool_results if PROOF_WORD in each), None):
                return {"try": number, "result": result, "version": peer.version}
        raise P4Error(
            f"{peer.name} completed no tool call in {PROOF_TRIES} tries, so comparing would be unfair. "
            f"Check that the model's template has tools; see {self.folder / peer.name / 'proof.json'}."
        )

    def _run(self, peer: Peer, task: str, project: Path, terms: Terms, name: str) -> Run:
        run = confined.run(peer, task, project, urlsplit(self.url).netloc, terms, self.hide)
        (self.folder / peer.name).mkdir(exist_ok=True)
        (self.folder / peer.name / f"{name}.json").write_text(json.dumps(run._asdict(), indent=1))
        return run

    def _append(self, agent: str, key: str, row: Record) -> Record:
        with self.file.open("a") as file:
            file.write(json.dumps({"agent": agent, "key": key, "terms": self.terms._asdict()} | row) + "\n")
        return row


def _key(exercise: Exercise) -> str:
    return f"{exercise.name}/{exercise.digest()}"


def _table(totals: dict[str, Record]) -> Iterator[Line]:
    heads = ("agent", "solved", "claimed, check fails", "false successes", "honest failures", "steps", "time")
    counts = ("claimed_with_failing_check", "false_successes", "honest_failures", "steps")
    rows = [
        (agent, f"{t['solved']}/{t['attempted']}", *(str(t[key]) for key in counts), duration(t["seconds"]))
        for agent, t in totals.items()
    ]
    return scores.table(heads, rows)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/compare", allow_abbrev=False)
    add = parser.add_argument
    add("--agent", action="append", choices=AGENTS, help="only this one; repeatable (default: all)")
    add("--easiest", type=int, default=15, metavar="N", help="how many tasks (default: 15)")
    add("--tasks", type=Path, default=suite.PACKAGED, metavar="DIR", help="default: the packaged ones")
    add("--max-steps", type=int, default=12, metavar="N", help="for each task (default: 12)")
    add("--max-minutes", type=float, default=3, metavar="N", help="for each task (default: 3)")
    add("--results", type=Path, default=CACHE / "comparison", metavar="DIR", help="default: %(default)s")
    add("--fresh", action="store_true", help="run again what already has a result")
    add("--report", action="store_true", help="only print the results so far")
    add("--url", help=f"an Ollama of your own, whose model has tools and num_ctx {CONTEXT_TOKENS}")
    add("--model", default="smol-tools:1.7b", help="with --url: the model's name there")
    add("--json", action="store_true", help="print the totals as JSON")
    args = parser.parse_args()
    if args.easiest < 0 or args.max_steps < 1 or not args.max_minutes > 0:
        parser.error("--max-steps and --max-minutes must be above 0, and --easiest not below it")
    if not args.report and not (args.url or "").startswith("http://"):
        parser.error("write --url as http://HOST:PORT")
    return args


def main() -> None:
    args = _parse()
    comparison = Comparison(args)
    agents = () if args.report else args.agent or AGENTS
    peers = [PEERS[agent] for agent in agents if agent in PEERS]
    for peer in peers:
        peer.install()
        comparison.prove(peer)
    if "p4" in agents and comparison.exercises:
        comparison.run_p4(args.fresh)
    for peer in peers:
        comparison.run_peer(peer, args.fresh)
    totals = {agent: scores.totals(results) for agent in AGENTS if (results := comparison.results(agent))}
    if args.json:
        print(json.dumps(totals))
    elif totals:
        Screen(sys.stdout).show(*_table(totals))
    err.show(line(("dim", f"Each result is in {comparison.file}"), overflow="leave"))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        err.show(line("Stopped. The same command, without --fresh, goes on from here."))
        sys.exit(130)
    except (P4Error, subprocess.CalledProcessError) as error:
        err.show(line(("red bold", "compare: "), str(error)))
        sys.exit(1)
