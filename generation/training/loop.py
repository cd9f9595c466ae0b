"""The training loop.

A step depends only on its number: its batch, its dropout and its learning rate. So a run that is
resumed from saved state ends with the same weights as one that was never interrupted.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch

from generation.modelling.batching import derive_seed
from generation.modelling.devices import mixed_precision
from generation.modelling.options import LoopOptions
from generation.training import state
from generation.training.run import STATE_FILE, Progress, TrainingRun
from metaphorum.errors import InputError
from metaphorum.wording import gettext

Loss = torch.Tensor | Mapping[str, torch.Tensor]
"""What to minimise, or named parts whose sum is minimised and which are plotted apart."""


@dataclass(frozen=True)
class Phase:
    """A stretch of training with its own loss, optimiser, warm-up and decay."""

    name: str
    steps: int
    loss: Callable[[int], Loss]
    """From the step's number within the phase to its loss. Called under mixed precision."""
    learning_rate: float | None = None


def train(
    model: torch.nn.Module, phases: Sequence[Phase], options: LoopOptions, run: TrainingRun
) -> None:
    """Train in place, resuming if `run.state` holds a state, and leave the model in eval mode.

    Parameters that a step's loss does not reach are left alone, so one module can hold several
    networks that take turns.
    """
    lengths = [min(phase.steps, options.max_steps or phase.steps) for phase in phases]
    plan = [options.seed, [[phase.name, n] for phase, n in zip(phases, lengths, strict=True)]]
    path = run.state / STATE_FILE
    total = sum(lengths)
    done = state.saved_step(path, plan)
    if done:
        state.restore_weights(path, model)
        run.log(f"Resumed at step {done} of {total}.")
    saved_at = time.monotonic()
    first = 0
    for phase, length in zip(phases, lengths, strict=True):
        optimiser = _optimiser(model, options)
        if first < done < first + length:
            state.restore_optimiser(path, optimiser)
        for step in range(done - first, length):
            torch.manual_seed(derive_seed(options.seed, done))
            peak = phase.learning_rate or options.learning_rate
            for group in optimiser.param_groups:
                group["lr"] = peak * rate_share(step, length, options.warmup)
            losses = _take_step(model, optimiser, phase, step, options)
            done += 1
            run.on_progress(Progress(phase.name, done, total, losses, length))
            if time.monotonic() - saved_at >= run.save_seconds:
                state.save_state(path, model, optimiser, done, plan)
                run.on_saved(path)
                saved_at = time.monotonic()
        first += length
    model.eval()


def rate_share(step: int, steps: int, warmup: float) -> float:
    """The share of the peak learning rate: a linear rise, then a linear fall towards zero."""
    rising = int(steps * warmup)
    return (step + 1) / (rising + 1) if step < rising else (steps - step) / (steps - rising)


def _optimiser(model: torch.nn.Module, options: LoopOptions) -> torch.optim.Optimizer:
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    groups = [
        {"params": [w for w in weights if w.ndim > 1], "weight_decay": options.weight_decay},
        {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, fused=True)


def _take_step(
    model: torch.nn.Module,
    optimiser: torch.optim.Optimizer,
    phase: Phase,
    step: int,
    options: LoopOptions,
) -> dict[str, float]:
    model.train()
    with mixed_precision(next(model.parameters()).device, options.precision):
        loss = phase.loss(step)
    parts = loss if isinstance(loss, Mapping) else {"loss": loss}
    total = torch.stack([part.float() for part in parts.values()]).sum()
    if not total.isfinite():
        raise InputError(
            gettext(
                "The loss stopped being a number at step {step} of {phase}. Lower learning_rate, "
                "or set precision to float32.",
                step=step + 1,
                phase=phase.name,
            )
        )
    total.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), options.clip_norm)
    optimiser.step()
    optimiser.zero_grad()
    return {name: part.item() for name, part in parts.items()}
