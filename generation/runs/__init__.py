"""Checkpoints, uploaded resources, and the jobs and pages that train and generate."""
