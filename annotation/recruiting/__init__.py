"""Recruiting, screening and paying annotators, over a package per channel."""
