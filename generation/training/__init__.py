"""One resumable training loop for every trainable model. `run` and `provenance` need no torch."""
