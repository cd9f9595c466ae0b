"""What tells one file or model from another in a signature."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

_MODEL_FILES = (".safetensors", ".json", ".txt", ".model")


def content_hash(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return f"sha256-{digest.hexdigest()[:16]}"


def model_identity(name: str) -> str:
    """What tells these weights from any others: a folder's contents, or a hub name's commit."""
    if Path(name).is_dir():
        return content_hash(f for f in sorted(Path(name).rglob("*.*")) if f.suffix in _MODEL_FILES)
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    return f"{name}@{Path(config).parent.name[:12]}" if isinstance(config, str) else name
