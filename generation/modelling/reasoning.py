"""The `<think>` block that a reasoning model, hosted or local, writes before its answer."""

import re

TAGS = OPENING, CLOSING = "<think>", "</think>"
# Some chat templates end with the opening tag, so that the reply has only the closing one.
_BLOCK = re.compile(r"(?:\s*<think>.*?</think>|(?:(?!<think>).)*?\n</think>\n)\s*", re.DOTALL)


def without_reasoning(reply: str) -> str:
    """Reasoning that never ends is kept, as there is no answer to put in its place."""
    block = _BLOCK.match(reply)
    return reply[block.end() :] if block else reply


def is_still_reasoning(prompt: str, reply: str) -> bool:
    opened = prompt.rstrip().endswith(OPENING) or reply.lstrip().startswith(OPENING)
    return opened and not _BLOCK.match(reply)
