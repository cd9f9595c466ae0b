"""Backups that belong to neither database: a zip of rows as JSON Lines, and of stored files."""
