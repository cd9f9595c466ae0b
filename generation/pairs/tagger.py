"""A frame tagger for verbs, built from FrameNet's examples. It stands in for open-SESAME."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from generation.pairs.embedding import Embed, Vectors
from generation.pairs.framenet import Exemplar, FrameNet, Word
from generation.pairs.grammar import Slot

_CONTEXT_WORDS = 8
_EXAMPLES_PER_SENSE = 16
# Turns the log of a sense's number of examples into cosine units, to settle close calls.
_PRIOR_WEIGHT = 0.02


class FrameTagger:
    """Of a verb's frames, picks the one whose examples are nearest to the words around it."""

    def __init__(self, framenet: FrameNet, embed: Embed) -> None:
        self._embed = embed
        self._examples: dict[tuple[Word, str], list[Exemplar]] = defaultdict(list)
        for example in framenet.examples:
            self._examples[example.word, example.frame].append(example)
        listed = defaultdict(list)
        for frame in sorted(framenet.words):
            for word in framenet.words[frame]:
                if word.pos == "v":
                    listed[word].append(frame)
        # A sense without examples cannot be recognised, so it is used only if all lack them.
        self.frames = {
            word: [frame for frame in frames if (word, frame) in self._examples] or frames[:1]
            for word, frames in listed.items()
        }
        self._centres: dict[tuple[Word, str], Vectors] = {}

    def tag(self, verbs: Sequence[tuple[Slot, Word]]) -> list[str]:
        """The frame of each verb, which must be among `frames`."""
        unclear = [(slot, word) for slot, word in verbs if len(self.frames[word]) > 1]
        self._learn(sorted({(word, frame) for _, word in unclear for frame in self.frames[word]}))
        vectors = self._embed([_context(slot) for slot, _ in unclear])
        chosen = {
            verb: self._nearest(verb[1], vector)
            for verb, vector in zip(unclear, vectors, strict=True)
        }
        return [chosen.get(verb) or self.frames[verb[1]][0] for verb in verbs]

    def _nearest(self, word: Word, vector: Vectors) -> str:
        def fit(frame: str) -> float:
            prior = _PRIOR_WEIGHT * math.log(len(self._examples[word, frame]))
            return float(self._centres[word, frame] @ vector) + prior

        return max(self.frames[word], key=fit)

    def _learn(self, senses: list[tuple[Word, str]]) -> None:
        contexts = {}
        for sense in senses:
            if sense not in self._centres:
                examples = self._examples[sense]
                spread = examples[:: math.ceil(len(examples) / _EXAMPLES_PER_SENSE)]
                contexts[sense] = [_context(Slot(e.text, e.start, e.end)) for e in spread]
        vectors = iter(self._embed([text for texts in contexts.values() for text in texts]))
        for sense, texts in contexts.items():
            centre = np.sum([next(vectors) for _ in texts], axis=0)
            self._centres[sense] = centre / np.linalg.norm(centre)


def _context(slot: Slot) -> str:
    before = slot.text[: slot.start].split()[-_CONTEXT_WORDS:]
    after = slot.text[slot.end :].split()[:_CONTEXT_WORDS]
    return " ".join([*before, slot.word, *after])
