"""What the observer asks a model."""

from p4proto.base import Chat, Language
from p4proto.messages.lock import Generate
from p4proto.messages.observer import Happened

BUDGET = 200
LANGUAGE_NAMES: dict[Language, str] = {"en": "English", "ja": "Japanese (日本語)", "zh": "Chinese (中文)"}
SUBJECTS = {
    "parse_issue": "this reply, which could not be used",
    "tool_result": "this call and its result",
    "blocked_finish": "this refusal of the agent's finish",
    "plain_reply": "this reply",
}


def request(happened: Happened, prompt: list[Chat], number: int) -> Generate:
    """The question follows the planner's latest prompt, so the server's cache serves both."""
    task = happened.task
    language = LANGUAGE_NAMES["ja" if task.runtime.observer_language == "ja" else task.language]
    question = (
        f"Now act as an observer, and send no action. Comment on {SUBJECTS[happened.what]}, at step "
        f"{happened.step}:\n{happened.excerpt}\n\n"
        f"In two or three plain sentences in {language}, say what happened, why the agent may have done "
        "that, and whether its context looks noisy or contradictory."
    )
    return Generate(
        turn_id=task.turn_id,
        role="observer",
        number=number,
        server=task.server,
        api_key=happened.api_key,
        model=task.observer_model,
        messages=[*prompt, ("user", question)],
        max_tokens=BUDGET + (task.thinking_tokens if task.observer_model.think else 0),
        timeout_seconds=task.runtime.chat_timeout_seconds,
    )
