"""Checkpoints, and the jobs that train and run generators."""
