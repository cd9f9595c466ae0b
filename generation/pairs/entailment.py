"""Whether two sentences say the same, according to a model of natural language inference."""

from collections.abc import Iterable, Sequence

import torch
from transformers import AutoModelForSequenceClassification

from generation.modelling.batching import map_by_length
from generation.modelling.devices import mixed_precision
from generation.modelling.loading import load_model, load_tokenizer, positions_of
from generation.pairs.options import MetaNetOptions
from metaphorum.errors import InputError
from metaphorum.text import detokenise
from metaphorum.wording import gettext

Sentences = tuple[str, str]


class Entailment:
    def __init__(self, options: MetaNetOptions) -> None:
        self._options = options
        self._model = load_model(AutoModelForSequenceClassification, options.entailment_model)
        labels = {name.lower(): place for place, name in self._model.config.id2label.items()}
        if "entailment" not in labels:
            raise InputError(
                gettext(
                    "{model} has no label “entailment”. As entailment_model, give a model that "
                    "was trained for natural language inference.",
                    model=options.entailment_model,
                )
            )
        self._label = labels["entailment"]
        self._tokenizer = load_tokenizer(options.entailment_model)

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
