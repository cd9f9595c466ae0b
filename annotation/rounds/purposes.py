"""The four things that a new round may set out to learn, and how each suits a dataset."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from annotation.protocol.presets import load_preset
from annotation.rounds.display_advice import fitting_format
from metaphorum.corpora.models import Dataset, Item, Output, System
from metaphorum.text import language_of

_TEXTS_READ = 50
# Beyond this, all pairs of systems would cost far more than a leaderboard needs.
_MOST_SYSTEMS_IN_ALL_PAIRS = 4
_CHINESE = "-zh"


@dataclass(frozen=True)
class Purpose:
    # It also ends the round's name.
    key: str
    preset: str
    title: StrOrPromise
    summary: StrOrPromise


RATE = Purpose(
    "ratings",
    "quality-1-5",
    _("Rate outputs"),
    _("How good is each system? Fluency and quality from 1 to 5 give a table of means."),
)
COMPARE = Purpose(
    "comparison",
    "preference",
    _("Compare outputs"),
    _("Which system is better? Votes on two outputs side by side give a leaderboard."),
)
MARK = Purpose(
    "errors",
    "errors",
    _("Mark errors"),
    _("What goes wrong, and where? Words marked as minor or major errors give a penalty."),
)
LABEL = Purpose(
    "labels",
    "labels",
    _("Label texts"),
    _("Which class is each input text in? Votes give labels, and how far people agree."),
)
PURPOSES = (RATE, COMPARE, MARK, LABEL)


def purpose_of(preset: str) -> Purpose | None:
    return next((each for each in PURPOSES if each.preset == preset.removesuffix(_CHINESE)), None)


class Material:
    """What a dataset offers to a new round."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        systems = System.objects.filter(dataset=dataset, archived_at=None)
        self._systems = list(systems.values_list("id", flat=True))

    def preset(self, purpose: Purpose) -> str:
        """Annotators are asked in the language of the texts that they judge."""
        texts = self._inputs if purpose is LABEL else self._outputs or self._inputs
        is_chinese = 2 * sum(language_of(text) == "zh-Hans" for text in texts) > len(texts)
        return purpose.preset + _CHINESE if is_chinese else purpose.preset

    def likely_preset(self) -> str:
        return self.preset(LABEL if self.obstacle(RATE) else RATE)

    def obstacle(self, purpose: Purpose) -> StrOrPromise:
        """Why the dataset cannot serve the purpose, if it cannot."""
        if purpose in (RATE, COMPARE) and not self._systems:
            return _("This dataset has texts, but no system's outputs.")
        if purpose is COMPARE and len(self._systems) == 1:
            return _("This takes the outputs of two systems, and the dataset has one system.")
        if purpose is COMPARE and not self._systems_meet:
            return _("No input has outputs from two systems.")
        return ""

    def comparison_settings(self, preset: str, systems: int) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        if systems > _MOST_SYSTEMS_IN_ALL_PAIRS:
            settings["lineup"] = {"design": "pairs", "pairs_per_item": systems}
        # The preset draws answers as Markdown, which would mangle these.
        if (format := fitting_format(self._outputs)) in ("code", "chat"):
            settings["display"] = load_preset(preset)["display"] | {"output": format}
        return settings

    @cached_property
    def _inputs(self) -> list[str]:
        items = Item.objects.filter(dataset=self._dataset).order_by()
        return list(items.values_list("text", flat=True)[:_TEXTS_READ])

    @cached_property
    def _outputs(self) -> list[str]:
        outputs = Output.objects.filter(system__in=self._systems[:1]).order_by()
        return list(outputs.values_list("text", flat=True)[:_TEXTS_READ])

    @cached_property
    def _systems_meet(self) -> bool:
        outputs = Output.objects.filter(system__in=self._systems)
        rivals = outputs.filter(item=OuterRef("item")).exclude(system=OuterRef("system"))
        return outputs.filter(Exists(rivals)).exists()
