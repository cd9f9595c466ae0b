"""The method's identification head, put to work on its own."""

from collections.abc import Sequence
from pathlib import Path

import torch

from generation.generators.base import Explanation
from generation.generators.nominal.language import token_texts
from generation.generators.nominal.network import HEAD_FILE, MetaphorModel
from generation.modelling.batching import map_batches
from generation.modelling.devices import mixed_precision
from generation.modelling.options import ModelOptions
from generation.training.lengths import count_longer
from metaphorum.errors import InputError
from metaphorum.wording import gettext


class Identifier:
    def __init__(self, options: ModelOptions) -> None:
        if not (Path(options.model) / HEAD_FILE).is_file():
            raise InputError(
                gettext(
                    "The model has no identification head. Train the nominal generator, and use "
                    "its checkpoint."
                )
            )
        self._options = options
        self.network = MetaphorModel(options.model).eval()

    def _weigh(self, texts: Sequence[str]) -> tuple[torch.Tensor, ...]:
        with mixed_precision(self.network.language.device, self._options.precision):
            return self.network.weigh(texts)

    def probabilities(self, texts: Sequence[str]) -> list[float]:
        """Equation 3 for each text."""
        size = self._options.batch_size
        return map_batches(lambda batch: self._weigh(batch)[0].tolist(), texts, size)

    def count_cut(self, texts: Sequence[str]) -> int:
        """How many texts are longer than the model holds, and are judged by their start."""
        layout = self.network.layout
        return count_longer(layout.tokenizer, texts, layout.max_length - 1)

    def explain(self, text: str) -> Explanation:
        """Table 8. Each weight is max(0, I_i), which Equation 5 then flattens."""
        probability, importance, _ = self._weigh([text])
        layout = self.network.layout
        return Explanation(
            tokens=token_texts(layout.tokenizer, text)[: layout.max_length - 1],
            weights=importance[0, :-1].clamp(min=0).tolist(),
            summary=f"P(metaphor) = {probability.item():.3f}",
            read_in_part=bool(self.count_cut([text])),
        )
