"""The pages that annotators work in."""
