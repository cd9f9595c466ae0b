"""Leaving a model's lowest layers as they are, which spares their backward pass."""

from typing import Any

import torch

from metaphorum.errors import InputError
from metaphorum.wording import gettext


def freeze_lowest(model: Any, count: int) -> None:
    """Freeze the lowest `count` layers of a transformer, and all that lies beneath them.

    An encoder-decoder model's layers are counted up through the encoder, then the decoder.
    """
    if not count:
        return
    if model.config.is_encoder_decoder:
        halves = [model.get_encoder(), model.get_decoder()]
        stacks = [next(filter(_is_stack, half.modules())) for half in halves]
    else:
        halves, depth = [], model.config.num_hidden_layers
        stacks = [part for part in filter(_is_stack, model.modules()) if len(part) == depth][:1]
    layers = [layer for stack in stacks for layer in stack]
    if count > len(layers):
        raise InputError(
            gettext(
                "frozen_layers is {count}, but the model has {most} layers that can be frozen.",
                count=count,
                most=len(layers),
            )
        )
    if halves and count >= len(stacks[0]):
        # With its last norm, through which every layer of the decoder would pass gradients back.
        halves[0].requires_grad_(False)
    for layer in layers[:count]:
        layer.requires_grad_(False)
    getattr(model.base_model, "embeddings", model.get_input_embeddings()).requires_grad_(False)


def _is_stack(module: torch.nn.Module) -> bool:
    return isinstance(module, torch.nn.ModuleList)
