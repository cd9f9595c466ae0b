"""Section 3.1: make a line of poetry literal by replacing its metaphoric verb.

Two of the paper's tools have substitutes: the cosine between sentence embeddings takes the place
of COMET's shared symbols, and `FrameTagger` that of open-SESAME.
"""

import heapq
import math
import random
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from generation.modelling.examples import read_examples
from generation.pairs.embedding import load_embedder
from generation.pairs.framenet import Word, read_framenet
from generation.pairs.grammar import Slot, Usage, construction, find_verbs, tags_of
from generation.pairs.masking import MaskFiller
from generation.pairs.options import PoetryOptions
from generation.pairs.records import HeldOut, Pair, domain_name, split_of
from generation.pairs.tagger import FrameTagger
from generation.wordlevel.model import WordModel
from generation.words import split_words
from metaphorum.errors import InputError
from metaphorum.text import comparable
from metaphorum.wording import gettext

_FEWEST_WORDS = 4


class Verb(NamedTuple):
    slot: Slot
    word: Word


Rewrite = tuple[Verb, Verb]
"""A metaphoric verb in its line, and another verb in its place."""


class PoetryBuilder:
    def __init__(self, options: PoetryOptions) -> None:
        self._options = options
        self._classifier = WordModel.load(options.classifier)
        if self._classifier.settings.task != "metaphor":
            raise InputError(
                gettext("The classifier scores novelty. Give one trained as metaphor-words.")
            )
        framenet = read_framenet(Path(options.framenet))
        self._held_out = HeldOut(options.exclude)
        self._usage = Usage(framenet.examples)
        self._embed = load_embedder(options)
        self._tagger = FrameTagger(framenet, self._embed)
        self._forms = cache(self._find_forms)
        self.sentences = self._choose_lines()
        self._filler = MaskFiller(options, max_pieces=1)

    def build(self, sentences: Sequence[str]) -> list[Pair]:
        verbs = [verb for line in sentences for verb in self._verbs(line)]
        metaphoric = [
            verb for verb, found in zip(verbs, self._are_metaphoric(verbs), strict=True) if found
        ]
        rewrites = self._keeping_meaning(list(self._likeliest(metaphoric)))
        if self._options.check_literal:
            found = self._are_metaphoric([new for _, new in rewrites])
            rewrites = [each for each, still in zip(rewrites, found, strict=True) if not still]
        literal: dict[Verb, Verb] = {}
        for old, new in rewrites:
            literal.setdefault(old, new)
        sources = self._tagger.tag(list(literal))
        targets = self._tagger.tag(list(literal.values()))
        return [
            Pair(
                literal=new.slot.text,
                metaphor=old.slot.text,
                target_domain=domain_name(target),
                source_domain=domain_name(source),
                literal_word=new.slot.word.lower(),
                metaphor_word=old.slot.word.lower(),
                pos="v",
                split=split_of(old.slot.text, self._options.valid_share),
            )
            for (old, new), target, source in zip(literal.items(), targets, sources, strict=True)
        ]

    def _choose_lines(self) -> list[str]:
        texts = (" ".join(example.text.split()) for example in read_examples(self._options.data))
        lines = [
            line
            for line in {comparable(text): text for text in texts}.values()
            if _FEWEST_WORDS <= len(line.split()) <= self._options.max_words
            and line not in self._held_out
            and self._verbs(line)
        ]
        if not lines:
            raise InputError(
                gettext(
                    "No line has {fewest_words} to {max_words} words and a verb that FrameNet "
                    "lists. Give English poetry with one line an item.",
                    fewest_words=_FEWEST_WORDS,
                    max_words=self._options.max_words,
                )
            )
        random.Random(self._options.seed).shuffle(lines)
        return lines[: self._options.max_sentences]

    def _verbs(self, line: str) -> list[Verb]:
        return [
            Verb(slot, word)
            for slot, word in find_verbs(line)
            if word in self._tagger.frames and self._usage.is_clear(slot, word)
        ]

    def _are_metaphoric(self, verbs: Sequence[Verb]) -> list[bool]:
        words = {verb.slot.text: split_words(verb.slot.text) for verb in verbs}
        options = self._options
        found = self._classifier.predict([*words.values()], options.batch_size, options.precision)
        chances = dict(zip(words, found, strict=True))
        return [
            chances[slot.text][len(split_words(slot.text[: slot.end])) - 1]
            >= self._classifier.threshold
            for slot, _ in verbs
        ]

    def _find_forms(self, tags: frozenset[str], used_as: str) -> dict[str, Word]:
        return self._usage.forms(self._tagger.frames, tags, used_as)

    def _likeliest(self, verbs: Sequence[Verb]) -> Iterator[Rewrite]:
        """Each verb's likeliest replacements, best first: the paper takes likely to be literal."""
        forms = [self._forms(tags_of(*verb), construction(*verb)) for verb in verbs]
        scores = self._filler.score(
            [verb.slot for verb in verbs],
            [sorted(verb.slot.accepted(same)) for verb, same in zip(verbs, forms, strict=True)],
        )
        for verb, words, score in zip(verbs, forms, scores, strict=True):
            for form in heapq.nlargest(self._options.candidates, score, key=score.__getitem__):
                start = verb.slot.start
                slot = Slot(verb.slot.filled_with(form), start, start + len(form))
                likely = math.exp(score[form]) >= self._options.min_probability
                if likely and words[form] != verb.word and slot.text not in self._held_out:
                    yield verb, Verb(slot, words[form])

    def _keeping_meaning(self, rewrites: list[Rewrite]) -> list[Rewrite]:
        texts = list(dict.fromkeys(verb.slot.text for rewrite in rewrites for verb in rewrite))
        vectors = dict(zip(texts, self._embed(texts), strict=True))
        return [
            (old, new)
            for old, new in rewrites
            if vectors[old.slot.text] @ vectors[new.slot.text] >= self._options.min_similarity
        ]
