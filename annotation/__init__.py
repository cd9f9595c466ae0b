"""Rounds, annotators' pages, recruiting, statistics and reports."""
