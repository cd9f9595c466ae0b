"""Free text, such as a comment or a rewrite."""

from collections.abc import Iterable
from typing import Literal

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext
from pydantic import Field

from annotation.protocol.questions.base import (
    ERASED,
    QUESTION_TYPES,
    Instrument,
    Question,
    Sent,
    as_text,
)
from annotation.protocol.stimulus import Stimulus
from annotation.stats.criteria import Criterion
from metaphorum.errors import InputError


class Text(Question):
    title = gettext_noop("Text")
    template = "protocol/questions/text.html"

    type: Literal["text"] = "text"
    max_length: int = Field(5000, ge=1, le=30_000)

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        # Browsers send a line break as two characters, and PostgreSQL cannot store NUL.
        answer = as_text(sent).replace("\r\n", "\n").replace("\0", "")
        if len(answer) > self.max_length:
            fault = ngettext(
                "Write at most %(limit)d character.",
                "Write at most %(limit)d characters.",
                self.max_length,
            )
            raise InputError(fault % {"limit": self.max_length})
        return answer

    def simulate(self, share: float, shown: Stimulus) -> Sent:
        return "simulated"[: self.max_length]

    def for_model(self, shown: Stimulus) -> str:
        return f"Answer with a string of at most {self.max_length} characters."

    def criteria(self) -> list[Criterion]:
        return [Criterion(self.name, "text", "nominal")]

    def erased(self, value: str) -> str:
        return ERASED

    def instrument(self, imported: Iterable[str] | None = None) -> Instrument:
        return Instrument("free text", "Qualitative feedback or post-editing")

    def outline(self) -> str:
        return _("Free text")


QUESTION_TYPES.register("text", Text)
