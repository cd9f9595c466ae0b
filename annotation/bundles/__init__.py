"""A study in one file that recomputes itself, its write-up, and its repetition."""
