"""Keeping API keys and --env values out of logs and prompts."""

from collections.abc import Mapping

# Hiding a value such as "1" or "test" would garble every result and protect nothing.
SHORTEST_SECRET = 6


def conceal(text: str, secrets: Mapping[str, str]) -> str:
    for name, value in sorted(secrets.items(), key=lambda secret: -len(secret[1])):
        if len(value) >= SHORTEST_SECRET:
            text = text.replace(value, _placeholder(name))
    return text


def reveal(text: str, secrets: Mapping[str, str]) -> str:
    """Undoes `conceal`, so that a file which the model read and writes back keeps its values."""
    for name, value in secrets.items():
        text = text.replace(_placeholder(name), value)
    return text


def _placeholder(name: str) -> str:
    return f"[hidden:{name}]"
