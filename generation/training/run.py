"""What passes between a trainer and whoever runs it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

STATE_FILE = "state.safetensors"
CUT_RESULT = "examples_cut"
"""In `Trained.results` if any training example was too long to be read whole."""


@dataclass(frozen=True)
class Progress:
    phase: str
    step: int
    """Steps done, over all phases."""
    total: int
    losses: Mapping[str, float]
    phase_length: int


@dataclass(frozen=True)
class TrainingRun:
    output: Path
    """The folder in which the trainer saves the finished model."""
    state: Path
    """The folder that the loop resumes from."""
    on_progress: Callable[[Progress], None] = lambda progress: None
    """Called after each step. It cancels training by raising."""
    on_saved: Callable[[Path], None] = lambda file: None
    """Called with the state file each time that it is saved."""
    log: Callable[[str], None] = lambda text: None
    save_seconds: float = 120


@dataclass(frozen=True)
class Trained:
    results: Mapping[str, Any] = field(default_factory=dict)
    """Figures to show with the checkpoint, such as a held-out accuracy."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Generation options that belong with these weights, such as the prompt template."""
