"""How well words fit a slot, according to a masked language model."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForMaskedLM

from generation.modelling.batching import map_batches
from generation.modelling.decoding import pad
from generation.modelling.devices import uses_bfloat16
from generation.modelling.loading import load_model, load_tokenizer
from generation.pairs.grammar import Slot
from generation.pairs.options import BuilderOptions
from metaphorum.errors import InputError
from metaphorum.wording import gettext


class MaskFiller:
    """Scores all of a slot's candidates from one batched pass, not from a pass for each.

    A slot is masked once for each length, in word pieces, among its candidates. A candidate's
    score is the log-probability of its least likely piece: once that is known the others mostly
    follow, so their product would count the same surprise twice and no long word would ever win.
    """

    def __init__(self, options: BuilderOptions, max_pieces: int) -> None:
        self._tokenizer = load_tokenizer(options.model)
        if self._tokenizer.mask_token_id is None:
            raise InputError(
                gettext(
                    "{model} has no mask token. Choose a model such as BERT.", model=options.model
                )
            )
        self._model = load_model(AutoModelForMaskedLM, options.model)
        if uses_bfloat16(self._model.device, options.precision):
            self._model.to(torch.bfloat16)
        self._batch_size = options.batch_size
        self._max_pieces = max_pieces
        self._max_tokens = self._model.config.max_position_embeddings - 2
        self._pieces: dict[str, list[int]] = {}

    def score(
        self, slots: Sequence[Slot], candidates: Sequence[Sequence[str]]
    ) -> list[dict[str, float]]:
        """Each slot's candidates with their log-probabilities, less those with too many pieces."""
        rows = []
        for at, (slot, forms) in enumerate(zip(slots, candidates, strict=True)):
            by_length: dict[int, list[str]] = {}
            for form in forms:
                by_length.setdefault(len(self._pieces_of(form)), []).append(form)
            for length, same in by_length.items():
                if 0 < length <= self._max_pieces and (tokens := self._masked(slot, length)):
                    rows.append((at, tokens, same))
        scores: list[dict[str, float]] = [{} for _ in slots]
        found = map_batches(self._score_batch, rows, self._batch_size, lambda row: len(row[1]))
        for (at, _, forms), values in zip(rows, found, strict=True):
            scores[at].update(zip(forms, values, strict=True))
        return scores

    def _pieces_of(self, form: str) -> list[int]:
        if form not in self._pieces:
            # Byte-pair vocabularies hold a word together with the space before it.
            pieces = self._tokenizer(" " + form, add_special_tokens=False)["input_ids"]
            self._pieces[form] = [] if self._tokenizer.unk_token_id in pieces else pieces
        return self._pieces[form]

    def _masked(self, slot: Slot, length: int) -> list[int]:
        """The tokens; none if the model cannot hold them or the text has a mask of its own."""
        masks = self._tokenizer.mask_token * length
        tokens: list[int] = self._tokenizer(slot.filled_with(masks))["input_ids"]
        usable = tokens.count(self._tokenizer.mask_token_id) == length
        return tokens if usable and len(tokens) <= self._max_tokens else []

    @torch.inference_mode()
    def _score_batch(self, rows: list[tuple[int, list[int], list[str]]]) -> list[list[float]]:
        device = self._model.device
        ids, attention = pad([row[1] for row in rows], self._tokenizer.pad_token_id, device)
        masked = ids == self._tokenizer.mask_token_id

        def keep_masks(module: Any, inputs: Any, output: Any) -> None:
            # The output head costs half as much as a small encoder, and only the masks need it.
            output.last_hidden_state = output.last_hidden_state[masked][None]

        with self._model.base_model.register_forward_hook(keep_masks):
            logits = self._model(input_ids=ids, attention_mask=attention).logits[0]
        slots = logits.float().log_softmax(-1).split(masked.sum(1).tolist())  # (masks, vocabulary)
        scores = []
        for (_, _, forms), slot in zip(rows, slots, strict=True):
            pieces = torch.tensor([self._pieces[form] for form in forms], device=device)
            scores.append(slot.gather(1, pieces.T).amin(0).tolist())
        return scores
