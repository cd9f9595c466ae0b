"""The manifest that says how a checkpoint was made."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from generation.modelling.options import Reference, names_by_option
from metaphorum.errors import InputError
from metaphorum.wording import gettext

MANIFEST_FILE = "metaphorum.json"


class Manifest(BaseModel):
    version: Literal[1] = 1
    generator: str
    base_model: str
    data_hash: str
    seed: int
    options: dict[str, Any]
    versions: dict[str, str]
    results: dict[str, Any]
    defaults: dict[str, Any]


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")


def read_manifest(model: str | Path) -> Manifest | None:
    """None for a hub name, and for a folder that was not trained here."""
    path = Path(model) / MANIFEST_FILE
    if not path.is_file():
        return None
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(
            gettext("{path} is damaged, or needs a newer Metaphorum.", path=path)
        ) from error


def data_hash(options: BaseModel) -> str:
    """SHA-256 over the contents of every dataset and file, each with the option that names it.

    Training on two datasets must not hash as training on one and testing on the other.
    """
    digest = hashlib.sha256()
    kinds = (Reference.DATASET, Reference.FILE, Reference.CORPUS)
    for option, names in names_by_option(options, *kinds).items():
        for file in (file for name in names for file in _files(Path(name))):
            with file.open("rb") as stream:
                digest.update(option.encode() + hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _files(path: Path) -> list[Path]:
    return [file for file in (path, *sorted(path.rglob("*"))) if file.is_file()]


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("metaphorum", "torch", "transformers")}
