"""A module per group of commands; each is found when the command starts."""
