"""The folder that Hugging Face's `save_to_disk` writes, or a zip archive of it."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from metaphorum.errors import InputError
from metaphorum.tables.findings import Summary, listing, quote
from metaphorum.tables.formats.packing import check_unpacked
from metaphorum.tables.options import ReadOptions
from metaphorum.wording import gettext

_STATE, _SPLITS = "state.json", "dataset_dict.json"


def is_folder(path: Path) -> bool:
    return (path / _STATE).is_file() or (path / _SPLITS).is_file()


def write_archive(folder: Path, stream: IO[bytes]) -> None:
    """So that a folder is read as an upload is. Caches, which can be far larger, stay behind."""
    patterns = (_STATE, "*.arrow", f"*/{_STATE}", "*/*.arrow")
    found = (file for pattern in patterns for file in folder.glob(pattern))
    files = [file for file in found if not file.name.startswith("cache-")]
    size = sum(file.stat().st_size for file in files)
    check_unpacked(folder.name, packed=size, unpacked=size)
    with zipfile.ZipFile(stream, "w", strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, file.relative_to(folder))


def is_archive(stream: IO[bytes]) -> bool:
    try:
        with zipfile.ZipFile(stream) as archive:
            return bool(_splits(archive))
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return False


def data_files(stream: IO[bytes], options: ReadOptions, summary: Summary) -> Iterator[IO[bytes]]:
    """Those of one split, in order."""
    with zipfile.ZipFile(stream) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked(summary.file, packed=stream.seek(0, 2), unpacked=unpacked)
        folder = _choose_split(_splits(archive), options, summary)
        state = json.loads(archive.read(str(folder / _STATE)))
        for shard in state["_data_files"]:
            with archive.open(str(folder / shard["filename"])) as file:
                yield file


def _splits(archive: zipfile.ZipFile) -> dict[str, PurePosixPath]:
    """The folder of each, by its path from the folder that holds them all."""
    members = map(PurePosixPath, archive.namelist())
    folders = sorted(member.parent for member in members if member.name == _STATE)
    if not folders:
        return {}
    shared = next(
        (up for up in folders[0].parents if all(up in own.parents for own in folders)),
        PurePosixPath(),
    )
    return {str(folder.relative_to(shared)): folder for folder in folders}


def _choose_split(
    splits: dict[str, PurePosixPath], options: ReadOptions, summary: Summary
) -> PurePosixPath:
    if options.sheet is None and len(splits) == 1:
        return next(iter(splits.values()))
    if options.sheet not in splits:
        raise InputError(
            gettext(
                "{file} has the splits {splits}. Choose one with --sheet.",
                file=summary.file,
                splits=listing(splits),
            )
        )
    summary.notes.append(gettext("Read the split {name}.", name=quote(options.sheet)))
    return splits[options.sheet]
