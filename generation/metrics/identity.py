"""What tells one file or model from another in a signature, and which languages a model knows."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from generation.languages import language_names, standard_code

_CARD = "README.md"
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
        # PyTorch weights are read only where there are no safetensors.
        kinds = _MODEL_FILES if any(Path(name).glob("*.safetensors")) else (*_MODEL_FILES, ".bin")
        return content_hash(f for f in sorted(Path(name).rglob("*.*")) if f.suffix in kinds)
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    return f"{name}@{Path(config).parent.name[:12]}" if isinstance(config, str) else name


def card_languages(name: str) -> list[str]:
    """The languages that a model's card lists. A bare "multilingual" lists none."""
    from huggingface_hub import hf_hub_download, metadata_load
    from huggingface_hub.errors import EntryNotFoundError
    from yaml import YAMLError

    try:
        card = Path(name, _CARD) if Path(name).is_dir() else hf_hub_download(name, _CARD)
        facts = metadata_load(card) or {}
    except (OSError, ValueError, YAMLError, EntryNotFoundError):
        return []
    listed = [facts.get(key) or [] for key in ("language", "language_bcp47")]
    tags = [tag for each in listed for tag in (each if isinstance(each, list) else [each])]
    # YAML reads Norwegian's code as false.
    codes = {standard_code("no" if tag is False else str(tag)) for tag in tags}
    known = sorted(codes & language_names().keys())
    return [] if "multilingual" in codes and len(known) < 2 else known
