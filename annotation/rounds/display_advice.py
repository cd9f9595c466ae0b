"""The display that fits a round's texts."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Any

from annotation.protocol.settings import Protocol
from annotation.rounds.drafting import edit_draft
from annotation.rounds.launching.sampling import PlannedItem, enough_for_a_page, plan_items
from annotation.rounds.launching.size import sampled_items
from annotation.rounds.models import Round
from metaphorum.conversations import turns_of
from metaphorum.projects.models import User
from metaphorum.ui.displays import Format

_ITEMS_READ = 200
_CHARACTERS_READ = 4000
# One answer in twenty with a table or a fence is reason enough: the others lose nothing.
_MARKED_UP = 0.05
_MOST = 0.5
_MARKDOWN = re.compile(
    r"""^[ ]{0,3} (?: ``` | \#{1,6}[ ]\S | \|?[ ]?:?-{3,}:?[ ]?\| )
    | (?<![\w*]) \*\* [^\s*] [^*\n]{0,200} (?<!\s) \*\* | \]\( https?:
    | \\\( [^\n]{1,200} \\\) | \\\[ \s | \$\$ [^$]* \\ | \$ [^$\n]{0,100} \\[a-z]+ [^$\n]{0,100} \$
    """,
    re.MULTILINE | re.VERBOSE,
)
_CODE_LINE = re.compile(
    r"""[{};]$ | ^(?:def|class|if|elif|for|while|with)\b.*:$ | ^(?:else|try):$ | ^[\w.]+\(.*\)$
    | ^(?:return|import|from[ ]\S+[ ]import|\#include|SELECT|FROM|WHERE)\b | ^[\w.\[\]]+[ ][-+]?=[ ]
    """,
    re.VERBOSE,
)


def fitting_format(texts: Collection[str]) -> Format:
    texts = [text for text in texts if text.strip()]
    if sum(bool(turns_of(text)) for text in texts) > _MARKED_UP * len(texts):
        return "chat"
    openings = [text[:_CHARACTERS_READ] for text in texts]
    if sum(map(_is_code, openings)) > _MOST * len(texts):
        return "code"
    marked_up = sum(bool(_MARKDOWN.search(text)) for text in openings)
    return "markdown" if marked_up > _MARKED_UP * len(texts) else "text"


def better_formats(protocol: Protocol, items: Iterable[PlannedItem]) -> dict[str, Any]:
    """The keys of `[display]` that would draw texts which are now shown as they are written."""
    inputs, fields = [], defaultdict(list)
    outputs: list[str] = []
    for item in islice(items, _ITEMS_READ):
        inputs.append(item.input)
        outputs += filter(None, item.units)
        for name, value in item.context:
            fields[name].append(value)
    display = protocol.display
    drawn = protocol.judged_format if protocol.is_labelling else display.input
    texts = {"input": (drawn, inputs), "output": (display.output, outputs)}
    found: dict[str, Any] = _better(protocol, texts)
    if named := _better(protocol, {n: (display.of_field(n), own) for n, own in fields.items()}):
        found["fields"] = display.fields | named
    return found


def use_fitting_display(*, round: Round, user: User | None = None) -> None:
    """Gives a draft the formats that suit its first items."""
    protocol, item_ids = round.protocol, sampled_items(round)[:_ITEMS_READ]
    items = plan_items(round.dataset, protocol, item_ids, protocol.rated_systems)
    if better := better_formats(protocol, enough_for_a_page(protocol, items)):
        edit_draft(
            round=round, changes={"display": protocol.display.model_dump() | better}, user=user
        )


def _better(protocol: Protocol, texts: Mapping[str, tuple[Format, list[str]]]) -> dict[str, Format]:
    fitting = {name: fitting_format(own) for name, (now, own) in texts.items() if now == "text"}
    # Code is never detokenised, so a round that asks for that is not one on code.
    unwanted = ("text", "code") if protocol.detokenise else ("text",)
    return {name: format for name, format in fitting.items() if format not in unwanted}


def _is_code(text: str) -> bool:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    code = sum(bool(_CODE_LINE.search(line)) for line in lines)
    return "```" not in text and code >= 2 and code >= _MOST * len(lines)
