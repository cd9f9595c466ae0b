"""Section 3.2: put a word of a MetaNet source domain into a literal FrameNet sentence.

The paper takes the source word that best fits the masked sentence, which seldom means what the
masked word did. With `check_meaning`, the choice is among the source words that WordNet relates to
the old word. The new word must also be likely when the masked model has read the literal sentence,
and the two sides must entail each other.
"""

import math
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import zip_longest
from pathlib import Path

from generation.pairs.domains import LinkedMapping, link_mappings
from generation.pairs.entailment import Entailment
from generation.pairs.framenet import FrameNet, Word, read_framenet
from generation.pairs.grammar import AUXILIARIES, Slot, Usage, construction, find_words, tags_of
from generation.pairs.masking import MaskFiller
from generation.pairs.metanet import read_metanet
from generation.pairs.options import MetaNetOptions
from generation.pairs.records import HeldOut, Pair, domain_name, split_of
from generation.pairs.senses import Senses
from metaphorum.errors import InputError
from metaphorum.wording import gettext

# FrameNet's examples include headlines and fragments.
_WHOLE_SENTENCE = re.compile(r"[`\"' ]*[A-Z].*[.!?][\"' ]*")
# A word outside its own examples may have another sense, so its substitute must be this many times
# as likely.
_GUESS_PENALTY = 10


@dataclass(eq=False)
class Target:
    """A target word in its sentence, and the mappings that apply: nearest, then rarest, first."""

    slot: Slot
    word: Word
    frame: str
    frame_is_guessed: bool = False
    mappings: list[LinkedMapping] = field(default_factory=list)

    def is_neighbour_of(self, link: LinkedMapping) -> bool:
        return self.frame not in link.frames


class MetaNetBuilder:
    def __init__(self, options: MetaNetOptions) -> None:
        self._options = options
        metanet = read_metanet(Path(options.metanet))
        framenet = read_framenet(Path(options.framenet))
        self._held_out = HeldOut(options.exclude)
        self._usage = Usage(framenet.examples)
        self._senses = Senses(framenet) if options.check_meaning else None
        self._vocabulary = cache(self._find_vocabulary)
        self._forms = cache(self._usage.forms)
        linked = link_mappings(metanet, framenet, follow_parents=options.follow_parents)
        self.sentences = self._take_turns(linked, self._find_targets(linked, framenet))
        if not self.sentences:
            raise InputError(
                gettext(
                    "No MetaNet mapping leads to a usable FrameNet sentence. Give the whole of "
                    "both resources, or raise max_words."
                )
            )
        self._filler = MaskFiller(options, options.max_pieces)
        self._entailment = Entailment(options) if options.check_meaning else None

    def build(self, sentences: Sequence[Target]) -> list[Pair]:
        choices = [self._candidates(target) for target in sentences]
        forms = [sorted({form for same in choice for form in same}) for choice in choices]
        scores = self._likely(sentences, [target.slot for target in sentences], forms)
        if self._senses:
            # Having read the old word, a masked model prefers words that mean the same.
            repeats = [target.slot.repeated() for target in sentences]
            scores = self._likely(sentences, repeats, [list(score) for score in scores])
        found = [list(self._pairs(*each)) for each in zip(sentences, choices, scores, strict=True)]
        if self._entailment:
            same = self._entailment.equivalent(pair.sides for pairs in found for pair in pairs)
            found = [[pair for pair in pairs if pair.sides in same] for pairs in found]
        return [pair for pairs in found for pair in pairs[: self._options.pairs_per_sentence]]

    def _find_vocabulary(self, link: LinkedMapping, word: Word, frame: str) -> frozenset[Word]:
        """The source words that may replace `word` where it evokes `frame`."""
        if word in link.source_words:
            return frozenset()
        if not self._senses:
            return frozenset(other for other in link.source_words if other.pos == word.pos)
        source = link.source_words | link.shared_words
        if word in source:
            return frozenset()
        return source & self._senses.substitutes(word, frame, frame not in link.frames)

    def _find_targets(
        self, linked: list[LinkedMapping], framenet: FrameNet
    ) -> dict[str, list[Target]]:
        """By frame, the usable places of those of its words that some mapping can replace."""
        units = {
            (word, frame)
            for link in linked
            for frame in link.frames | link.neighbours
            for word in framenet.words.get(frame, ())
            if self._vocabulary(link, word, frame)
        }
        targets: dict[Slot, Target] = {}
        by_frame: dict[str, list[Target]] = defaultdict(list)
        for example in framenet.examples:
            slot, word = Slot(example.text, example.start, example.end), example.word
            if (word, example.frame) in units and self._is_usable(slot, word):
                by_frame[example.frame].append(
                    targets.setdefault(slot, Target(slot, word, example.frame))
                )
        if self._senses:
            for target in self._elsewhere(linked, framenet, self._senses):
                by_frame[target.frame].append(target)
        return by_frame

    def _elsewhere(
        self, linked: list[LinkedMapping], framenet: FrameNet, senses: Senses
    ) -> Iterator[Target]:
        """The target frames' words in other words' examples, taken to have their commonest sense.

        Few words have a substitute, and each has only some thirty examples of its own.
        """
        frames: dict[Word, str] = {}
        for link in linked:
            for frame in sorted(link.frames):
                for word in sorted(framenet.words[frame]):
                    if self._vocabulary(link, word, frame) and senses.is_usual(word, frame):
                        frames.setdefault(word, frame)
        annotated = {Slot(each.text, each.start, each.end) for each in framenet.examples}
        texts = sorted({slot.text for slot in annotated})
        for slot, word in find_words(texts, frames):
            if slot not in annotated and self._is_usable(slot, word):
                yield Target(slot, word, frames[word], frame_is_guessed=True)

    def _take_turns(
        self, linked: list[LinkedMapping], by_frame: dict[str, list[Target]]
    ) -> list[Target]:
        """The mappings take turns, each offering its own frames' sentences before its neighbours'.

        So a build that is cut short by `max_sentences` still covers every mapping.
        """
        shuffler = random.Random(self._options.seed)
        queues: dict[LinkedMapping, list[Target]] = {}
        for link in linked:
            queues[link] = []
            for frames in (link.frames, link.neighbours):
                found = [
                    target
                    for frame in sorted(frames)
                    for target in by_frame[frame]
                    if self._vocabulary(link, target.word, target.frame)
                ]
                queues[link] += shuffler.sample(found, len(found))
        for link in sorted(linked, key=lambda link: len(queues[link])):
            for target in queues[link]:
                target.mappings.append(link)
        turns = (target for turn in zip_longest(*queues.values()) for target in turn if target)
        targets = list(dict.fromkeys(turns))[: self._options.max_sentences]
        for target in targets:
            target.mappings.sort(key=target.is_neighbour_of)
        return targets

    def _is_usable(self, slot: Slot, word: Word) -> bool:
        return (
            len(slot.text.split()) <= self._options.max_words
            and slot.is_plain
            and word.lemma not in AUXILIARIES
            and bool(_WHOLE_SENTENCE.fullmatch(slot.text) and tags_of(slot, word))
            and slot.text not in self._held_out
        )

    def _candidates(self, target: Target) -> list[list[str]]:
        """For each of the target's mappings, its source words inflected for the slot."""
        slot, word = target.slot, target.word
        shape = tags_of(slot, word), construction(slot, word)
        forms = [
            self._forms(self._vocabulary(link, word, target.frame), *shape)
            for link in target.mappings
        ]
        fitting = slot.accepted({form for same in forms for form in same})
        return [[form for form in same if form in fitting] for same in forms]

    def _likely(
        self, targets: Sequence[Target], slots: list[Slot], forms: list[list[str]]
    ) -> list[dict[str, float]]:
        """Of each slot's forms, those that are likely enough there, and their log-probabilities."""
        kept = []
        for target, score in zip(targets, self._filler.score(slots, forms), strict=True):
            penalty = _GUESS_PENALTY if target.frame_is_guessed else 1
            least = self._options.min_probability * penalty
            kept.append({form: log for form, log in score.items() if math.exp(log) >= least})
        return kept

    def _pairs(
        self, target: Target, choice: list[list[str]], score: dict[str, float]
    ) -> Iterator[Pair]:
        """A pair for each mapping's best word, unless another mapping gave that word."""
        used = set()
        for link, forms in zip(target.mappings, choice, strict=True):
            best = max(filter(score.__contains__, forms), key=score.__getitem__, default=None)
            if not best or best in used:
                continue
            used.add(best)
            metaphor = target.slot.filled_with(best)
            if metaphor not in self._held_out:
                yield Pair(
                    literal=target.slot.text,
                    metaphor=metaphor,
                    target_domain=domain_name(link.mapping.target),
                    source_domain=domain_name(link.mapping.source),
                    literal_word=target.slot.word.lower(),
                    metaphor_word=best,
                    pos=target.word.pos,
                    split=split_of(target.slot.text, self._options.valid_share),
                )
