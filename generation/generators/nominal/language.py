"""How a left-to-right model reads a metaphor: start, target word, delimiter, sentence, end."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional

from generation.generators.nominal.sentences import Sentence
from generation.modelling.batching import Batches
from generation.modelling.decoding import pad
from generation.modelling.examples import Example
from generation.modelling.loading import end_token_id, refuse_overlong, start_token_id
from generation.modelling.options import LoopOptions
from generation.training.lengths import count_longer, report_cut, token_limit
from generation.training.loop import Phase
from generation.training.run import TrainingRun

# For the start token, the target word and the delimiter.
_PROMPT_TOKENS = 64


@dataclass(frozen=True)
class Layout:
    tokenizer: Any
    max_length: int

    @classmethod
    def for_training(cls, tokenizer: Any, model: Any, options: LoopOptions) -> Self:
        return cls(tokenizer, token_limit(model, options, reserved=_PROMPT_TOKENS))

    def report_cut(self, rows: Iterable[Sentence | Example], run: TrainingRun) -> dict[str, int]:
        count = count_longer(self.tokenizer, (row.text for row in rows), self.max_length - 1)
        return report_cut(run, count, self.max_length)

    def tokens(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    @property
    def end(self) -> int:
        """Ends a sentence, and is also the delimiter."""
        return int(end_token_id(self.tokenizer) or 0)

    def prompt(self, target: str) -> list[int]:
        start = start_token_id(self.tokenizer)
        return [self.end if start is None else start, *self.tokens(target), self.end]

    def sentence(self, text: str) -> list[int]:
        return [*self.tokens(text)[: self.max_length - 1], self.end]

    def batch(self, rows: Sequence[Sequence[int]], model: Any) -> tuple[Tensor, Tensor]:
        ids, mask = pad(rows, self.tokenizer.pad_token_id, model.device)
        refuse_overlong(model, ids.shape[1])
        return ids, mask.bool()


def token_texts(tokenizer: Any, text: str) -> list[str]:
    """The text cut where its tokens end, so that unknown characters are shown as they are."""
    spans = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    ends = [end for _, end in spans["offset_mapping"]]
    return [text[start:end] for start, end in pairwise([0, *ends])]


def surprisals(model: Any, layout: Layout, rows: Sequence[Sentence]) -> tuple[Tensor, Tensor]:
    """-log P(w_i | target, w_1 … w_(i-1)) and its mask, both [B, T]. The prompt has no loss."""
    prompts = [layout.prompt(row.target) for row in rows]
    sentences = [layout.sentence(row.text) for row in rows]
    inputs = [prompt + sentence[:-1] for prompt, sentence in zip(prompts, sentences, strict=True)]
    ids, attention = layout.batch(inputs, model)
    wanted, mask = layout.batch(sentences, model)
    logits = model(input_ids=ids, attention_mask=attention.long(), use_cache=False).logits
    # The delimiter, which is a prompt's last token, predicts the sentence's first.
    first = torch.tensor([len(prompt) - 1 for prompt in prompts], device=model.device)
    predicts = attention & (torch.arange(ids.shape[1], device=model.device) >= first[:, None])
    losses = functional.cross_entropy(logits[predicts].float(), wanted[mask], reduction="none")
    return losses.new_zeros(mask.shape).masked_scatter(mask, losses), mask


def language_loss(model: Any, layout: Layout, rows: Sequence[Sentence]) -> Tensor:
    losses, mask = surprisals(model, layout, rows)
    return losses.sum() / mask.sum()


def fine_tuning(
    model: Any, layout: Layout, metaphors: Sequence[Sentence], options: LoopOptions
) -> Phase:
    batches = Batches(metaphors, options.batch_size, seed=options.seed, length=len)
    steps = options.epochs * batches.per_epoch
    return Phase("fine-tuning", steps, lambda step: language_loss(model, layout, batches[step]))
