"""A module for each kind of file. Each turns bytes or text into numbered rows."""
