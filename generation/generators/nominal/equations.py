"""Equations 2 to 7 of Li, Lin and Guerin (2022), on padded batches.

B is the batch and T the tokens of a sentence w_1 … w_T, the last of which ends it. The token
before the sentence is w_0. A mask is true on real tokens.
"""

import torch
from torch import Tensor
from torch.nn import functional


def prefix_probabilities(logits: Tensor) -> Tensor:
    """Equation 2: p_i, the probability that w_0 … w_i holds a metaphor. [B, 1+T, 2] → [B, 1+T]"""
    return logits.float().softmax(-1)[..., 1]


def at_last_token(values: Tensor, mask: Tensor) -> Tensor:
    """Each sentence's value at its own end; of p_i, that is Equation 3. [B, 1+T, …] → [B, …]"""
    return values[torch.arange(len(values)), mask.sum(-1)]


def importances(probabilities: Tensor) -> Tensor:
    """Equation 4: I_i = p_i - p_(i-1). [B, 1+T] → [B, T]"""
    return probabilities.diff(dim=-1)


def token_weights(importance: Tensor, mask: Tensor, temperature: float = 1.0) -> Tensor:
    """Equation 5: I'_i, a softmax of max(0, I_i) over the sentence. [B, T] → [B, T]"""
    return (importance.clamp(min=0) / temperature).masked_fill(~mask, -torch.inf).softmax(-1)


def identification_loss(logits: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
    """Equation 6 for each labelled sentence. [B, 1+T, 2] → [B]"""
    return functional.cross_entropy(at_last_token(logits, mask).float(), labels, reduction="none")


def modelling_loss(surprisals: Tensor, probability: Tensor, weights: Tensor) -> Tensor:
    """Equation 7 for each sentence, from -log P(w_i | w_0 … w_(i-1)). [B, T], [B], [B, T] → [B]

    The weights are constants. With a gradient through them, the cheapest way to lower the loss
    would be to call every sentence literal.
    """
    return probability.detach() * (weights.detach() * surprisals).sum(-1)
