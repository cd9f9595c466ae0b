"""The method's network: a causal language model with a metaphor identification head."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from generation.generators.nominal import equations
from generation.generators.nominal.language import Layout
from generation.modelling.loading import load_causal_model, load_tokenizer, lowest_layers

HEAD_FILE = "identification.safetensors"


class MetaphorModel(torch.nn.Module):
    def __init__(self, name: str, *, layers: int | None = None) -> None:
        """Load a checkpoint, or a plain language model, which gets a new head."""
        super().__init__()
        self.language = load_causal_model(name, **lowest_layers(name, layers))
        config = self.language.config
        self.layout = Layout(load_tokenizer(name), config.max_position_embeddings - 2)
        self.head = torch.nn.Linear(config.hidden_size, 2, device=self.language.device)
        if (Path(name) / HEAD_FILE).is_file():
            self.head.load_state_dict(load_file(Path(name) / HEAD_FILE))

    def save(self, folder: Path) -> None:
        self.language.save_pretrained(folder)
        self.layout.tokenizer.save_pretrained(folder)
        save_file(self.head.state_dict(), folder / HEAD_FILE, metadata={"version": "1"})

    def identify(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """The head's logits at w_0 … w_T, [B, 1+T, 2], and the mask of w_1 … w_T, [B, T].

        Sentences are read without their target word. Only metaphors have annotated ones, so the
        prompt would give the label away.
        """
        opening = self.layout.prompt("")
        rows = [opening + self.layout.sentence(text) for text in texts]
        ids, mask = self.layout.batch(rows, self.language)
        states = self.language.base_model(
            input_ids=ids, attention_mask=mask.long(), use_cache=False
        ).last_hidden_state
        return self.head(states[:, len(opening) - 1 :]), mask[:, len(opening) :]

    def weigh(self, texts: Sequence[str]) -> tuple[Tensor, Tensor, Tensor]:
        """Each sentence's probability [B], its tokens' importances [B, T] and their mask."""
        with torch.no_grad():
            logits, mask = self.identify(texts)
        prefixes = equations.prefix_probabilities(logits)
        return equations.at_last_token(prefixes, mask), equations.importances(prefixes), mask
