"""The pages of managers and researchers."""
