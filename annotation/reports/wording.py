"""Words and joiners that several parts of a report share."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from metaphorum.wording import current_language
from metaphorum.wording import gettext as _

_OF_SPANS = re.compile(r"(?P<question>[^:]+):(?P<figure>penalty|count|any)(?::(?P<category>.+))?")
_SHORT_ANSWER, _FEW_ANSWERS = 4, 7


def listed(names: Iterable[str]) -> str:
    return _(", ").join(names)


def sentences(parts: Iterable[str]) -> str:
    """Join sentences, each once, leaving out empty ones."""
    gap = "" if current_language().startswith("zh") else " "
    return gap.join(dict.fromkeys(part for part in parts if part))


def in_words(criterion: str) -> str:
    """A criterion's name for a reader. Only those that spans give, as `errors:penalty`, change."""
    if not (found := _OF_SPANS.fullmatch(criterion)):
        return criterion
    figures = {
        "penalty": _("%(question)s penalty"),
        "count": _("%(question)s count"),
        "any": _("%(question)s presence"),
    }
    name = figures[found["figure"]] % {"question": found["question"]}
    if found["category"]:
        return _("%(criterion)s in %(category)s") % {
            "criterion": name,
            "category": found["category"],
        }
    return name


def tallied(answers: Sequence[str]) -> str:
    """Long answers that repeat are counted. Ratings are easier to read one by one."""
    if all(len(answer) <= _SHORT_ANSWER for answer in answers) and len(answers) <= _FEW_ANSWERS:
        return listed(answers)
    counted = Counter(answers).most_common()
    return listed(f"{answer} ×{times}" if times > 1 else answer for answer, times in counted)


def directed(name: str, entry: Mapping[str, Any]) -> str:
    """A criterion's name as a heading."""
    name = in_words(name)
    if entry["lower_is_better"]:
        return _("%(criterion)s (lower is better)") % {"criterion": name}
    return name


def level_name(level: str) -> str:
    names = {
        "nominal": _("nominal"),
        "ordinal": _("ordinal"),
        "interval": _("interval"),
        "ratio": _("ratio"),
    }
    return names[level]


def variation_names() -> dict[str, str]:
    return {
        "item_sd": _("Items"),
        "output_sd": _("Outputs for one item"),
        "leniency_sd": _("Annotators’ leniency"),
        "taste_sd": _("Annotators’ taste for a system"),
        "noise_sd": _("Noise in one rating"),
    }


def method_name(method: str) -> str:
    return {"majority": _("majority vote"), "dawid-skene": "Dawid-Skene", "mace": "MACE"}[method]
