"""From a dataset to units and tasks: what is sampled, in which order, and how it is written."""
