"""Keeping people out of a bundle: their comments, e-mail addresses, links and marketplace IDs."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from annotation.stats.study import Study

LEFT_OUT = "[left out]"

_ADDRESS = r"(?<![\w.+%-])[\w.+%-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}"
_LINK = r"(?<=/)[0-9a-f]{32}(?![\w-])"
_WORD = r"[\w-]{6,}"
_HOME = r"(?<!\w)/(?:home|Users)/[\w.-]+"
_FOUND = re.compile(
    f"(?P<address>{_ADDRESS})|(?P<link>{_LINK})|(?P<folder>{_HOME})|{_WORD}", re.ASCII
)
_PART_OF_WORD = re.compile("[0-9A-Za-z]{6,}")
_MTURK_HIT_OR_ASSIGNMENT = re.compile(r"[0-9][0-9A-Z]{29}")


class Exact(str):
    """A text that annotators were shown. Redacting it would make a repeat show another."""


def without_comments(study: Study) -> Study:
    """No pattern finds a name or an opinion of someone, so the whole of each comment goes."""
    rows = study.judgments
    typed = [criterion.name for criterion in study.criteria if not criterion.is_measured]
    is_comment = rows["criterion"].isin(typed) & rows["value"].ne("")
    amendments = (
        # A reinstatement's detail names the annotator, and goes on to quote their exclusion.
        replace(each, detail=each.detail.partition(", who")[0], reason=LEFT_OUT)
        for each in study.amendments
    )
    return replace(
        study,
        judgments=rows.assign(value=rows["value"].mask(is_comment, LEFT_OUT)),
        spans=study.spans.assign(
            note=study.spans["note"].mask(study.spans["note"] != "", LEFT_OUT)
        ),
        exclusions=tuple(replace(each, reason=LEFT_OUT) for each in study.exclusions),
        amendments=tuple(amendments),
    )


class Redactor:
    """Different texts get different stand-ins, so keys stay distinct and figures stay the same."""

    def __init__(self, pseudonyms: Mapping[str, str]) -> None:
        # An ID of letters alone, or a short number, may be an ordinary word of the study's texts.
        self._pseudonyms = {
            known.casefold(): pseudonym
            for known, pseudonym in pseudonyms.items()
            if re.search(r"\d", known) and (not known.isdecimal() or len(known) >= 8)
        }
        self._stand_ins: dict[str, str] = {}
        self.text = cache(lambda text: _FOUND.sub(self._stand_in, text))

    @property
    def count(self) -> int:
        return len(self._stand_ins)

    def __call__(self, value: Any) -> Any:
        """Any JSON value, with its keys."""
        if isinstance(value, Exact):
            return str(value)
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, Mapping):
            return {self(key): self(each) for key, each in value.items()}
        return list(map(self, value)) if isinstance(value, list | tuple) else value

    def _stand_in(self, found: re.Match[str]) -> str:
        text = found[0]
        if pseudonym := self._pseudonyms.get(text.casefold()):
            return self._stand_ins.setdefault(text, f"[{pseudonym}]")
        if found.lastgroup or _MTURK_HIT_OR_ASSIGNMENT.fullmatch(text):
            name = f"[{found.lastgroup or 'ID'} {self.count + 1}]"
            return self._stand_ins.setdefault(text, name)
        # An ID may be part of a key, as in HIT-1.
        return text if text.isalnum() else _PART_OF_WORD.sub(self._stand_in, text)
