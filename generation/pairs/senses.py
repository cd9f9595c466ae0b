"""Which words can say what a word says in its frame, with an image from another domain.

WordNet lists conventional metaphors as later senses: "grasp" is first to hold firmly, and then to
comprehend. So a word qualifies if one of its senses is the old word's, or next to it, while its
first sense is something else, of another category (contact, motion, cognition and so on).
"""

import re
from collections import Counter, defaultdict
from functools import cache
from typing import Any

from generation.pairs.framenet import FrameNet, Word
from generation.wordnet import load_wordnet
from metaphorum.wording import gettext

Synset = Any


class Senses:
    def __init__(self, framenet: FrameNet) -> None:
        self._wordnet = load_wordnet(gettext("To keep every pair, turn check_meaning off."))
        self._frames = framenet.words
        self._examples: dict[Word, Counter[str]] = defaultdict(Counter)
        for example in framenet.examples:
            self._examples[example.word][example.frame] += 1
        # "Someone" and "thing" stand for any noun, and are no image.
        self._vaguest = self._wordnet.synset("entity.n.01").lexname()
        self._of = cache(self._look_up)
        self._in_frame = cache(self._choose)
        self.substitutes = cache(self._substitutes)

    def is_usual(self, word: Word, frame: str) -> bool:
        """Whether FrameNet's examples and WordNet agree that this is the word's commonest use."""
        counts = self._examples[word]
        commonest = set(self._of(word)[:1]).intersection(self._in_frame(word, frame))
        return bool(commonest) and 2 * counts[frame] >= counts.total()

    def _substitutes(self, word: Word, frame: str, in_doubt: bool) -> frozenset[Word]:
        """`in_doubt`: whether the frame may not belong to the mapping's target domain at all.

        If it does, a verb may keep its category, in which "help" and "support" are alike.
        """
        senses = self._in_frame(word, frame)
        near = [*senses, *(other for sense in senses for other in _adjacent(sense))]
        # WordNet puts nearly all adjectives in one category.
        literal = near if word.pos == "a" else senses
        categories = {self._vaguest}
        if word.pos == "n" or (word.pos == "v" and in_doubt):
            categories.update(sense.lexname() for sense in [*senses, *self._of(word)[:1]])
        return frozenset(
            other
            for other in (Word(lemma, word.pos) for lemma in _lemmas(near) - {word.lemma})
            for first in self._of(other)[:1]
            if first not in literal and first.lexname() not in categories
        )

    def _look_up(self, word: Word) -> list[Synset]:
        """The commonest sense first. `synsets` would add those of "fall" to "fell"."""
        lemmas = self._wordnet.lemmas(word.lemma, word.pos)
        return [lemma.synset() for lemma in lemmas]

    def _choose(self, word: Word, frame: str) -> list[Synset]:
        """The senses around which WordNet has most of the frame's words, favouring common ones."""
        fellows = {other.lemma for other in self._frames[frame]} - {word.lemma}
        scores = {}
        for rank, sense in enumerate(self._of(word)):
            derived = [
                form.synset()
                for lemma in sense.lemmas()
                for form in lemma.derivationally_related_forms()
            ]
            around = _lemmas([*_adjacent(sense), *sense.verb_groups(), *derived])
            around.update(re.findall(r"\w+", sense.definition()))
            shared = 2 * len(fellows & _lemmas([sense])) + len(fellows & around)
            scores[sense] = (shared + 1) / (rank + 2)
        return [sense for sense, score in scores.items() if 2 * score >= max(scores.values())]


def _adjacent(sense: Synset) -> list[Synset]:
    return [*sense.hypernyms(), *sense.hyponyms(), *sense.similar_tos()]


def _lemmas(senses: list[Synset]) -> set[str]:
    return {name.lower() for sense in senses for name in sense.lemma_names()}
