"""The zip file: a manifest, and the files whose hashes it lists."""

import hashlib
import lzma
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO

from pydantic import BaseModel, ValidationError

from annotation.reports.formats import json_bytes
from metaphorum import __version__
from metaphorum.errors import InputError, describe_faults
from metaphorum.wording import gettext

FORMAT_VERSION = 2
"""A bundle with no answers but judgments is of format 1."""
LARGEST_UNPACKED = 2 << 30
MANIFEST, PROTOCOL, REPORT = "manifest.json", "protocol.json", "report.json"
ITEMS, OUTPUTS, SYSTEMS, CONDUCT = "items.jsonl", "outputs.jsonl", "systems.json", "conduct.json"
GUIDELINES = "guidelines/"

# What zipfile and its decompressors raise, by which byte is wrong.
_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, IndexError, OSError, RuntimeError, ValueError),
)


class Manifest(BaseModel):
    format_version: int
    version: str
    protocol_sha256: str
    files: dict[str, str]


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    files: Mapping[str, bytes]
    fingerprint: str
    """The manifest's hash, which changes with any byte of any file."""


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write_archive(stream: IO[bytes], files: Mapping[str, bytes], format_version: int = 1) -> str:
    """Returns the fingerprint. The same files always give the same bytes."""
    manifest = Manifest(
        format_version=format_version,
        version=__version__,
        protocol_sha256=sha256(files[PROTOCOL]),
        files={name: sha256(files[name]) for name in sorted(files)},
    )
    listing = json_bytes(manifest.model_dump())
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in [(MANIFEST, listing), *sorted(files.items())]:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return sha256(listing)


def read_archive(stream: IO[bytes]) -> Bundle:
    """Refuses one in which a file was changed, added or removed."""
    files = _unpacked(stream)
    if (listing := files.pop(MANIFEST, None)) is None:
        raise InputError(
            gettext("This is not a bundle: it has no {manifest} at its top.", manifest=MANIFEST)
        )
    try:
        manifest = Manifest.model_validate_json(listing)
    except ValidationError as error:
        raise InputError(
            gettext("The bundle's manifest is damaged. {faults}.", faults=describe_faults(error))
        ) from None
    if manifest.format_version > FORMAT_VERSION:
        raise InputError(
            gettext(
                "Metaphorum {version} made this bundle. Upgrade to open it.",
                version=manifest.version,
            )
        )
    found = {name: sha256(content) for name, content in files.items()}
    faults = [f"{name} is missing" for name in manifest.files if name not in found]
    faults += [
        f"{name} was {'changed' if name in manifest.files else 'added'}"
        for name, digest in found.items()
        if manifest.files.get(name) != digest
    ]
    if not faults and manifest.protocol_sha256 != found.get(PROTOCOL):
        faults.append("the protocol does not have its stated hash")
    if faults:
        raise InputError(
            gettext(
                "The bundle is not as it was exported: {faults}.", faults="; ".join(faults[:10])
            )
        )
    return Bundle(manifest, files, sha256(listing))


def _unpacked(stream: IO[bytes]) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(stream) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            if sum(entry.file_size for entry in entries) > LARGEST_UNPACKED:
                raise InputError(
                    gettext("A bundle unpacks to at most {most} GB.", most=LARGEST_UNPACKED >> 30)
                )
            files = {}
            for entry in entries:
                with archive.open(entry) as member:
                    # The size bounds what is inflated at once, whatever the entry claims.
                    files[entry.filename] = member.read(entry.file_size + 1)
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(
            gettext("The bundle cannot be read as a zip file: {error}.", error=error)
        ) from None
    if len(files) < len(entries):
        raise InputError(gettext("The bundle is not as it was exported: two files have one name."))
    return files
