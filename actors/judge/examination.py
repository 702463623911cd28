"""The finish checks, cheapest first. The first that fails is the finding."""

from typing import Any

from actors.common.calls import is_document
from actors.common.clip import clip_middle, some
from actors.common.examples import CONTRACT_EXAMPLE, as_reply
from actors.common.ledger import unique
from actors.common.request import has_run
from actors.common.secrets import conceal, conceal_each
from actors.judge import tampering, verdict
from broker.dialogue import Dialogue, Request
from p4proto.actions import RunCommand
from p4proto.base import Message
from p4proto.evidence import BlockedReason, Check, CheckRun, VerifiedBy
from p4proto.messages.executor import Changes, Inspect, RunChecks
from p4proto.messages.judge import Examine, Finding, Hearing

VERDICT_TRIES = 2
FAILURE_OUTPUT = 2500  # characters, for all failing checks together


def examine(case: Examine) -> Dialogue[Message]:
    """Files are examined under their real names, which may hold a secret."""
    found, secrets = (yield from _examine(case)), case.site.secrets
    return _with(found, detail=conceal(found.detail, secrets), notices=conceal_each(found.notices, secrets))


def _examine(case: Examine) -> Dialogue[Finding]:
    task = case.task
    if case.steers:  # one may have taken back what the request said, so only --expect still binds
        task = task.model_copy(update={"creates": [], "runs": []})
    required = list(dict.fromkeys(task.expect + task.creates))
    inspect = Inspect(
        site=case.site,
        required=required,
        versions_of=tampering.MIXED_FILES,
        diff_bytes=verdict.diff_room(case),
    )
    changes: Changes = (yield [Request(case.executor, inspect)])[0]
    checks = unique(case.checks + (case.inherited if changes.files else []))
    found = Finding(checks=checks, notices=changes.notices)
    if refusal := _missing_work(case, task.runs, changes, checks):
        return _refused(found, *refusal)

    runs = yield from _run(case, checks)
    found = _with(found, runs=runs)
    if any(run.exit_code for run in runs):
        return _refused(found, "check_failed", _failures(runs), _advice_after(runs))

    users = [check for check in checks if check.source == "user"]
    touched = [] if task.allow_test_changes else tampering.touched(changes, [each.command for each in users])
    if users and touched:
        reruns = yield from _run(case, users, originals=touched)
        if any(run.exit_code for run in reruns):
            detail = f"The checks fail with the original {some(touched)}:\n{_failures(reruns)}"
            return _refused(found, "tests_changed", detail, "Put those files back, and fix the code instead.")

    found = _with(found, verified_by=_strongest(checks, task.runtime.judge_enabled))
    if not task.runtime.judge_enabled:
        return found
    return (yield from _hear(case, changes, found))


def _missing_work(
    case: Examine, commands: list[str], changes: Changes, checks: list[Check]
) -> tuple[BlockedReason, str, str] | None:
    if changes.missing:
        return (
            "missing_artifact",
            f"{some(changes.missing)} should exist and does not.",
            "Create it with write_file.",
        )
    ran = [*case.commands_run, *(check.command for check in checks)]
    for command in commands:
        if not has_run(command, ran):
            advice = f"Send {as_reply(RunCommand(command=command))}"
            return "command_not_run", f"The task says to run `{command}`, and it has not run.", advice
    code = [path for path in changes.files if not is_document(path)]
    if code and not checks and case.task.policies.mutation.enabled:
        return "no_contract", f"{some(code)} changed, and nothing checks that.", f"Send {CONTRACT_EXAMPLE}"
    return None


def _run(case: Examine, checks: list[Check], originals: list[str] | None = None) -> Dialogue[list[CheckRun]]:
    if not checks:
        return []
    (checked,) = yield [
        Request(case.executor, RunChecks(site=case.site, checks=checks, originals=originals or []))
    ]
    return list(checked.runs)


def _hear(case: Examine, changes: Changes, found: Finding) -> Dialogue[Finding]:
    is_decisive = any(check.failed_at_start for check in found.checks)
    needs_acceptance = bool(changes.files) and not is_decisive
    question = verdict.question(case, changes, found, needs_acceptance)
    hearings: list[Hearing] = []
    for number in range(case.first_number, case.first_number + VERDICT_TRIES):
        request = verdict.request(
            case, question, needs_acceptance, number, hearings[-1] if hearings else None
        )
        (generated,) = yield [Request("lock", request, request.id)]
        result, rationale = verdict.read(generated.reply, needs_acceptance)
        *prompt, (_, asked) = request.messages
        hearings.append(
            Hearing(
                number=number, prompt_length=len(prompt), question=asked, reply=generated.reply, result=result
            )
        )
        found = _with(found, hearings=hearings)
        if result == "ok":
            return found
        if result == "ng":
            detail = f"The judge did not accept it: {rationale or 'it gave no reason.'}"
            return _refused(found, "judge_ng", detail, "Mend that, or correct your answer. Then send finish.")
    failure = f"The judge gave no verdict ({hearings[-1].result})"
    if is_decisive and not case.rejected_before:
        notice = f"{failure}. The result stands on a check that failed at the start and passes now."
        return _with(found, notices=[*found.notices, notice])
    return _refused(found, "judge_unavailable", f"{failure}, and no check settles it.", "")


def _strongest(checks: list[Check], judged: bool) -> VerifiedBy:
    if any(check.source == "user" for check in checks):
        return "user_check"
    return "model_check" if checks else "judge" if judged else "none"


def _failures(runs: list[CheckRun]) -> str:
    failed = [run for run in runs if run.exit_code]
    room = FAILURE_OUTPUT // len(failed)
    reports = (
        f"`{run.command}` fails (exit {run.exit_code}):\n{clip_middle(run.output.strip(), room)}"
        for run in failed
    )
    return "\n".join(report.rstrip(":\n") for report in reports)


def _advice_after(runs: list[CheckRun]) -> str:
    advice = "Fix the cause with replace_text or write_file, then send finish."
    if any(run.exit_code and run.source == "model" for run in runs):
        return f"{advice} If your own check is wrong, send a new task_contract."
    return advice


def _refused(found: Finding, reason: BlockedReason, detail: str, advice: str) -> Finding:
    return _with(found, refusal=reason, detail=detail, advice=advice)


def _with(found: Finding, **changes: Any) -> Finding:
    return found.model_copy(update=changes)
