"""Renaming, archiving, deleting and purging projects, datasets, systems and rounds."""
