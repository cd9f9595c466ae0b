"""Consent, practice, the gold test, and the pools of those who passed."""
