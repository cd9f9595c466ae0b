"""The forms of the manager's pages."""
