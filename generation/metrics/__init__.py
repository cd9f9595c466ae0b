"""Automatic metrics; a module for each family."""
