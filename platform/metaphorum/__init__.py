"""Metaphorum: human evaluation of generated text, from outputs to a published result."""

__version__ = "0.2.0.dev0"
