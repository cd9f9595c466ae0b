"""Rounds whose judgments were collected elsewhere."""
