"""Loading and running models. `options`, `examples`, `prompts` and `batching` need no torch."""
