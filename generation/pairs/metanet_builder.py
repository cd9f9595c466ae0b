"""Section 3.2: put a word of a MetaNet source domain into a literal FrameNet sentence."""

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
from generation.pairs.framenet import Exemplar, FrameNet, Word, read_framenet
from generation.pairs.grammar import AUXILIARIES, Slot, Usage, construction, tags_of
from generation.pairs.masking import MaskFiller
from generation.pairs.meaning import MeaningCheck
from generation.pairs.metanet import read_metanet
from generation.pairs.options import MetaNetOptions
from generation.pairs.records import HeldOut, Pair, domain_name, split_of
from metaphorum.errors import InputError

# FrameNet's examples include headlines and fragments.
_WHOLE_SENTENCE = re.compile(r"[`\"' ]*[A-Z].*[.!?][\"' ]*")


@dataclass(eq=False)
class Target:
    """A target word in its sentence, and the mappings that apply: nearest, then rarest, first."""

    slot: Slot
    word: Word
    frame: str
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
        self._forms = cache(self._find_forms)
        linked = link_mappings(metanet, framenet, follow_parents=options.follow_parents)
        self.sentences = self._choose_sentences(linked, framenet)
        if not self.sentences:
            raise InputError(
                "No MetaNet mapping leads to a usable FrameNet sentence. "
                "Give the whole of both resources, or raise max_words."
            )
        self._filler = MaskFiller(options, options.max_pieces)
        self._meaning = MeaningCheck(options, self._filler) if options.check_meaning else None

    def build(self, sentences: Sequence[Target]) -> list[Pair]:
        choices = [self._candidates(target) for target in sentences]
        scores = self._filler.score(
            [target.slot for target in sentences],
            [sorted({form for forms in choice for form in forms}) for choice in choices],
        )
        found = [list(self._pairs(*each)) for each in zip(sentences, choices, scores, strict=True)]
        if self._meaning:
            found = self._meaning.kept([target.slot for target in sentences], found)
        return [pair for pairs in found for pair in pairs[: self._options.pairs_per_sentence]]

    def _choose_sentences(self, linked: list[LinkedMapping], framenet: FrameNet) -> list[Target]:
        """The mappings take turns, each offering its own frames' sentences before its neighbours'.

        So a build that is cut short by `max_sentences` still covers every mapping.
        """
        wanted = {frame for link in linked for frame in link.frames | link.neighbours}
        targets: dict[Slot, Target] = {}
        by_frame: dict[str, list[Target]] = defaultdict(list)
        for example in framenet.examples:
            slot = Slot(example.text, example.start, example.end)
            if example.frame in wanted and self._is_usable(slot, example):
                target = targets.setdefault(slot, Target(slot, example.word, example.frame))
                by_frame[example.frame].append(target)
        shuffler = random.Random(self._options.seed)
        queues: dict[LinkedMapping, list[Target]] = {}
        for link in linked:
            parts = {word.pos for word in link.source_words}
            queues[link] = []
            for frames in (link.frames, link.neighbours):
                found = [
                    target
                    for frame in sorted(frames)
                    for target in by_frame[frame]
                    if target.word.pos in parts and target.word not in link.source_words
                ]
                queues[link] += shuffler.sample(found, len(found))
        for link in sorted(linked, key=lambda link: len(queues[link])):
            for target in queues[link]:
                target.mappings.append(link)
        for target in targets.values():
            target.mappings.sort(key=target.is_neighbour_of)
        turns = (target for turn in zip_longest(*queues.values()) for target in turn if target)
        return list(dict.fromkeys(turns))[: self._options.max_sentences]

    def _is_usable(self, slot: Slot, example: Exemplar) -> bool:
        return (
            len(slot.text.split()) <= self._options.max_words
            and slot.is_plain
            and example.word.lemma not in AUXILIARIES
            and bool(_WHOLE_SENTENCE.fullmatch(slot.text) and tags_of(slot, example.word))
            and slot.text not in self._held_out
        )

    def _candidates(self, target: Target) -> list[list[str]]:
        """For each of the target's mappings, its source words inflected for the slot."""
        slot, word = target.slot, target.word
        shape = (word.pos, tags_of(slot, word), construction(slot, word))
        forms = [self._forms(link, *shape) for link in target.mappings]
        fitting = slot.accepted({form for same in forms for form in same})
        if self._meaning:
            fitting = self._meaning.related(slot.word.lower(), fitting)
            if fitting and word.pos == "n":
                fitting = self._meaning.of_one_kind(slot.word.lower(), fitting)
        return [[form for form in same if form in fitting] for same in forms]

    def _find_forms(
        self, link: LinkedMapping, pos: str, tags: frozenset[str], used_as: str
    ) -> list[str]:
        words = (word for word in link.source_words if word.pos == pos)
        return list(self._usage.forms(words, tags, used_as))

    def _pairs(
        self, target: Target, choice: list[list[str]], score: dict[str, float]
    ) -> Iterator[Pair]:
        """A pair for each mapping whose best word fits, unless another mapping gave that word."""
        used = set()
        for link, forms in zip(target.mappings, choice, strict=True):
            best = max(filter(score.__contains__, forms), key=score.__getitem__, default=None)
            if not best or best in used or math.exp(score[best]) < self._options.min_probability:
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
