"""Training sentences: each once, with its label and its target word."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from generation.generators.nominal.options import LabelledOptions, TargetedOptions
from generation.generators.nominal.targets import annotated_target, extract_target
from generation.modelling.examples import Example, read_examples
from metaphorum.errors import InputError
from metaphorum.text import comparable
from metaphorum.wording import gettext

Log = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    metaphor: bool | None = None
    annotated: str = ""

    @property
    def target(self) -> str:
        return self.annotated or extract_target(self.text)

    def __len__(self) -> int:
        return len(self.text)


def means_metaphor(example: Example, metaphor_labels: Iterable[str]) -> bool:
    own = example.label.strip().casefold()
    return any(own == label.strip().casefold() for label in metaphor_labels)


def label_sentences(examples: Sequence[Example], metaphor_labels: Sequence[str]) -> list[Sentence]:
    """Distinct sentences under their commonest label, leaving out ties and rows with no label.

    Data with no labels at all is taken for a list of metaphors.
    """
    labelled = [example for example in examples if example.label.strip()]
    repeats = defaultdict(list)
    for example in labelled or examples:
        repeats[comparable(example.text)].append(example)
    repeats.pop("", None)
    sentences = []
    for rows in repeats.values():
        votes = sum(not labelled or means_metaphor(row, metaphor_labels) for row in rows)
        if 2 * votes != len(rows):
            target = next(filter(None, map(annotated_target, rows)), "")
            sentences.append(Sentence(rows[0].text.strip(), 2 * votes > len(rows), target))
    return sentences


def with_targets(sentences: Iterable[Sentence], annotated: Iterable[Example]) -> list[Sentence]:
    known = {comparable(row.text): word for row in annotated if (word := annotated_target(row))}
    return [
        replace(sentence, annotated=sentence.annotated or known.get(comparable(sentence.text), ""))
        for sentence in sentences
    ]


def read_labelled(options: LabelledOptions, log: Log, *, needs_literal: bool) -> list[Sentence]:
    """The log says how the labels were read, since a misread one raises no error."""
    examples = read_examples(options.data)
    sentences = label_sentences(examples, options.metaphor_labels)
    kinds = Counter(sentence.metaphor for sentence in sentences)
    if not kinds[True] or (needs_literal and not kinds[False]):
        wanted = (
            gettext("Training needs both metaphors and literal sentences.")
            if needs_literal
            else gettext("Training needs metaphors.")
        )
        raise InputError(f"{wanted} {describe_labels(examples, options)}")
    log(f"Distinct metaphors: {kinds[True]}. Distinct literal sentences: {kinds[False]}.")
    unlabelled = sum(not example.label.strip() for example in examples)
    if unlabelled == len(examples):
        log("No row has a label, so every sentence is taken for a metaphor.")
    elif unlabelled:
        log(f"Rows left out because they have no label: {unlabelled}.")
    if kinds[False]:
        literal = (row for row in examples if not means_metaphor(row, options.metaphor_labels))
        log(f"Rows are read as literal if labelled {_listed_labels(literal)}.")
    return sentences


def read_targeted(options: TargetedOptions, log: Log, *, needs_literal: bool) -> list[Sentence]:
    annotated = read_examples(options.targets)
    if options.targets and not any(map(annotated_target, annotated)):
        raise InputError(
            gettext(
                "No sentence of targets has a target or tenor column with a word that occurs in "
                "it. A .txt file is read as bare sentences: import it as a dataset first."
            )
        )
    sentences = with_targets(read_labelled(options, log, needs_literal=needs_literal), annotated)
    known = sum(bool(row.metaphor and row.annotated) for row in sentences)
    log(f"Metaphors with an annotated target word: {known}. Other targets are found by rule.")
    return sentences


def read_metaphors(options: TargetedOptions, log: Log) -> list[Sentence]:
    return [row for row in read_targeted(options, log, needs_literal=False) if row.metaphor]


def describe_labels(examples: Iterable[Example], options: LabelledOptions) -> str:
    """The cause and the remedy, for data that lacks metaphors or literal sentences."""
    return gettext(
        "The data's labels are: {labels}. Those that mean metaphor are: {chosen}. "
        "Label the data, or set metaphor_labels.",
        labels=_listed_labels(examples),
        chosen=", ".join(options.metaphor_labels),
    )


def _listed_labels(examples: Iterable[Example]) -> str:
    return ", ".join(sorted({example.label for example in examples} - {""})[:10]) or gettext("none")
