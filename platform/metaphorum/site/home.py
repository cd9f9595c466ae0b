"""The folder that holds all state."""

import os
import secrets
from pathlib import Path

from filelock import FileLock
from platformdirs import user_data_path


def home_folder() -> Path:
    folder = Path(os.environ.get("METAPHORUM_HOME") or user_data_path("metaphorum"))
    folder = folder.expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def stored_secret_key(home: Path) -> str:
    path = home / "secret_key"
    with FileLock(home / "secret_key.lock"):
        if not path.exists():
            replace_secret_key(home, secrets.token_urlsafe(48))
        return path.read_text("utf-8")


def replace_secret_key(home: Path, key: str) -> None:
    """Whole or not at all, whatever stops it."""
    partial = home / "secret_key.partial"
    partial.touch(mode=0o600)
    with partial.open("w", encoding="utf-8") as stream:
        stream.write(key)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(home / "secret_key")


def last_served_address(home: Path) -> str:
    """So that the links which other commands print lead to the port that `serve` was given."""
    path = home / "address"
    return (path.read_text("utf-8") if path.exists() else "") or "http://127.0.0.1:8000"


def remember_served_address(home: Path, address: str) -> None:
    (home / "address").write_text(address, "utf-8")
