"""What a generator is.

A module or package in `generation.generators` lists its generators in `GENERATORS`. The web
process imports it, so it must not import torch: it names the code that does as "module:function".
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Protocol, runtime_checkable

from generation.modelling.examples import Example
from generation.modelling.options import LoopOptions, Options
from generation.training import provenance
from generation.training.run import Trained, TrainingRun
from metaphorum.chat.messages import Request
from metaphorum.errors import InputError
from metaphorum.wording import gettext


class Writer(Protocol):
    """A loaded generator."""

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        """Each item's outputs, best first. The same items must always give the same outputs.

        An output that a limit stopped is a `CutText`.
        """


@dataclass(frozen=True)
class Explanation:
    tokens: Sequence[str]
    weights: Sequence[float]
    """One for each token, on the scale of a probability."""
    summary: str = ""
    """A verdict on the whole text, such as "Metaphor: 0.97"."""
    read_in_part: bool = False
    """The text is too long for the model, which read only its start."""


@runtime_checkable
class Explainer(Protocol):
    """A loaded model that can say how much each token of a text weighs."""

    def explain(self, text: str) -> Explanation: ...


@dataclass(frozen=True)
class Choice:
    label: str
    fields: Mapping[str, str]
    """The item's fields that this choice sets, such as a source and a target domain."""


@dataclass(frozen=True)
class TryField:
    """An optional input on the try-it page: a field of the item, or a menu that sets several."""

    name: str
    label: str
    choices: Callable[[Path], Sequence[Choice]] | None = None
    """Makes the menu from `choices_file`, a small file that the trainer saves in the checkpoint."""
    choices_file: str = ""


@dataclass(frozen=True, kw_only=True)
class Generator:
    name: str
    summary: str
    options: type[Options] | None = None
    load: str | None = None
    """Names a callable from `options` to a `Writer`, an `Explainer` or both."""
    requests: Callable[[Any, Example], list[Request]] | None = None
    """In place of `load`, for a hosted model: given the options, a request for each output."""
    writes: bool = True
    """False for a model that only explains, such as a classifier."""
    explains_any_text: bool = False
    """The try-it page then also takes a text that `check_item` refuses, and only explains it."""
    check_item: Callable[[Any, Example], object] | None = None
    """Given the options, raises `InputError` for an item that cannot be used."""
    train_options: type[LoopOptions] | None = None
    check_training_item: Callable[[Any, Example], object] | None = None
    """As `check_item`, with `train_options` and an item of their `data`."""
    train: str | None = None
    """Names a callable from `train_options` and a `TrainingRun` to `Trained`."""
    input_label: str = "Text"
    try_fields: Sequence[TryField] = ()

    @property
    def is_hosted(self) -> bool:
        return self.requests is not None

    @property
    def runs(self) -> bool:
        return self.is_hosted or self.load is not None

    @property
    def generates(self) -> bool:
        return self.writes and self.runs

    def describe(self) -> dict[str, Any]:
        """For commands and the API; the options are given as JSON Schema."""
        return {
            "name": self.name,
            "summary": self.summary,
            "generates": self.generates,
            "trains": self.train is not None,
            "options": self.options and self.options.model_json_schema(),
            "train_options": self.train_options and self.train_options.model_json_schema(),
        }


def load_generator(generator: Generator, options: Options) -> Any:
    """Load with options whose references are already local paths or hub names."""
    if generator.load is None:
        raise InputError(
            gettext(
                "{generator} can only be trained; it does not generate.", generator=generator.name
            )
        )
    return resolve_name(generator.load)(options)


def train_generator(
    generator: Generator, options: LoopOptions, run: TrainingRun, named: LoopOptions | None = None
) -> provenance.Manifest:
    """Train into `run.output`. `named` holds the options as the user gave them, for the record."""
    import torch

    if generator.train is None:
        raise InputError(gettext("{generator} cannot be trained.", generator=generator.name))
    data_hash = provenance.data_hash(options)
    run.output.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(options.seed)
    trained: Trained = resolve_name(generator.train)(options, run)
    recorded = (named or options).model_dump(mode="json")
    manifest = provenance.Manifest(
        generator=generator.name,
        base_model=recorded.get("model") or "",
        data_hash=data_hash,
        seed=options.seed,
        options=recorded,
        versions=provenance.library_versions(),
        results=dict(trained.results),
        defaults=dict(trained.defaults),
    )
    provenance.write_manifest(run.output, manifest)
    return manifest
