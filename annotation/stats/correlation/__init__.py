"""How well automatic metrics track human ratings."""
