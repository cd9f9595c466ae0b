"""The `metaphorum` command."""
