"""A round's labels as datasets to train and test on."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import Field, ValidationError, model_validator

from annotation.protocol.questions.base import Settings
from annotation.protocol.questions.spans import Spans, span_questions
from annotation.rounds.blinding import labelling_seat
from annotation.rounds.labels import Label, label_criterion, labelled_criteria, labels_of
from annotation.rounds.launching.sampling import draw
from annotation.rounds.models import Round, Unit
from annotation.rounds.review import flags_of
from annotation.rounds.spans import marked_texts
from annotation.stats.vocabulary import Method
from metaphorum.corpora.models import Dataset
from metaphorum.corpora.writing import writing_to
from metaphorum.errors import InputError, describe_faults
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User
from metaphorum.projects.names import check_name
from metaphorum.tables.findings import listing
from metaphorum.tables.marks import format_spans
from metaphorum.tables.records import ItemRecord
from metaphorum.text import normalised
from metaphorum.wording import gettext, setting

_SPANS = "spans"
_OVERRIDDEN = "overridden"
_WHY_LEFT_OUT = {
    "tied": gettext_lazy("tied"),
    "other_label": gettext_lazy("with another label"),
    "incomplete": gettext_lazy("short of answers"),
    "unsure": gettext_lazy("below the lowest confidence"),
    "flagged": gettext_lazy("flagged and not dealt with"),
    "length": gettext_lazy("too short or too long"),
    "repeated": gettext_lazy("repeating another text"),
    "contradictory": gettext_lazy("the same text with different labels"),
    "not_drawn": gettext_lazy("not drawn into the sample"),
}


class _Labelled(NamedTuple):
    label: str
    overridden: bool
    fields: dict[str, str]


class Selection(Settings):
    question: str = ""
    method: Method | None = None
    labels: list[str] = []
    min_confidence: float = Field(0, ge=0, le=1)
    include_incomplete: bool = False
    include_flagged: bool = False
    min_length: int = Field(0, ge=0)
    max_length: int | None = Field(None, ge=1)
    size: int | None = Field(None, ge=1)
    balanced: bool = False
    dev_share: float = Field(0, ge=0, lt=1)
    test_share: float = Field(0, ge=0, lt=1)
    seed: int = Field(1, ge=0)

    @model_validator(mode="after")
    def _leave_training_data(self) -> Self:
        if self.dev_share + self.test_share >= 1:
            raise ValueError(
                gettext(
                    "{dev} and {test} must leave something to train on",
                    dev=setting("dev_share"),
                    test=setting("test_share"),
                )
            )
        return self


def parse_selection(settings: Mapping[str, Any]) -> Selection:
    try:
        return Selection.model_validate(settings)
    except ValidationError as error:
        raise InputError(f"{describe_faults(error)}.") from None


def publish_training_set(
    *, round: Round, name: str, selection: Selection, user: User | None = None
) -> list[Dataset]:
    """The dataset `name`, and `name-dev` and `name-test` where they have a share.

    Ties are left out. Texts that differ only in case, spacing or punctuation appear once, so that
    none is in two parts, and not at all if their labels differ. A manager's override stands above
    flags, missing answers and the labels of such repeats.
    """
    method = selection.method or round.protocol.label_method
    selection = selection.model_copy(update={"method": method})
    if labelling_seat(round, user):
        raise InputError(
            _("The dataset would show you votes on units ahead of you. Stop labelling first.")
        )
    question = _question_of(round, selection)
    left_out: Counter[str] = Counter()
    usable = _distinct(_records(round, question, selection, left_out), left_out)
    by_label = _sample(usable, selection, left_out)
    left_out["not_drawn"] = len(usable) - sum(map(len, by_label.values()))
    absent = [label for label in _possible(round, question, selection) if label not in by_label]
    parts = {
        check_name(name + suffix): part for suffix, part in _split(by_label, selection).items()
    }
    if taken := Dataset.objects.filter(project=round.project, name__in=parts).first():
        raise InputError(_("The name “%(name)s” is taken. Choose another.") % {"name": taken.name})
    datasets = []
    with ExitStack() as publishing:
        for part_name, records in parts.items():
            writer = publishing.enter_context(writing_to(round.project, part_name))
            writer.add_items(records)
            writer.dataset.provenance = {
                "round": round.name,
                **selection.model_dump(),
                "overridden": sum(map(_is_overridden, records)),
                "left_out": dict(+left_out),
                "labels_without_items": absent,
            }
            writer.dataset.summary = dict(Counter(record.label for record in records))
            writer.dataset.simulated = round.simulated
            datasets.append(writer.dataset)
    audit("labels.published", project=round.project, user=user, round=round.name, dataset=name)
    return datasets


def remarks_on(datasets: Sequence[Dataset]) -> list[str]:
    """What whoever made these parts of a training set should know about them."""
    facts, said = datasets[0].provenance, []
    if overridden := sum(each.provenance["overridden"] for each in datasets):
        text = _("Labels set by a manager, marked in the field “overridden”: %(count)s.")
        said.append(text % {"count": f"{overridden:,}"})
    if facts["left_out"]:
        said.append(_left_out(facts["left_out"]))
    if absent := facts["labels_without_items"]:
        said.append(_("No item has these labels: %(labels)s.") % {"labels": listing(absent)})
    return said


def _left_out(counts: Mapping[str, int]) -> str:
    parts = [f"{why} ({counts[key]:,})" for key, why in _WHY_LEFT_OUT.items() if counts.get(key)]
    return _("Units left out: %(reasons)s.") % {"reasons": ", ".join(parts)} if parts else ""


def labelling_questions(round: Round) -> list[str]:
    """The criteria that have labels, and the spans questions."""
    names = [criterion.name for criterion in labelled_criteria(round)]
    single = [name for name in names if _is_about_one_text(round, name)]
    return [*single, *span_questions(round.protocol.questions)]


def _is_about_one_text(round: Round, criterion: str) -> bool:
    return round.protocol.lineup is None or round.protocol.askers[criterion].each


def _question_of(round: Round, selection: Selection) -> str:
    names = [selection.question] if selection.question else labelling_questions(round)
    if len(names) != 1:
        raise InputError(_("Name the one choice or scale question whose answers are the labels."))
    return names[0]


def _possible(round: Round, name: str, selection: Selection) -> Sequence[str]:
    if name in span_questions(round.protocol.questions):
        return ["marked", "unmarked"]
    return selection.labels or list(label_criterion(round, name).points)


def _labels(
    round: Round, name: str, selection: Selection, left_out: Counter[str]
) -> dict[int, _Labelled]:
    """By the ID of each unit that is wanted."""
    if question := span_questions(round.protocol.questions).get(name):
        return _spans(round, question, selection, left_out)
    criterion = label_criterion(round, name, selection.labels)
    if not _is_about_one_text(round, criterion.name):
        raise InputError(_("That question is about several texts. Export the labels instead."))
    found = {}
    for each in labels_of(round, [criterion], method=selection.method):
        if why := _why_unwanted(each, selection):
            left_out[why] += 1
        else:
            found[each.unit_id] = _Labelled(each.value or "", each.override is not None, {})
    return found


def _spans(
    round: Round, question: Spans, selection: Selection, left_out: Counter[str]
) -> dict[int, _Labelled]:
    """`labels` are the categories to keep. A text without such a span is a negative example."""
    if set(selection.labels) - {*question.categories, *question.main_categories}:
        options = ", ".join(question.categories) or "–"
        raise InputError(_("Choose one of: %(options)s.") % {"options": options})
    enough = (
        1 if round.imported or selection.include_incomplete else round.protocol.fewest_annotators
    )
    found = {}
    for text in marked_texts(round, question):
        if text.override is None:
            _agreed, dissent = question.consensus(list(text.votes.values()))
            if len(text.votes) < enough or 1 - dissent < selection.min_confidence - 1e-9:
                left_out["incomplete" if len(text.votes) < enough else "unsure"] += 1
                continue
        spans = [
            span
            for span in text.spans
            if not selection.labels or {span.category, span.main_category} & {*selection.labels}
        ]
        label, fields = "marked" if spans else "unmarked", {_SPANS: format_spans(spans)}
        found[text.unit_id] = _Labelled(label, text.override is not None, fields)
    return found


def _records(
    round: Round, question: str, selection: Selection, left_out: Counter[str]
) -> Iterable[ItemRecord]:
    flagged = set(flags_of(round).filter(resolved=False).values_list("unit_id", flat=True))
    labels = _labels(round, question, selection, left_out)
    for unit in Unit.objects.of(round).select_related("item").order_by("id").iterator():
        if (found := labels.get(unit.pk)) is None:
            continue
        shown = unit.stimulus
        length = len(shown.text)
        if unit.pk in flagged and not (selection.include_flagged or found.overridden):
            left_out["flagged"] += 1
        elif not max(selection.min_length, 1) <= length <= (selection.max_length or length):
            left_out["length"] += 1
        else:
            is_item = not shown.outputs
            own = found.fields | {_OVERRIDDEN: "true" if found.overridden else "false"}
            yield ItemRecord(
                key=unit.item_key if is_item else f"{unit.item_key}/{unit.key}",
                text=shown.text,
                reference=unit.item.reference if unit.item and is_item else "",
                label=found.label,
                fields=(unit.item.fields if unit.item else {}) | own,
            )


def _why_unwanted(label: Label, selection: Selection) -> str | None:
    is_early = not (label.complete or selection.include_incomplete)
    if label.value is None:
        return "incomplete" if is_early else "tied"
    if selection.labels and label.value not in selection.labels:
        return "other_label"
    if label.override is not None:
        return None
    if is_early:
        return "incomplete"
    return "unsure" if (label.confidence or 0) < selection.min_confidence - 1e-9 else None


def _is_overridden(record: ItemRecord) -> bool:
    return record.fields[_OVERRIDDEN] == "true"


def _distinct(records: Iterable[ItemRecord], left_out: Counter[str]) -> list[ItemRecord]:
    alike = defaultdict(list)
    for record in records:
        alike[normalised(record.text)].append(record)
    kept = []
    for group in alike.values():
        deciding = list(filter(_is_overridden, group)) or group
        if len({record.label for record in deciding}) == 1:
            kept.append(deciding[0])
            left_out["repeated"] += len(group) - 1
        else:
            left_out["contradictory"] += len(group)
    return kept


def _sample(
    records: list[ItemRecord], selection: Selection, left_out: Counter[str]
) -> dict[str, list[ItemRecord]]:
    """By label, each in seeded order."""
    if not records:
        cause = _("No label passes these filters. Loosen them, or wait for more answers.")
        raise InputError(f"{cause} {_left_out(left_out)}".rstrip())
    records.sort(key=lambda record: draw(selection.seed, record.key))
    by_label = defaultdict(list)
    for record in records if selection.balanced else records[: selection.size]:
        by_label[record.label].append(record)
    most = min(map(len, by_label.values())) * len(by_label) if selection.balanced else len(records)
    size = selection.size or most
    if size > most:
        raise InputError(_("These filters allow a sample of at most %(most)d.") % {"most": most})
    if not selection.balanced:
        return by_label
    if len(by_label) == 1:
        cause = _(
            "Only the label “%(label)s” passes these filters, so there is nothing to balance it "
            "with. Loosen them, or wait for more answers."
        ) % {"label": records[0].label}
        raise InputError(f"{cause} {_left_out(left_out)}".rstrip())
    if size < len(by_label):
        raise InputError(
            _("A sample of each label needs at least %(count)d items.") % {"count": len(by_label)}
        )
    each, spare = divmod(size, len(by_label))
    return {
        label: by_label[label][: each + (n < spare)] for n, label in enumerate(sorted(by_label))
    }


def _split(
    by_label: dict[str, list[ItemRecord]], selection: Selection
) -> dict[str, list[ItemRecord]]:
    """By the suffix of its name. Each part has the labels in the same proportions."""
    shares = {"-dev": selection.dev_share, "-test": selection.test_share}
    parts: dict[str, list[ItemRecord]] = {"": [], **{s: [] for s, share in shares.items() if share}}
    for records in by_label.values():
        start = 0
        for suffix in list(parts)[1:]:
            end = start + round(len(records) * shares[suffix])
            parts[suffix] += records[start:end]
            start = end
        parts[""] += records[start:]
    if not all(parts.values()):
        raise InputError(_("There are too few labels for this split: one part would be empty."))
    for suffix, part in parts.items():
        part.sort(key=lambda record: draw(selection.seed, "order", record.key))
        for record in part:
            if _SPANS in record.fields:
                # The tagger takes all parts as its data, and tells them apart by this.
                record.fields["split"] = suffix.removeprefix("-") or "train"
    return parts
