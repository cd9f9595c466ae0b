"""Datasets with their items, systems, outputs and scores."""
