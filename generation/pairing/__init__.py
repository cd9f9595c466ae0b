"""Building literal and metaphoric training pairs, as jobs."""
