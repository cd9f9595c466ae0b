"""Scoring outputs with automatic metrics, as jobs."""
