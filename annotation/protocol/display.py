"""How a round's texts are drawn: the `[display]` table of a round file."""

from typing import Annotated

from pydantic import AfterValidator, Field, field_validator

from annotation.protocol.questions.base import Settings, Word
from metaphorum.ui.displays import Format
from metaphorum.ui.highlighting import code_languages
from metaphorum.ui.writing_systems import check_language
from metaphorum.wording import gettext

Language = Annotated[str, AfterValidator(check_language)]
LANGUAGE_KEYS = ("language", "input_language", "guidelines_language")


class Display(Settings):
    # In a labelling round the input is the text that is judged.
    input: Format = "text"
    output: Format = "text"
    # Of the fields in `show_fields`. A shown reference is drawn like an output.
    fields: dict[Word, Format] = {}
    code_language: str = ""
    # In place of "Original" and "Text to judge".
    input_heading: str = Field("", max_length=200)
    output_heading: str = Field("", max_length=200)

    @field_validator("code_language")
    @classmethod
    def _check_code_language(cls, name: str) -> str:
        if name and name.lower() not in code_languages():
            raise ValueError(
                gettext(
                    "{name!r} cannot be highlighted. Leave it out, or choose one of {known}",
                    name=name,
                    known=", ".join(sorted(code_languages())),
                )
            )
        return name.lower()

    def of_field(self, name: str) -> Format:
        return self.fields.get(name, self.output if name == "reference" else "text")

    @property
    def renders(self) -> bool:
        """Whether any text is drawn otherwise than it is written."""
        return (
            self.input != "text"
            or self.output != "text"
            or bool({*self.fields.values()} - {"text"})
        )
