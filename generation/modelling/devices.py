"""Where and how precisely models run. Nothing runs at import: CUDA cannot survive a fork."""

from contextlib import AbstractContextManager
from typing import Any

import torch

from generation.modelling.options import Precision


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def uses_bfloat16(device: torch.device, precision: Precision = "auto") -> bool:
    """Only with hardware support: emulated bfloat16 is slower than float32."""
    if precision == "float32":
        return False
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision(
    device: torch.device, precision: Precision = "auto"
) -> AbstractContextManager[Any]:
    """Autocast for forward passes. Never float16, in which T5 overflows."""
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bfloat16(device, precision))
