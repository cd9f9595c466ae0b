"""Free text, such as a comment or a rewrite."""

from typing import Literal

from django.utils.translation import gettext as _
from pydantic import Field

from annotation.protocol.questions.base import QUESTION_TYPES, Question
from metaphorum.errors import InputError


class Text(Question):
    template = "workbench/questions/text.html"

    type: Literal["text"] = "text"
    max_length: int = Field(5000, ge=1, le=30_000)

    def parse(self, answer: str) -> str:
        # Browsers send a line break as two characters, and PostgreSQL cannot store NUL.
        answer = answer.replace("\r\n", "\n").replace("\0", "")
        if len(answer) > self.max_length:
            raise InputError(_("Write at most %(limit)d characters.") % {"limit": self.max_length})
        return answer


QUESTION_TYPES.register("text", Text)
