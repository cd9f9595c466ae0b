"""Models that answer a round's questions. Their verdicts are kept apart from people's judgments."""
