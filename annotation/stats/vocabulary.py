"""Names that commands and forms offer, importable without the numerical libraries."""

from typing import Literal

Level = Literal["nominal", "ordinal", "interval", "ratio"]
Method = Literal["majority", "dawid-skene", "mace"]

ASSUMED_ACCURACY = 0.7
"""How often an annotator is taken to be right, until votes show otherwise."""
