"""Words and joiners that several parts of a report share."""

from collections.abc import Iterable, Mapping
from typing import Any

from metaphorum.wording import current_language
from metaphorum.wording import gettext as _


def listed(names: Iterable[str]) -> str:
    return _(", ").join(names)


def sentences(parts: Iterable[str]) -> str:
    """Join sentences, each once, leaving out empty ones."""
    gap = "" if current_language().startswith("zh") else " "
    return gap.join(dict.fromkeys(part for part in parts if part))


def directed(name: str, entry: Mapping[str, Any]) -> str:
    """A criterion's name as a heading."""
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
