"""Stretches of the text that an annotator marks, such as errors or metaphorical words."""

import json
import random
import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import zip_longest
from typing import Annotated, Any, Literal, Self

from django.utils.datastructures import MultiValueDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from pydantic import Field, field_validator, model_validator

from annotation.protocol import marking
from annotation.protocol.questions.base import (
    ERASED,
    QUESTION_TYPES,
    Instrument,
    Points,
    Question,
    Sent,
    Word,
    decoded,
    listed_for_model,
)
from annotation.protocol.stimulus import Stimulus
from annotation.stats.criteria import Criterion
from annotation.stats.inferring import StatedWeights, infer_scoring
from annotation.stats.span_criteria import SpanScoring
from metaphorum.errors import InputError
from metaphorum.tables.findings import listing, quote
from metaphorum.tables.marks import (
    LEVELS,
    OMISSION,
    Span,
    format_spans,
    in_order,
    main_category,
    parse_spans,
    read_spans,
    span_from,
)
from metaphorum.wording import gettext

MOST_SPANS = 500
LONGEST_NOTE = 2000
NOTHING = "[]"
COLOURS = 8

_Weight = Annotated[float, Field(ge=0, le=1e6)]
# The columns of the form that works without a script. `words` holds their numbers, as "3-5, 9".
_ROW = ("words", "category", "severity", "note")
_BLANK_ROWS = 6
_NUMBERS = re.compile(r"(\d{1,7})(?:\s*[-–]\s*(\d{1,7}))?")
_MOST_SIMULATED = 4


class Spans(Question):
    """Stored as `metaphorum.tables.marks` writes it."""

    title = gettext_noop("Spans marked in the text")
    template = "protocol/questions/spans.html"
    needs_source = True

    type: Literal["spans"] = "spans"
    # A subcategory is written "Accuracy/Omission".
    categories: list[Word] = Field([], max_length=300)
    severities: dict[Word, _Weight] = Field({}, max_length=9)
    # By category and severity, where a span weighs otherwise than its severity does.
    weights: dict[Word, dict[Word, _Weight]] = {}
    # Descriptions of categories and severities.
    labels: dict[str, str] = {}
    notes: bool = False
    omissions: bool = False
    overlaps: bool = True
    snap: marking.Snap = "words"
    by_category: bool = True
    # How much of a gold span and an annotator's must coincide, as Dice's coefficient.
    min_overlap: float = Field(0.3, gt=0, le=1)

    @field_validator("categories", mode="before")
    @classmethod
    def _join_levels(cls, given: Any) -> Any:
        """A table of lists is the other way to write two levels."""
        if not isinstance(given, dict) or not all(isinstance(s, list) for s in given.values()):
            return given
        return [
            name
            for main, below in given.items()
            for name in [f"{main}{LEVELS}{each}" for each in below] or [main]
        ]

    @field_validator("severities")
    @classmethod
    def _lightest_first(cls, severities: dict[str, float]) -> dict[str, float]:
        """PostgreSQL forgets the order in which they were written."""
        return dict(sorted(severities.items(), key=lambda each: each[::-1]))

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if len(set(self.categories)) < len(self.categories):
            raise ValueError(gettext("a category is listed twice"))
        if not all(map(main_category, self.categories)):
            raise ValueError(gettext("a category cannot begin with {levels}", levels=LEVELS))
        named = {*self.categories, *self.main_categories}
        if stray := self.labels.keys() - named - self.severities.keys():
            raise ValueError(
                gettext("labels: {name!r} is neither a category nor a severity", name=min(stray))
            )
        if stray := self.weights.keys() - named:
            raise ValueError(
                gettext("weights: {name!r} is not among the categories", name=min(stray))
            )
        if stray := {name for own in self.weights.values() for name in own} - {*self.severities}:
            raise ValueError(
                gettext("weights: {name!r} is not among the severities", name=min(stray))
            )
        return self

    @classmethod
    def inferred(cls, values: Iterable[str], stated: StatedWeights | None = None) -> dict[str, Any]:
        spans = [span for value in values for span in parse_spans(value) or ()]
        scoring = infer_scoring("", spans, stated)
        return {
            "categories": scoring.categories,
            "severities": scoring.severities,
            "weights": scoring.weights,
            "notes": any(span.note for span in spans),
            "omissions": any(span.is_omission for span in spans),
        }

    @cached_property
    def main_categories(self) -> list[str]:
        return list(dict.fromkeys(map(main_category, self.categories)))

    @cached_property
    def scoring(self) -> SpanScoring:
        return SpanScoring(
            self.name, self.categories, self.severities, self.weights, self.by_category
        )

    def colour(self, span: Span) -> int:
        """By main category, or else by severity, in which red is the gravest."""
        if span.main_category in self.main_categories:
            return self.main_categories.index(span.main_category) % COLOURS
        if span.severity in self.severities and not self.categories:
            return min(list(reversed(self.severities)).index(span.severity), COLOURS - 1)
        return 2

    # Asking

    def widget_for(self, value: Sent | None, shown: Stimulus) -> dict[str, Any]:
        text, entries = shown.text, _entries(value) or []
        extents = marking.word_extents(text, self.snap)
        spans, rows = [], []
        for entry in entries:
            try:
                found = self._spans_in(entry, text)
            except InputError:
                if isinstance(entry, dict):
                    rows.append({name: str(entry.get(name) or "") for name in _ROW})
            else:
                spans += found
                rows += [_row(span, extents) for span in found]
        numbers = {extent.start: number for number, extent in enumerate(extents, 1)}
        parts, numbered, at = marking.pieces(text, self.snap), [], 0
        for part in parts:
            numbered.append((numbers.get(at), part))
            at += len(part)
        # As JSON in ASCII, since HTML would change line endings and so move every later offset.
        for_script = {
            "pieces": parts,
            "categories": [[each, self.colour(Span(0, 0, each))] for each in self.categories],
            "severities": [[each, self.colour(Span(0, 0, "", each))] for each in self.severities],
            **self.model_dump(include={"labels", "notes", "omissions", "overlaps", "snap"}),
        }
        return {
            "script": json.dumps(for_script, separators=(",", ":")),
            "value": json.dumps(in_order(spans)) if spans else "",
            "is_nothing": _entries(value) == [] or NOTHING in entries,
            "numbered": numbered,
            "rows": rows + [{}] * _BLANK_ROWS,
            "longest_note": LONGEST_NOTE,
        }

    def read_form(self, form: MultiValueDict[str, str], field: str) -> Sent | None:
        if f"{field}-words" in form:
            columns = (form.getlist(f"{field}-{name}") for name in (*_ROW, "drawn"))
            entries = [
                _entry(*row) for row in zip_longest(*columns, fillvalue="") if row[0].strip()
            ]
        elif (marked := form.get(f"{field}-spans")) and _entries(marked) is None:
            return marked
        else:
            entries = _entries(marked) or []
        if form.get(field):
            return [*entries, NOTHING] if entries else NOTHING
        return entries or None

    def parse(self, sent: Sent, shown: Stimulus | None = None) -> str:
        """Imported answers are taken as they were given, also where a label is missing."""
        spans = self.read(sent, shown.text if shown else None)
        for span in spans if shown else ():
            if self.categories and not span.category:
                raise InputError(_("Give each span a category."))
            if self.severities and not span.severity:
                raise InputError(_("Give each span a severity."))
        return format_spans(spans)

    def read(self, sent: Sent | Sequence[Span], text: str | None) -> list[Span]:
        """Checks all but that each span has labels, which gold and pre-filled spans may lack."""
        if (entries := _entries(sent)) is None:
            raise _not_spans()
        if NOTHING in entries:
            raise InputError(_("“Nothing to mark” cannot go with a marked span."))
        spans: list[Span] = []
        for entry in entries:
            spans += self._spans_in(entry, text)
            if len(spans) > MOST_SPANS:
                raise InputError(_("Mark at most %(most)d spans.") % {"most": MOST_SPANS})
        spans = in_order(spans)
        placed = [span for span in spans if span.extent]
        if not self.overlaps and any(map(marking.shared, placed, placed[1:])):
            raise InputError(_("Spans may not overlap here."))
        return spans

    def _spans_in(self, entry: object, text: str | None) -> list[Span]:
        """A row of the stored value, or an object with offsets, quoted words or their numbers."""
        if not isinstance(entry, dict):
            return [self._checked(span_from(entry), text)]
        if not entry or entry.keys() - {*Span._fields, "text", "words"}:
            raise _not_spans()
        labels, quoted = [entry.get(name) for name in Span._fields[2:]], entry.get("text")
        places = [(entry.get("start"), entry.get("end"))]
        if "words" in entry:
            places = self._numbered(str(entry["words"]), text or "")
        elif isinstance(quoted, str) and quoted and places == [(None, None)]:
            extent = marking.locate(quoted, text or "")
            places, quoted = [(extent.start, extent.stop)], None
        spans = [self._checked(span_from([*place, *labels]), text) for place in places]
        if quoted and text is not None and spans[0].words_in(text) != quoted:
            raise InputError(
                _("These offsets give %(found)s, not %(meant)s. Offsets count code points.")
                % {"found": quote(spans[0].words_in(text)), "meant": quote(str(quoted))}
            )
        return spans

    def _numbered(self, written: str, text: str) -> list[tuple[Any, Any]]:
        extents = marking.word_extents(text, self.snap)
        places: list[tuple[Any, Any]] = []
        for part in re.split("[,;，、،]", written.strip().rstrip(","), maxsplit=MOST_SPANS):
            numbers = _NUMBERS.fullmatch(part.strip())
            first, last = (int(numbers[1]), int(numbers[2] or numbers[1])) if numbers else (1, 0)
            if first == last == 0 and self.omissions:
                places.append((None, None))
            elif 1 <= first <= last <= len(extents):
                places.append((extents[first - 1].start, extents[last - 1].stop))
            else:
                raise InputError(
                    _("Give the words' numbers from 1 to %(last)d, as in “3-5”.")
                    % {"last": len(extents)}
                )
        return places

    def _checked(self, span: Span | None, text: str | None) -> Span:
        if span is None:
            raise _not_spans()
        if span.is_omission and span.category == OMISSION and OMISSION not in self.categories:
            span = span._replace(category="")
        if text is not None and span.extent.stop > len(text):
            raise InputError(
                _("A span ends at %(end)d, but the text has %(length)d code points.")
                % {"end": span.end, "length": len(text)}
            )
        if text is not None and not span.extent and not self.omissions:
            raise InputError(_("Each span must hold some of the text."))
        for label, known in ((span.category, self.categories), (span.severity, self.severities)):
            if label and label not in known:
                raise self._no_gold(label, listing(known, 30) or "–")
        # PostgreSQL can store neither NUL nor half of a surrogate pair.
        note = span.note.replace("\0", "").encode(errors="replace").decode().strip()
        if note and not self.notes:
            raise InputError(_("This question takes no notes."))
        if len(note) > LONGEST_NOTE:
            raise InputError(_("Write at most %(limit)d characters.") % {"limit": LONGEST_NOTE})
        return span._replace(note=note)

    def simulate(self, share: float, shown: Stimulus) -> Sent:
        """Everybody finds a text's spans in the same order, and some find more of them."""
        extents = marking.word_extents(shown.text, self.snap)
        words = [each for each in extents if shown.text[each.start].isalnum()]
        rng = random.Random(f"{self.name}/{shown.text}".encode(errors="replace"))
        likeliest = rng.sample(words, min(len(words), _MOST_SIMULATED))
        categories, severities = self.categories or [""], list(self.severities) or [""]
        return [
            [word.start, word.stop, rng.choice(categories), rng.choice(severities)]
            for word in likeliest[: round(share * len(likeliest))]
        ]

    def for_model(self, shown: Stimulus) -> str:
        """Models miscount offsets, so they quote."""
        lines = [
            "Answer with a list that has an object for each span, and is empty if there is nothing "
            'to mark. Its "text" is the words that you mark, copied exactly from the judged text. '
            "If they stand there more than once, add their neighbours and put brackets around "
            'them, as in "on [the] mat".'
        ]
        if self.omissions:
            lines.append('For something that is missing from the text, "text" is "".')
        if not self.overlaps:
            lines.append("Spans may not overlap.")
        if self.notes:
            lines.append('It may have a short "note".')
        for key, names in (("category", self.categories), ("severity", list(self.severities))):
            if names:
                points = [(name, self.labels.get(name, "")) for name in names]
                lines.append(f'Its "{key}" is one of:\n{listed_for_model(points)}')
        return "\n".join(lines)

    def read_model(self, given: Sent, shown: Stimulus) -> str:
        entries = _entries(given)
        if entries is None or not all(
            isinstance(entry, dict) and isinstance(entry.get("text"), str) for entry in entries
        ):
            raise InputError(_("Give a list of spans, each with the words that it marks as text."))
        known = {name.casefold(): name for name in (*self.categories, *self.severities)}
        labelled = {"category": self.categories, "severity": self.severities}
        quoted = []
        for entry in entries:
            labels = {key: str(entry.get(key) or "") for key, names in labelled.items() if names}
            for key, label in labels.items():
                labels[key] = (
                    label if label in labelled[key] else known.get(label.casefold(), label)
                )
            note = entry.get("note") if self.notes else None
            quoted.append({"text": entry["text"], **labels, "note": note})
        return self.parse(quoted, shown)

    # Reading stored answers

    def criteria(self) -> list[Criterion]:
        return self.scoring.criteria()

    def observations(self, value: str) -> Iterable[tuple[str, str]]:
        return self.scoring.observations(read_spans(value))

    def describe(self, value: str) -> str:
        if not (spans := read_spans(value)):
            return _("Nothing to mark")
        counted = _("Marked: %(count)d") % {"count": len(spans)}
        labels = ", ".join(
            dict.fromkeys(filter(None, (s.main_category or s.severity for s in spans)))
        )
        return f"{counted} ({labels})" if labels else counted

    def label_of(self, span: Span) -> str:
        return ", ".join(filter(None, (span.category, span.severity)))

    def erased(self, value: str) -> str:
        return format_spans(span._replace(note=span.note and ERASED) for span in read_spans(value))

    def refitted(self, value: str, was: Stimulus, now: Stimulus) -> str:
        return format_spans(span.fitted(was.text, now.text) for span in read_spans(value))

    # Gold

    def gold(self, written: str) -> str:
        return self.gold_for(written, None)

    def gold_for(self, written: str, shown: Stimulus | None) -> str:
        """`none`, JSON, or `words = category, severity` for each span, in lines or between bars."""
        text = shown.text if shown else None
        if written.casefold() == "none":
            return NOTHING
        if _entries(written) is not None:
            return format_spans(self.read(written, text))
        parts = filter(None, map(str.strip, re.split(r"\s\|\s|\n", written)))
        return format_spans(self.read([self._gold_entry(part) for part in parts], text))

    def _gold_entry(self, written: str) -> dict[str, str]:
        words, sign, labels = written.rpartition("=")
        if not sign or not (self.categories or self.severities or self.omissions):
            return {"text": written}
        entry = {"text": words.strip()}
        known = {each.casefold(): ("category", each) for each in self.categories}
        known |= {each.casefold(): ("severity", each) for each in self.severities}
        labels = labels.strip()
        for label in [labels] if labels.casefold() in known else labels.rsplit(",", 1):
            if found := known.get(label.strip().casefold()):
                entry[found[0]] = found[1]
            elif label.strip():
                allowed = listing([*self.severities, *self.categories], 30)
                raise self._no_gold(label.strip(), allowed or "–")
        return entry

    def distance(self, gold: str, given: str) -> Fraction:
        return marking.distance(read_spans(gold), read_spans(given), self.min_overlap)

    def consensus(self, votes: Sequence[str]) -> tuple[str, float]:
        agreed = format_spans(marking.majority([read_spans(vote) for vote in votes]))
        return agreed, float(sum(self.distance(agreed, vote) for vote in votes) / len(votes))

    # The write-up and the managers' pages

    def instrument(self, imported: Iterable[str] | None = None) -> Instrument:
        parts = ["mark spans" if imported is not None else f"mark spans of {self.snap}"]
        if self.categories:
            main = ", ".join(f"“{each}”" for each in self.main_categories)
            levels = " or a subcategory" if self.main_categories != self.categories else ""
            parts.append(f"each with a category ({main}){levels}")
        if self.severities:
            weights = ", ".join(f"“{name}” {weight:g}" for name, weight in self.severities.items())
            weights += "".join(
                f"; {severity} “{category}” {weight:g}"
                for category, own in sorted(self.weights.items())
                for severity, weight in sorted(own.items())
            )
            parts.append(f"{'and' if self.categories else 'each with'} a severity ({weights})")
        summary = ", ".join(parts) + (", and omissions" if self.omissions else "")
        if imported is not None:
            return Instrument(summary, unknown="any categories that nobody chose")
        return Instrument(summary, "Text annotation", "Highlighting in the text")

    def outline(self) -> str:
        weights = ", ".join(f"{name} = {weight:g}" for name, weight in self.severities.items())
        return ". ".join(filter(None, (_(self.title), "; ".join(self.categories), weights)))

    def listed(self) -> Points:
        return [(category, self.labels.get(category, "")) for category in self.categories]

    @classmethod
    def from_listed(cls, lines: Mapping[str, str], kept: Mapping[str, Any]) -> dict[str, Any]:
        """What was set for a category or a severity goes when that does."""
        severities, main = kept.get("severities", {}), set(map(main_category, lines))
        unlisted = (main | severities.keys()) - lines.keys()
        labels = {name: each for name, each in kept.get("labels", {}).items() if name in unlisted}
        weights = {
            category: {name: weight for name, weight in own.items() if name in severities}
            for category, own in kept.get("weights", {}).items()
            if category in lines or category in main
        }
        described = {category: label for category, label in lines.items() if label}
        return {"categories": list(lines), "labels": labels | described, "weights": weights}


def _entries(sent: Any) -> list[Any] | None:
    entries = decoded(sent)
    return entries if isinstance(entries, list) else None


def _row(span: Span, extents: Sequence[range]) -> dict[str, str]:
    """The span in the form without a script, by the numbers of the words that it touches."""
    own = span.extent
    touched = [n for n, e in enumerate(extents, 1) if e.start < own.stop and own.start < e.stop]
    words = "-".join(map(str, dict.fromkeys(touched[:1] + touched[-1:]))) or "0"
    return span._asdict() | {"words": words, "drawn": json.dumps([words, span.start, span.end])}


def _entry(words: str, category: str, severity: str, note: str, drawn: str) -> dict[str, Any]:
    """While its numbers stand, a span keeps its ends, which may lie inside words."""
    labels = {"category": category, "severity": severity, "note": note}
    match _entries(drawn):
        case [numbers, start, end] if numbers == words:
            return labels | {"start": start, "end": end}
    return labels | {"words": words}


def _not_spans() -> InputError:
    return InputError(
        _("Give a list of spans, each with start and end, or an empty list for nothing to mark.")
    )


def span_questions(questions: Iterable[Question]) -> dict[str, Spans]:
    """By name. For one that is asked about each text of a line-up, what it asks about one."""
    return {each.name: each.single for each in questions if isinstance(each.single, Spans)}


QUESTION_TYPES.register("spans", Spans)
