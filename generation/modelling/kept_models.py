"""Models that stay loaded from one try of a text to the next."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

_kept: dict[Hashable, Any] = {}
_in_use: ContextVar[set[Hashable]] = ContextVar("in_use")


@contextmanager
def keeping_models() -> Iterator[None]:
    """What is loaded meanwhile is kept, in place of what was. The block must not change it."""
    token = _in_use.set(set())
    try:
        yield
    finally:
        release_models(but=_in_use.get())
        _in_use.reset(token)


def release_models(but: set[Hashable] | None = None) -> None:
    for key in _kept.keys() - (but or set()):
        del _kept[key]


def load_or_reuse(name: str | Path, how: object, load: Callable[[], Any]) -> Any:
    """A folder is loaded again once any of its files has changed."""
    in_use = _in_use.get(None)
    if in_use is None:
        return load()
    files = sorted(file for file in Path(name).glob("*") if file.is_file())
    stamps = [(file.name, file.stat().st_mtime_ns, file.stat().st_ctime_ns) for file in files]
    key = str(name), repr(how), tuple(stamps)
    if key not in _kept:
        release_models(but=in_use)  # First, since two models may not fit in memory.
        _kept[key] = load()
    in_use.add(key)
    return _kept[key]
