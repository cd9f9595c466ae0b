"""Perplexity under a language model: exp of the mean negative log-probability of each token.

The text follows the model's start token, so its first token counts too. Its end is not scored.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from pydantic import Field

from generation.metrics.base import Metric, Sample, Undefined, Value
from generation.metrics.neural import NeuralOptions, PretrainedScorer, model_settings
from generation.modelling.batching import map_by_length
from generation.modelling.options import ModelName
from metaphorum.errors import InputError
from metaphorum.wording import gettext, gettext_noop

_MODELS = {"en": "openai-community/gpt2", "zh": "uer/gpt2-chinese-cluecorpussmall"}
_LONGEST_WINDOW = 1024


class PerplexityOptions(NeuralOptions):
    model: ModelName | None = Field(
        None, description=f"By default {_MODELS['en']}, or {_MODELS['zh']} for Chinese."
    )


class Perplexity(PretrainedScorer):
    defaults = _MODELS
    Options = PerplexityOptions

    def __init__(self, options: Any, language: str) -> None:
        import transformers

        from generation.modelling import loading

        super().__init__(options, language)
        name = self.model_name
        config = loading.load_config(name)
        masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        if config.is_encoder_decoder or (masked and not getattr(config, "is_decoder", False)):
            raise InputError(
                gettext(
                    "{name} was not trained to read from left to right, so it has no perplexity. "
                    "Set perplexity.model to a model such as {usual}.",
                    name=name,
                    usual=_MODELS.get(language, _MODELS["en"]),
                )
            )
        self._model = loading.load_causal_model(name)
        self.tokenizer = loading.load_tokenizer(name)
        start = loading.start_token_id(self.tokenizer)
        self._start = (loading.end_token_id(self.tokenizer) or 0) if start is None else start
        positions = getattr(config, "max_position_embeddings", _LONGEST_WINDOW)
        self._window = min(positions, _LONGEST_WINDOW)
        self._settings = {**model_settings(name, options), "window": self._window}

    def settings(self) -> Mapping[str, object]:
        return self._settings

    def score_readable(self, samples: Sequence[Sample]) -> list[Value]:
        from generation.modelling.devices import mixed_precision

        texts = self.tokenizer(
            [s.output for s in samples], add_special_tokens=False, verbose=False
        )["input_ids"]
        # A longer text is read in windows; each begins with the last token of the one before.
        windows = [
            [
                [self._start, *ids][at : at + self._window]
                for at in range(0, len(ids), self._window - 1)
            ]
            for ids in texts
        ]
        flat = [window for parts in windows for window in parts]
        lengths, size = list(map(len, flat)), self.options.batch_size
        with mixed_precision(self._model.device, self.options.precision):
            losses = iter(map_by_length(self._summed_losses, flat, lengths, size))
        return [
            math.exp(sum(islice(losses, len(parts))) / len(ids))
            if ids
            else Undefined(gettext_noop("the output has no tokens"))
            for ids, parts in zip(texts, windows, strict=True)
        ]

    def _summed_losses(self, batch: list[list[int]]) -> list[float]:
        import torch

        device, width = self._model.device, max(map(len, batch))
        # Padding comes last, where no real token can see it.
        ids = torch.tensor(
            [row + [self._start] * (width - len(row)) for row in batch], device=device
        )
        with torch.no_grad():
            inputs = ids[:, :-1]
            logits = self._model(
                inputs, attention_mask=torch.ones_like(inputs), use_cache=False
            ).logits
        return [
            torch.nn.functional.cross_entropy(
                logits[n, : len(row) - 1].float(), ids[n, 1 : len(row)], reduction="sum"
            ).item()
            for n, row in enumerate(batch)
        ]


METRICS = [Metric("perplexity", "Perplexity under a language model", "lower", Perplexity)]
