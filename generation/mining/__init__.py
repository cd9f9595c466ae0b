"""Building a corpus from books and mining it for metaphors, as jobs."""
