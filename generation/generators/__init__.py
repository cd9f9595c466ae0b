"""The generators, found by importing every public module of this package."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from generation.generators.base import Generator
from metaphorum.registry import Registry


@cache
def _registry() -> Registry[Generator]:
    registry = Registry[Generator]("generator")
    for module in iter_modules(__path__):
        if not module.name.startswith("_"):
            for generator in getattr(import_module(f"{__name__}.{module.name}"), "GENERATORS", ()):
                registry.register(generator.name, generator)
    return registry


def all_generators() -> dict[str, Generator]:
    return _registry().all()


def get_generator(name: str) -> Generator:
    return _registry().get(name)
