"""Pages on how well automatic metrics track human ratings."""
