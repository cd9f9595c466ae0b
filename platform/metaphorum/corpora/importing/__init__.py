"""Bringing files into datasets: all or nothing, and never twice."""
