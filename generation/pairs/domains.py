"""From MetaNet's mappings to FrameNet's sentences and the source domains' words (Figure 1)."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from generation.pairs.framenet import FrameNet, Word
from generation.pairs.metanet import Mapping, MetaNet

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class LinkedMapping:
    mapping: Mapping
    frames: frozenset[str]
    """The FrameNet frames of the target domain."""
    neighbours: frozenset[str]
    """The frames one relation away from those. Their examples are input sentences too."""
    source_words: frozenset[Word]
    """The vocabulary S, less the target domain's own words, which may be no metaphor."""
    shared_words: frozenset[Word]
    """The rest of S. FrameNet lists conventional metaphors, such as "grasp", in both domains."""


def link_mappings(
    metanet: MetaNet, framenet: FrameNet, *, follow_parents: bool
) -> list[LinkedMapping]:
    """The mappings that have both FrameNet frames for their target and words for their source."""
    frames_with = defaultdict(list)
    for frame, words in framenet.words.items():
        for word in words:
            frames_with[word].append(frame)

    def frames_of(domain: str) -> frozenset[str]:
        return metanet.framenet_links.get(domain, frozenset()).intersection(framenet.words)

    def frames_about(domain: str) -> frozenset[str]:
        """MetaNet links one domain in four, so frames of the same name or words count too."""
        words = metanet.words.get(domain, frozenset())
        listed = {(word.lemma, frame) for word in words for frame in frames_with[word]}
        counts = Counter(frame for _, frame in listed)
        least = max(min(2, len(words)), max(counts.values(), default=0) / 2)
        alike = (frame for frame, count in counts.items() if count >= least)
        return frames_of(domain).union(alike, {domain} & framenet.words.keys())

    def words_of(domain: str) -> frozenset[Word]:
        linked = (framenet.words[frame] for frame in frames_of(domain))
        return metanet.words.get(domain, frozenset()).union(*linked)

    def nearest(domain: str, look_up: Callable[[str], frozenset[T]]) -> frozenset[T]:
        for generation in metanet.generations(domain):
            found = frozenset[T]().union(*map(look_up, generation))
            if found or not follow_parents:
                return found
        return frozenset()

    linked = []
    for mapping in metanet.mappings:
        frames = nearest(mapping.target, frames_about)
        target_words = words_of(mapping.target).union(*(framenet.words[name] for name in frames))
        source = nearest(mapping.source, words_of)
        if frames and (own := source - target_words):
            near = frozenset[str]().union(*(framenet.neighbours.get(name, ()) for name in frames))
            linked.append(LinkedMapping(mapping, frames, near - frames, own, source - own))
    return linked
