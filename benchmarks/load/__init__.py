"""Load and crash benchmarks: scripted annotators over HTTP, against the real commands."""
