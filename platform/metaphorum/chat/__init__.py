"""Hosted models: the endpoints that the operator names, and calls that are bought once."""
