"""The state that training resumes from: weights and optimiser in one safetensors file."""

import json
from collections import defaultdict
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file

from metaphorum.errors import InputError
from metaphorum.wording import gettext

_VERSION = "1"


def save_state(
    path: Path, model: torch.nn.Module, optimiser: torch.optim.Optimizer, step: int, plan: object
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in _weights(model).items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": tensor for name, tensor in moments.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".partial")
    save_file(
        {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()},
        unfinished,
        {"version": _VERSION, "step": str(step), "plan": json.dumps(plan)},
    )
    unfinished.replace(path)


def saved_step(path: Path, plan: object) -> int:
    """How many steps the state has done; 0 when there is none."""
    if not path.exists():
        return 0
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    if (metadata["version"], metadata["plan"]) != (_VERSION, json.dumps(plan)):
        raise _from_another_run(path)
    return int(metadata["step"])


def restore_weights(path: Path, model: torch.nn.Module) -> None:
    with safe_open(path, "pt") as file, torch.no_grad():
        for name, tensor in _weights(model).items():
            tensor.copy_(file.get_tensor(f"model/{name}"))


def restore_optimiser(path: Path, optimiser: torch.optim.Optimizer) -> None:
    moments: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
    with safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118 (not a dict)
            if key.startswith("optimiser/"):
                _, index, name = key.split("/")
                moments[int(index)][name] = file.get_tensor(key).clone()
    # The fused optimiser does not check shapes, and would write outside its tensors.
    shapes = dict(enumerate(w.shape for group in optimiser.param_groups for w in group["params"]))
    if any(saved["exp_avg"].shape != shapes.get(index) for index, saved in moments.items()):
        raise _from_another_run(path)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(moments)})


def _from_another_run(path: Path) -> InputError:
    return InputError(
        gettext("{path} was saved with other data or options. Delete it to start again.", path=path)
    )


def _weights(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Unlike `state_dict`, this names tied weights once, as safetensors requires."""
    return {**dict(model.named_parameters()), **dict(model.named_buffers())}
