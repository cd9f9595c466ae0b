"""Metaphorum: human evaluation of generated text, from outputs to a published result."""

from importlib import import_module

__version__ = "0.2.0"

# Loaded on first use, as every command imports this package and few of them need pandas.
_MODULES = {
    "analyze": "notebook.analysis",
    "Client": "notebook.client",
    "Report": "notebook.report",
    "InputError": "errors",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'metaphorum' has no attribute {name!r}")
    return getattr(import_module(f"metaphorum.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_MODULES])
