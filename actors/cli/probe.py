"""A live request for one action, made as a turn would make it."""

from pydantic import ValidationError

from actors.cli.models import ANSWER_SECONDS, Survey
from actors.common.clip import one_line
from actors.common.examples import as_reply
from actors.common.loose_json import json_objects
from actors.common.thinking import split_thinking
from broker.client import Client, new_id
from p4proto.actions import ACTIONS, Finish, reply_schema
from p4proto.errors import ServerError
from p4proto.evidence import Reply
from p4proto.messages.lock import Generate
from p4proto.task import ModelChoice

MAX_TOKENS = 1024  # room for a model whose thinking cannot be turned off
_ACTION = as_reply(Finish(final_answer="ready"))


def probe(client: Client, found: Survey, model: ModelChoice, timeout_seconds: float) -> str:
    """Says how the model did, or raises a ServerError."""
    request = Generate(
        turn_id=new_id(),
        role="probe",
        number=1,
        server=found.server,
        api_key=found.api_key,
        model=model,
        messages=[("user", f"Reply with this JSON object and nothing else:\n{_ACTION}")],
        reply_schema=reply_schema(ACTIONS.values()),
        max_tokens=min(MAX_TOKENS, model.context_tokens // 2),
        timeout_seconds=timeout_seconds,
    )
    try:
        reply = Reply.model_validate(client.ask("lock", "Generate", **request.model_dump())["reply"])
    except KeyboardInterrupt:
        client.ask("lock", "Release", ANSWER_SECONDS, turn_id=request.turn_id)
        raise
    stream = reply.stream
    if stream.ending == "error":
        raise ServerError(stream.error)
    if not (reply.tool_calls or _holds_action(reply.content)):
        said = one_line(reply.content or reply.thinking, 80)
        raise ServerError(
            f"{model.name} did not answer with an action, but with {repr(said) if said else 'nothing'}. "
            "Name a model that follows instructions under [models] in config.toml, or update the server."
        )
    seconds = stream.prompt_seconds + stream.generation_seconds
    return f"{model.name} answered with a valid action in {seconds:.1f}s"


def _holds_action(content: str) -> bool:
    for envelope in json_objects(split_thinking(content)[1]):
        try:
            ACTIONS[envelope["tool_name"]].model_validate(envelope["tool_args"])
        except (KeyError, TypeError, ValidationError):
            continue
        return True
    return False
