"""Leaving a model's lowest layers as they are, which spares their backward pass."""

from typing import Any

import torch

from metaphorum.errors import InputError


def freeze_lowest(model: Any, count: int) -> None:
    """Freeze the lowest `count` layers of a transformer, and all that lies beneath them."""
    if not count:
        return
    depth = model.config.num_hidden_layers
    stacks = [part for part in model.modules() if isinstance(part, torch.nn.ModuleList)]
    layers = next((stack for stack in stacks if len(stack) == depth), torch.nn.ModuleList())
    if count > len(layers):
        raise InputError(
            f"frozen_layers is {count}, but the model has {len(layers)} layers that can be frozen."
        )
    layers[:count].requires_grad_(False)
    getattr(model.base_model, "embeddings", model.get_input_embeddings()).requires_grad_(False)
