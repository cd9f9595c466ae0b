"""Extensions by name, found by importing the modules of a package on first use."""

import pkgutil
from importlib import import_module
from typing import Generic, TypeVar

from metaphorum.errors import InputError

T = TypeVar("T")


def import_submodules(package: str) -> None:
    for module in pkgutil.iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")


class Registry(Generic[T]):
    """`noun` names an entry in errors. Modules of `package` register their entries on import."""

    def __init__(self, noun: str, package: str | None = None) -> None:
        self._noun = noun
        self._package = package
        self._entries: dict[str, T] = {}

    def register(self, name: str, entry: T) -> T:
        if name in self._entries:
            raise ValueError(f"The {self._noun} {name!r} is registered twice.")
        self._entries[name] = entry
        return entry

    def get(self, name: str) -> T:
        entries = self.all()
        if name not in entries:
            raise InputError(
                f"There is no {self._noun} {name!r}. Choose from: {', '.join(entries)}."
            )
        return entries[name]

    def all(self) -> dict[str, T]:
        if self._package is not None:
            import_submodules(self._package)
            self._package = None
        return dict(sorted(self._entries.items()))
