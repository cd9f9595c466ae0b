"""Builders of literal and metaphoric sentence pairs (Stowe et al. 2021, section 3). No Django."""
