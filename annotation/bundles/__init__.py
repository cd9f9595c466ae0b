"""A study as one file that recomputes itself."""
