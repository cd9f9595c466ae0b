"""Generators, their training data, and automatic metrics."""
