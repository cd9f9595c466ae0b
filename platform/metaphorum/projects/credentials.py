"""Secrets for links and tokens."""

import hashlib
import secrets


def new_secret() -> str:
    return secrets.token_hex(16)


def digest_of(secret: str) -> str:
    # The secrets are random and long, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
