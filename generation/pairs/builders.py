"""The pair builders by name. Importable without torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Protocol

from generation.pairs.options import BuilderOptions, MetaNetOptions, PoetryOptions
from generation.pairs.records import Pair
from metaphorum.registry import Registry

# Enough for sorting by length to pay, and few enough that little is lost in a crash.
SENTENCES_PER_STEP = 1000


class Builder(Protocol):
    @property
    def sentences(self) -> Sequence[Any]:
        """What there is to work through, in the same order whenever the options are the same."""

    def build(self, sentences: Sequence[Any]) -> list[Pair]:
        """The pairs from a slice of `sentences`. Slices are independent, so a build can resume."""


@dataclass(frozen=True)
class BuilderKind:
    options: type[BuilderOptions]
    builder: str

    def load(self, options: BuilderOptions) -> Builder:
        builder: Builder = resolve_name(self.builder)(options)
        return builder


BUILDERS = Registry[BuilderKind]("pair builder")
BUILDERS.register(
    "metanet", BuilderKind(MetaNetOptions, "generation.pairs.metanet_builder:MetaNetBuilder")
)
BUILDERS.register(
    "poetry", BuilderKind(PoetryOptions, "generation.pairs.poetry_builder:PoetryBuilder")
)
