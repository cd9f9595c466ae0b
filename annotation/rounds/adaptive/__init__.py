"""Adaptive labelling: a task starts with a small quota, which grows until its label is settled."""
