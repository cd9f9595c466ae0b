"""Who holds which place on which task: the code behind the exact quota.

Locks are taken in the order round, participants (by ID), tasks. An annotator's own request
locks their participant, waits for at most one task, and after that skips tasks that are locked.
Whatever waits for several tasks locks the round first. SQLite has one writer and needs no locks.
"""
