"""`[lineup]`: which texts stand side by side, and in which order each annotator sees them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from django.utils.translation import gettext as _
from pydantic import Field, model_validator

from annotation.protocol.questions.base import Design, Question, Settings, Word
from annotation.protocol.stimulus import LETTERS
from metaphorum.wording import choice, gettext, setting

if TYPE_CHECKING:
    from annotation.protocol.settings import Protocol

LARGEST = len(LETTERS)
# Twice as many blocks of four as there are items, which is usual in best-worst scaling.
_APPEARANCES_OF_AN_ITEM = 8
_APPEARANCES_OF_AN_OUTPUT = 2


class Lineup(Settings):
    design: Design = "pairs"
    size: int | None = Field(None, ge=2, le=LARGEST)
    # The system that every other meets. Without it, the first of the round's systems.
    baseline: Word | None = None
    pairs_per_item: int | None = Field(None, ge=1, lt=2**31)
    # The most answers to collect on the items that the round is launched with.
    budget: int | None = Field(None, ge=1, lt=2**31)
    # In how many blocks each text stands.
    appearances: int | None = Field(None, ge=1, le=100)
    # Stop asking about a pair of systems while their order is beyond doubt.
    adaptive: bool = False

    @model_validator(mode="before")
    @classmethod
    def _design_from_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "design" in given:
            return given
        if given.get("baseline"):
            return given | {"design": "baseline"}
        return given if given.get("size") in (None, 2) else given | {"design": "blocks"}

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.is_paired and self.size not in (None, 2):
            raise ValueError(
                gettext(
                    "the design {design} shows two texts; for more use {blocks}",
                    design=choice("lineup.design", self.design),
                    blocks=choice("lineup.design", "blocks"),
                )
            )
        if self.baseline and self.design != "baseline":
            raise ValueError(
                gettext(
                    "{setting} goes with {design}",
                    setting=setting("lineup.baseline"),
                    design=setting("lineup.design", "baseline"),
                )
            )
        if self.appearances and self.design != "blocks":
            raise ValueError(
                gettext(
                    "{setting} goes with {design}",
                    setting=setting("lineup.appearances"),
                    design=setting("lineup.design", "blocks"),
                )
            )
        for key in ("budget", "pairs_per_item", "adaptive"):
            if getattr(self, key) and not self.is_paired:
                raise ValueError(
                    gettext(
                        "{setting} goes with the designs {pairs} and {baseline}",
                        setting=setting(f"lineup.{key}"),
                        pairs=choice("lineup.design", "pairs"),
                        baseline=choice("lineup.design", "baseline"),
                    )
                )
        return self

    @property
    def is_paired(self) -> bool:
        return self.design in ("pairs", "baseline")

    def baseline_among(self, systems: Sequence[str]) -> str | None:
        return (self.baseline or systems[0]) if self.design == "baseline" else None

    def most_shown(self, protocol: "Protocol") -> int:
        """A line-up has fewer texts where outputs are missing or identical."""
        if self.design == "all":
            return len(protocol.rated_systems) * protocol.outputs_per_item
        if self.is_paired:
            return 2
        return min(self.size or 4, len(protocol.rated_systems) or LARGEST)

    def appearances_in(self, protocol: "Protocol") -> int:
        usual = _APPEARANCES_OF_AN_ITEM if protocol.is_labelling else _APPEARANCES_OF_AN_OUTPUT
        return self.appearances or usual

    def check(self, protocol: "Protocol") -> None:
        """Raises ValueError where the round's other settings do not fit."""
        if protocol.adaptive:
            raise ValueError(
                gettext(
                    "{labelling} is for labels; a line-up takes {stopping}",
                    labelling=setting("[adaptive]"),
                    stopping=setting("lineup.adaptive", True),
                )
            )
        if self.adaptive and any(question.each for question in protocol.questions):
            raise ValueError(
                gettext(
                    "an adaptive line-up would leave texts without their {each}",
                    each=setting("each", True),
                )
            )
        if not any(question.compares or question.each for question in protocol.questions):
            raise ValueError(
                gettext(
                    "a line-up needs a question of the type preference, ranking or best-worst, or "
                    "one with {each}",
                    each=setting("each", True),
                )
            )
        if protocol.is_labelling:
            self._check_plain_items(protocol.questions)
        else:
            self._check_outputs(protocol)

    def _check_outputs(self, protocol: "Protocol") -> None:
        systems, shown = protocol.rated_systems, self.most_shown(protocol)
        if len(systems) < 2:
            raise ValueError(gettext("a line-up compares the outputs of at least two systems"))
        if self.baseline and self.baseline not in systems:
            raise ValueError(
                gettext(
                    "the baseline {name!r} is not among {systems}",
                    name=self.baseline,
                    systems=", ".join(systems),
                )
            )
        if not protocol.rate_copies:
            raise ValueError(
                gettext(
                    "a line-up needs {setting}: a copy that is left out would spare its system a "
                    "loss",
                    setting=setting("rate_copies", True),
                )
            )
        if self.design == "all" and shown > (most := self.size or LARGEST):
            raise ValueError(
                gettext(
                    "the design {design} would show {shown} texts at once, and the most is "
                    "{most}; use {blocks} or {pairs}",
                    design=choice("lineup.design", "all"),
                    shown=shown,
                    most=most,
                    blocks=choice("lineup.design", "blocks"),
                    pairs=choice("lineup.design", "pairs"),
                )
            )
        shows_all = shown == len(systems) * protocol.outputs_per_item
        for question in protocol.questions:
            if shown > question.most_texts:
                raise ValueError(
                    gettext(
                        "{name} compares two texts, and the line-up has {shown}; use {design}, or "
                        "a ranking",
                        name=question.name,
                        shown=shown,
                        design=setting("lineup.design", "pairs"),
                    )
                )
            if question.each and not shows_all:
                raise ValueError(
                    gettext(
                        "{name}: {each} needs {design}, or one person would rate the same text "
                        "several times",
                        name=question.name,
                        each=setting("each", True),
                        design=setting("lineup.design", "all"),
                    )
                )

    def _check_plain_items(self, questions: Sequence[Question]) -> None:
        fits = all(q.scores_items or not (q.compares or q.each) for q in questions)
        if self.design != "blocks" or not fits:
            raise ValueError(
                gettext(
                    "the round has no systems to compare; items themselves are compared by a "
                    "best-worst question with {design}",
                    design=setting("lineup.design", "blocks"),
                )
            )

    def outline(self, protocol: "Protocol") -> str:
        """The design in a few sentences, for managers."""
        figures = {
            "baseline": self.baseline_among(protocol.rated_systems),
            "size": self.most_shown(protocol),
            "times": self.appearances_in(protocol),
            "pairs": self.pairs_per_item,
            "budget": f"{self.budget or 0:,}",
        }
        is_sample = self.budget or self.pairs_per_item
        said = [
            {
                "pairs": _("A balanced sample of pairs.") if is_sample else _("All pairs."),
                "baseline": _("Each system against %(baseline)s."),
                "all": _("All of an item's outputs at once."),
                "blocks": _("Balanced blocks of %(size)d, with each text in up to %(times)d."),
            }[self.design]
        ]
        if self.pairs_per_item:
            said.append(_("Pairs per item: %(pairs)d."))
        if self.budget:
            said.append(_("At most %(budget)s answers."))
        if self.adaptive:
            said.append(_("A pair is left out while its order is beyond doubt."))
        return " ".join(said) % figures
