"""Short names for calls and results, equal when a model has only repeated itself."""

import hashlib
import json
import re

from p4proto.events import ToolCall

# What differs between two runs of the same thing: durations, clock times and addresses.
_NOISE = re.compile(
    r"(?<![\w.])\d{1,6}(?:\.\d{1,9})? ?(?:m?s|seconds?)\b|\b\d\d:\d\d:\d\d\b|\b0x[0-9a-f]{6,16}\b"
)


def call_signature(call: ToolCall) -> str:
    arguments = {name: value for name, value in call.tool_args.items() if name != "timeout_seconds"}
    return _digest(json.dumps([call.tool_name, arguments], sort_keys=True))


def result_signature(output: str) -> str:
    return _digest(_NOISE.sub("", output))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
