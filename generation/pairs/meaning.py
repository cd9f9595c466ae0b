"""Whether a sentence keeps its meaning when one of its words is replaced.

Sentence embeddings hardly tell: with one word changed, nearly every pair scores above 0.9.
Entailment does, but lets through words that are merely odd. Two other checks catch most of those:
how alike the two words are, and how likely the new one is when the sentence is said a second time.
"""

import math
from collections.abc import Iterable, Sequence

import torch
from transformers import AutoModelForSequenceClassification

from generation.modelling.batching import map_by_length
from generation.modelling.devices import mixed_precision
from generation.modelling.loading import load_model, load_tokenizer, positions_of
from generation.pairs.embedding import Vectors, load_embedder
from generation.pairs.grammar import Slot
from generation.pairs.masking import MaskFiller
from generation.pairs.options import MetaNetOptions
from generation.pairs.records import Pair
from metaphorum.errors import InputError
from metaphorum.text import detokenise

Sentences = tuple[str, str]


class MeaningCheck:
    def __init__(self, options: MetaNetOptions, filler: MaskFiller) -> None:
        self._filler = filler
        self._options = options
        self._model = load_model(AutoModelForSequenceClassification, options.entailment_model)
        labels = {name.lower(): place for place, name in self._model.config.id2label.items()}
        if "entailment" not in labels:
            raise InputError(
                f"{options.entailment_model} has no label “entailment”. As entailment_model, "
                "give a model that was trained for natural language inference."
            )
        self._label = labels["entailment"]
        self._tokenizer = load_tokenizer(options.entailment_model)
        self._embed = load_embedder(options)
        self._vectors: dict[str, Vectors] = {}
        self._is_person: dict[str, bool] = {}

    def related(self, word: str, others: Iterable[str]) -> set[str]:
        """Those of the other words that are near enough to `word` in meaning."""
        others = set(others)
        if new := sorted({word, *others}.difference(self._vectors)):
            self._vectors.update(zip(new, self._embed(new), strict=True))
        vector, least = self._vectors[word], self._options.min_word_similarity
        return {other for other in others if self._vectors[other] @ vector >= least}

    def of_one_kind(self, noun: str, others: set[str]) -> set[str]:
        """Those that name a person if `noun` does, and a thing if not.

        Every other check takes "victory" for "winner".
        """
        new = sorted({noun, *others}.difference(self._is_person))
        slots = [Slot(f"the {word} who was there", len(word) + 5, len(word) + 8) for word in new]
        scores = self._filler.score(slots, [["who", "which"]] * len(new))
        for word, score in zip(new, scores, strict=True):
            self._is_person[word] = score.get("who", 0) > score.get("which", 0)
        return {other for other in others if self._is_person[other] == self._is_person[noun]}

    def kept(self, slots: Sequence[Slot], found: Sequence[Sequence[Pair]]) -> list[list[Pair]]:
        """Of each slot's pairs, those that keep their meaning."""
        scores = self._filler.score(
            [_repeated(slot) for slot in slots],
            [[pair.metaphor_word for pair in pairs] for pairs in found],
        )
        least = self._options.min_repeat_probability
        likely = [
            [pair for pair in pairs if math.exp(score.get(pair.metaphor_word, -math.inf)) >= least]
            for pairs, score in zip(found, scores, strict=True)
        ]
        same = self.equivalent(pair.sides for pairs in likely for pair in pairs)
        return [[pair for pair in pairs if pair.sides in same] for pairs in likely]

    def equivalent(self, pairs: Iterable[Sentences]) -> set[Sentences]:
        """The pairs of which each side entails the other."""
        forwards = self._entailing(list(dict.fromkeys(pairs)))
        return {(a, b) for b, a in self._entailing([(b, a) for a, b in forwards])}

    def _entailing(self, pairs: Sequence[Sentences]) -> list[Sentences]:
        tokens = {pair: self._tokenizer(*map(detokenise, pair), verbose=False) for pair in pairs}
        # Cutting a long pair could remove the one word in which its sides differ.
        limit = positions_of(self._model)
        pairs = [pair for pair in pairs if not limit or len(tokens[pair]["input_ids"]) <= limit]

        def score(batch: list[Sentences]) -> list[float]:
            inputs = self._tokenizer.pad([tokens[pair] for pair in batch], return_tensors="pt")
            device = self._model.device
            with torch.inference_mode(), mixed_precision(device, self._options.precision):
                logits = self._model(**inputs.to(device)).logits
            chances: list[float] = logits.float().softmax(-1)[:, self._label].tolist()
            return chances

        lengths = [len(tokens[pair]["input_ids"]) for pair in pairs]
        chances = map_by_length(score, pairs, lengths, self._options.batch_size)
        least = self._options.min_entailment
        return [pair for pair, chance in zip(pairs, chances, strict=True) if chance >= least]


def _repeated(slot: Slot) -> Slot:
    """Having read the old word, a masked model prefers words that mean the same."""
    shift = len(slot.text) + 1
    return Slot(f"{slot.text} {slot.text}", slot.start + shift, slot.end + shift)
