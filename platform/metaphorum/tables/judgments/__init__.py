"""Tables of judgments, in every layout."""
