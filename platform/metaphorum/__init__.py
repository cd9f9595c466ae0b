"""Metaphorum: human evaluation of generated text, from outputs to a published result."""

__version__ = "0.1.0"
