"""A sample study, whose sentences were written for it by a language model."""
