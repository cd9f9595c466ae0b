"""Building a corpus from books, mining it for metaphors, and drawing target words from it."""
