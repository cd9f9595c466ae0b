"""What spans annotation and generation: the demo and the papers' recipes."""
