"""A module per type of question. Each registers itself in `base.QUESTION_TYPES`."""
