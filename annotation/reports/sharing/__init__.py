"""Read-only links to a round's results, for people without an account."""
