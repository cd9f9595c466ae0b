"""Pages for managers, and the two addresses that the outside world uses."""
