"""Keeping API keys and --env values out of logs and prompts."""

from collections.abc import Iterable, Mapping

# Hiding a value such as "1" or "test" would garble every result and protect nothing.
SHORTEST_SECRET = 6


def conceal(text: str, secrets: Mapping[str, str]) -> str:
    for placeholder, value in sorted(placeholders(secrets).items(), key=lambda secret: -len(secret[1])):
        text = text.replace(value, placeholder)
    return text


def conceal_each(texts: Iterable[str], secrets: Mapping[str, str]) -> list[str]:
    return [conceal(text, secrets) for text in texts] if secrets else list(texts)


def reveal(text: str, secrets: Mapping[str, str]) -> str:
    """Undoes `conceal`. Text from a model must not be given every secret, since it can name any."""
    for placeholder, value in placeholders(secrets).items():
        text = text.replace(placeholder, value)
    return text


def placeholders(secrets: Mapping[str, str]) -> dict[str, str]:
    """Each value that is concealed, by what stands for it."""
    parts = {**secrets, **by_line(secrets)}
    return {f"[hidden:{name}]": value for name, value in parts.items() if len(value) >= SHORTEST_SECRET}


def by_line(secrets: Mapping[str, str]) -> dict[str, str]:
    """Pages, diffs and grep split text at line ends, so each line of a secret is one too."""
    parts = {}
    for name, value in secrets.items():
        lines = value.splitlines()
        for number, line in enumerate(lines, 1):
            parts[name if value == line else f"{name}:{number}"] = line
    return parts
