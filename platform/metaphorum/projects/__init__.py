"""Accounts, projects, roles and the audit log."""
