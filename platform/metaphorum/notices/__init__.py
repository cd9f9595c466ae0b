"""Telling managers, by e-mail or a webhook, what needs their attention.

The scheduler finds events by looking at what is stored, so no request waits for a notice and no
crash loses one. Only the operator says where notices go.
"""
