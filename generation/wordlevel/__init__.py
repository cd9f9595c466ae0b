"""Models that rate each word of a sentence: metaphoric or not, and how novel."""
