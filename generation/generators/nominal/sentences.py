"""Training sentences: each once, with its label and its target word."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from generation.generators.nominal.options import LabelledOptions, TargetedOptions
from generation.generators.nominal.targets import annotated_target, extract_target
from generation.modelling.examples import Example, read_examples
from metaphorum.errors import InputError
from metaphorum.text import comparable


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


def label_sentences(examples: Sequence[Example], metaphor_labels: Iterable[str]) -> list[Sentence]:
    """Distinct sentences under their commonest label, leaving out ties and rows with no label.

    Data with no labels at all is taken for a list of metaphors.
    """
    positive = {label.strip().casefold() for label in metaphor_labels}
    labelled = [example for example in examples if example.label.strip()]
    repeats = defaultdict(list)
    for example in labelled or examples:
        repeats[comparable(example.text)].append(example)
    repeats.pop("", None)
    sentences = []
    for rows in repeats.values():
        votes = sum(not labelled or row.label.strip().casefold() in positive for row in rows)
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


def read_labelled(options: LabelledOptions, *, needs_literal: bool) -> list[Sentence]:
    examples = read_examples(options.data)
    sentences = label_sentences(examples, options.metaphor_labels)
    kinds = {sentence.metaphor for sentence in sentences}
    if True not in kinds or (needs_literal and False not in kinds):
        found = ", ".join(sorted({example.label for example in examples} - {""})[:10]) or "none"
        wanted = "both metaphors and literal sentences" if needs_literal else "metaphors"
        raise InputError(
            f"Training needs {wanted}. The data's labels are: {found}. Those that mean metaphor "
            f"are: {', '.join(options.metaphor_labels)}. Label the data, or set metaphor_labels."
        )
    if isinstance(options, TargetedOptions):
        return with_targets(sentences, read_examples(options.targets))
    return sentences


def read_metaphors(options: TargetedOptions) -> list[Sentence]:
    return [row for row in read_labelled(options, needs_literal=False) if row.metaphor]
