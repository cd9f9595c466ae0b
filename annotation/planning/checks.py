"""What is worth knowing about a draft before anyone is paid. No finding blocks the launch."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from django.utils.translation import gettext as _

from annotation.planning.documents import effective_documents, possible_documents
from annotation.planning.leaks import items_in_dataset, items_trained_on
from annotation.planning.lineups import check_lineups
from annotation.planning.survey import Survey, survey_of
from annotation.planning.typography import TELLS, Change, changes_in, telltales
from annotation.protocol.questions.base import Question
from annotation.rounds.display_advice import better_formats
from annotation.rounds.launching.documents import homes_of, is_on_documents
from annotation.rounds.launching.sampling import Source
from annotation.rounds.models import Round
from metaphorum.corpora.exports import refusals
from metaphorum.corpora.models import Dataset
from metaphorum.text import normalised
from metaphorum.wording import setting

GUESSED = "guessed_answers"
"""In a dataset's provenance: by question, the possible answers as an import inferred them."""
ENOUGH_ANNOTATORS = 10
_ENOUGH_DOCUMENTS = 10
_EXAMPLES = 5
# Copies, gaps and repeats below this share are listed as notes.
_WORRYING = 0.05
_NEARLY_ALL = 0.9
_CHANGES_SHOWN = 3
_LONG_TEXT = 1000
_SWOLLEN = 1.5


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Literal["warning", "note"]
    message: str
    systems: tuple[str, ...] = ()
    count: int | None = None
    examples: tuple[str, ...] = ()
    """The keys of the first few items concerned."""
    changes: tuple[Change, ...] = ()
    """What detokenising does, or would do, to the first few texts concerned."""
    remedy: dict[str, Any] = field(default_factory=dict)
    """The draft's settings that would remove the finding."""

    def __str__(self) -> str:
        more = ", …" if len(self.examples) < (self.count or 0) else ""
        items = f" Items: {', '.join(self.examples)}{more}" if self.examples else ""
        changes = "".join(f"\n  {c['written']!r} → {c['shown']!r}" for c in self.changes)
        return f"{self.severity.capitalize()}: {self.message}{items}{changes}"


def check_draft(survey: Survey, training: Dataset | None = None) -> list[Finding]:
    """Warnings first. `training` is a dataset that imported systems were trained on."""
    if not survey.items:
        return [Finding("no_items", "warning", _("There is nothing to judge."))]
    findings = [
        *_each_system(survey),
        *(_detokenised(survey) if survey.protocol.detokenise else _typography(survey)),
        *_repeated_items(survey),
        *_documents(survey),
        *_whole_documents(survey),
        *_display(survey),
        *_pairs(survey),
        *(Finding(*remark) for remark in check_lineups(survey)),
        *_leaks(survey, training),
        *_people(survey),
        *_guesses(survey),
    ]
    return sorted(findings, key=lambda finding: finding.severity != "warning")


def launch_warnings(round: Round) -> list[Finding]:
    """There are none for a paused round that is launched again."""
    findings = check_draft(survey_of(round)) if round.is_draft and not round.imported else []
    return [finding for finding in findings if finding.severity == "warning"]


def _on_items(
    survey: Survey,
    kind: str,
    message: str,
    keys: Collection[str],
    system: str = "",
    *,
    grave: bool = False,
) -> Iterator[Finding]:
    if keys:
        total = len(survey.items)
        yield Finding(
            kind,
            "warning" if grave or len(keys) >= _WORRYING * total else "note",
            message % {"system": system, "count": f"{len(keys):,}", "total": f"{total:,}"},
            (system,) if system else (),
            len(keys),
            tuple(sorted(keys, key=lambda key: (len(key), key))[:_EXAMPLES]),
        )


def _each_system(survey: Survey) -> Iterator[Finding]:
    protocol, refused = survey.protocol, refusals(survey.round.dataset)
    inputs = {item.key: _essence(item.input) for item in survey.items}
    for system, outputs in survey.outputs.items():

        def where(
            test: Callable[[Source], bool], of: dict[str, list[Source]] = outputs
        ) -> list[str]:
            return [key for key, sources in of.items() if any(map(test, sources))]

        missing = _("%(system)s has no output for %(count)s of %(total)s items.")
        yield from _on_items(survey, "missing", missing, inputs.keys() - outputs.keys(), system)

        if system != protocol.reference_system:
            wanted = protocol.outputs_per_item
            short = [key for key, own in outputs.items() if len({s.text for s in own}) < wanted]
            few = _("%(system)s has too few different outputs for %(count)s of %(total)s items.")
            yield from _on_items(survey, "few_outputs", few, short, system)

        empty = _(
            "%(system)s gave an empty output for %(count)s of %(total)s items. Annotators would "
            "be paid to rate these."
        )
        blank = where(lambda source: not source.text.strip())
        yield from _on_items(survey, "empty", empty, blank, system, grave=True)

        cut = _(
            "A length limit cut %(system)s's output short for %(count)s of %(total)s items. "
            "Annotators would blame the system. A higher limit would prevent it."
        )
        yield from _on_items(survey, "cut", cut, where(lambda s: s.cut), system, grave=True)

        declined = _(
            "%(system)s refused %(count)s of %(total)s items. Annotators would rate the refusals."
        )
        keys = outputs.keys() & refused.get(system, ())
        yield from _on_items(survey, "refused", declined, keys, system, grave=True)

        copied = (
            _("%(system)s copies its input for %(count)s of %(total)s items. These are rated.")
            if protocol.rate_copies
            else _(
                "%(system)s copies its input for %(count)s of %(total)s items. These are not rated."
            )
        )
        yield from _on_items(survey, "copied", copied, where(lambda source: source.is_copy), system)

        given_for = defaultdict(set)
        for key, sources in outputs.items():
            for source in sources:
                if source.text.strip():
                    given_for[_essence(source.text)].add(key)
        repeats = [keys for keys in given_for.values() if len({inputs[key] for key in keys}) > 1]
        same = _("%(system)s gives one text for different inputs, in %(count)s of %(total)s items.")
        yield from _on_items(survey, "duplicated", same, set[str]().union(*repeats), system)


def _typography(survey: Survey) -> Iterator[Finding]:
    for tell in telltales(survey):
        message = _(
            "Annotators could tell %(system)s by its %(tell)s, in %(share)s of its outputs against "
            "%(other_share)s of %(other)s's. Unless that is part of what they judge, tidy all "
            "texts alike with detokenise = true."
        ) % {
            "system": tell.system,
            "tell": TELLS[tell.kind],
            "share": f"{tell.share:.0%}",
            "other": tell.other,
            "other_share": f"{tell.other_share:.0%}",
        }
        yield Finding(
            "typography",
            "warning",
            message,
            (tell.system,),
            len(tell.changes),
            tuple(change["item"] for change in tell.changes[:_EXAMPLES]),
            tuple(tell.changes[:_CHANGES_SHOWN]),
            {"detokenise": True},
        )


def _detokenised(survey: Survey) -> Iterator[Finding]:
    changes = list(changes_in(survey))
    message = _("Detokenising changes a text in %(count)s of %(total)s items.")
    for finding in _on_items(survey, "detokenised", message, {c["item"] for c in changes}):
        # One from each source, as far as possible: systems differ more than items do.
        varied = {change["system"]: change for change in reversed(changes)}
        shown = tuple(reversed(varied.values()) if len(varied) > 1 else changes)[:_EXAMPLES]
        yield replace(finding, severity="note", changes=shown, remedy={"detokenise": False})


def _repeated_items(survey: Survey) -> Iterator[Finding]:
    alike = defaultdict(list)
    for item in survey.items:
        alike[_essence(item.input), *item.context].append(item.key)
    keys = [
        key for (text, *_context), keys in alike.items() if text and len(keys) > 1 for key in keys
    ]
    message = _(
        "%(count)s of %(total)s items have the same text as another. The statistics take them "
        "for independent items."
    )
    return _on_items(survey, "duplicated_items", message, keys)


def _documents(survey: Survey) -> Iterator[Finding]:
    if not survey.overlaps:
        return
    if fields := possible_documents(survey):
        message = _(
            "Do the items come from documents? These fields put them into groups: %(fields)s. If "
            "a system can do well or badly on a whole group, the tests must count groups. Set "
            "%(setting)s in the draft to that field, or to “none” if the items are independent."
        )
        named = ", ".join(f"{name} ({count:,})" for name, count in fields.items())
        yield Finding(
            "grouping", "warning", message % {"fields": named, "setting": setting("document")}
        )
    elif (count := effective_documents(survey)) and count < _ENOUGH_DOCUMENTS:
        message = _(
            "The tests count documents, and these tell as much as %(count)s of one length. Only a "
            "large difference between systems can be shown. Take fewer items from more documents."
        )
        yield Finding("few_documents", "warning", message % {"count": count}, count=count)


def _whole_documents(survey: Survey) -> Iterator[Finding]:
    protocol, count = survey.protocol, survey.item_count
    if protocol.sample_items and count > _SWOLLEN * protocol.sample_items:
        message = _(
            "Documents are drawn whole, so the sample has %(count)s items in place of %(asked)s. "
            "Each item is drawn and shown alone with %(setting)s."
        ) % {
            "count": f"{count:,}",
            "asked": f"{protocol.sample_items:,}",
            "setting": setting("whole_documents", False),
        }
        yield Finding("larger_sample", "warning", message, count=count)
    gold = list(survey.round.gold_items.filter(use="hidden").values_list("input", flat=True))
    if gold and is_on_documents(survey.round):
        homes = homes_of(survey.round, gold)
        if alone := sum(input not in homes for input in gold):
            message = _(
                "Hidden gold whose input is in none of the dataset's documents is shown alone, so "
                "annotators can tell it from their other tasks. Give it the input of a segment. "
                "Gold items affected: %(count)s."
            )
            yield Finding("gold_stands_out", "warning", message % {"count": alone}, count=alone)


def _display(survey: Survey) -> Iterator[Finding]:
    if not (better := better_formats(survey.protocol, survey.items)):
        return
    keys = {name: how for name, how in better.items() if name != "fields"}
    keys |= {f'fields."{name}"': how for name, how in better.get("fields", {}).items()}
    message = _(
        "Annotators would see Markdown, code or conversations as plain text. These keys of "
        "[display] fit the texts: %(keys)s."
    ) % {"keys": ", ".join(f'{name} = "{how}"' for name, how in keys.items())}
    remedy = {"display": survey.protocol.display.model_dump() | better}
    yield Finding("display", "warning", message, remedy=remedy)


def _pairs(survey: Survey) -> Iterator[Finding]:
    total = len(survey.items)
    for each in survey.overlaps:
        if each.identical and each.identical >= _NEARLY_ALL * each.paired:
            message = _(
                "%(a)s and %(b)s give the same text for %(count)s of their %(total)s items. Check "
                "that they are two systems."
            ) % _figures(each.pair, each.identical, each.paired)
            yield Finding("identical_systems", "warning", message, each.pair, each.identical)
    weakest = min(survey.main_overlaps, key=lambda each: each.paired, default=None)
    if weakest and weakest.paired <= (1 - _WORRYING) * total:
        message = _(
            "%(a)s and %(b)s are both rated on only %(count)s of %(total)s items, so their means "
            "describe different items and their comparison loses power."
        ) % _figures(weakest.pair, weakest.paired, total)
        yield Finding("unequal_coverage", "warning", message, weakest.pair, weakest.paired)
    if len(survey.overlaps) > 1 and not survey.protocol.planned_pairs:
        message = _(
            "No primary comparison is named, so each test is corrected for all %(count)s pairs "
            "of systems."
        ) % {"count": f"{len(survey.overlaps):,}"}
        yield Finding("no_primary_comparison", "note", message)


def _figures(pair: tuple[str, str], count: int, total: int) -> dict[str, str]:
    return {"a": pair[0], "b": pair[1], "count": f"{count:,}", "total": f"{total:,}"}


def _leaks(survey: Survey, training: Dataset | None) -> Iterator[Finding]:
    trained_on = items_trained_on(survey)
    message = _("%(system)s was trained on the text or reference of %(count)s of %(total)s items.")
    for system, keys in trained_on.items():
        yield from _on_items(survey, "trained_on", message, keys, system, grave=True)
    if training:
        message = _("The training data has the text or reference of %(count)s of %(total)s items.")
        keys = items_in_dataset(survey, training)
        yield from _on_items(survey, "trained_on", message, keys, grave=True)
    elif unknown := tuple(name for name in survey.protocol.systems if name not in trained_on):
        message = _(
            "No training data is on record for %(systems)s, so none was compared with the items."
        )
        yield Finding(
            "training_unknown", "note", message % {"systems": ", ".join(unknown)}, unknown
        )


def _people(survey: Survey) -> Iterator[Finding]:
    fewest, invited = survey.fewest_annotators, survey.invited
    if survey.protocol.annotators_per_unit == 1:
        message = _("With one annotator per unit, agreement cannot be measured.")
        yield Finding("no_agreement", "warning", message)
    if 0 < invited < fewest:
        message = _("The round needs at least %(fewest)s annotators to finish, and has %(count)s.")
        message %= {"fewest": f"{fewest:,}", "count": f"{invited:,}"}
        yield Finding("cannot_finish", "warning", message, count=invited)
    if survey.overlaps and (people := max(fewest, invited)) < ENOUGH_ANNOTATORS:
        message = _(
            "Annotators needed to finish this round: %(count)s. With fewer than %(enough)s, only a "
            "large difference between systems can be shown. More people, with a limit on the tasks "
            "for each, would show smaller ones."
        ) % {"count": fewest, "enough": ENOUGH_ANNOTATORS}
        yield Finding("few_annotators", "warning", message, count=people)


def possible_answers(question: Question) -> list[str]:
    return [value for value, _label in question.listed()]


def _guesses(survey: Survey) -> Iterator[Finding]:
    dataset = survey.round.dataset
    guessed = dataset.provenance.get(GUESSED, {}) if dataset else {}
    message = _(
        "The first run was imported, so the possible answers to “%(name)s” are a guess from those "
        "that were given: %(answers)s. Add any that its annotators had and nobody chose."
    )
    for question in survey.protocol.questions:
        if guessed.get(question.name) == possible_answers(question):
            figures = {"name": question.name, "answers": question.outline()}
            yield Finding("guessed_answers", "warning", message % figures)


def _essence(text: str) -> str:
    """Long texts count as one only if they are equal, as normalising them all takes seconds."""
    return text.strip() if len(text) > _LONG_TEXT else normalised(text.strip())
