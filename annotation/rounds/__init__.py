"""Rounds: questions, units, assignments and judgments."""
