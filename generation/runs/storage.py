"""Files in the default storage, which may be S3, and the local copies that models need."""

import shutil
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from filelock import FileLock

from generation.runs.models import Checkpoint


class _Movable(File[bytes]):
    """A file that a storage on the same disk renames instead of copying."""

    def temporary_file_path(self) -> str:
        return str(self.name)


def move_to_storage(file: Path, name: str) -> str:
    with file.open("rb") as stream:
        if isinstance(default_storage, FileSystemStorage):
            stream.close()  # Only its name is needed, and Windows renames no open file.
        return default_storage.save(name, _Movable(stream))


def move_folder_to_storage(folder: Path, prefix: str) -> dict[str, int]:
    """Returns each file's size by its name within the folder."""
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    sizes = {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}
    for name in sizes:
        move_to_storage(folder / name, f"{prefix}/{name}")
    return sizes


def copy_from_storage(name: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with default_storage.open(name) as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)


def copy_checkpoint(checkpoint: Checkpoint, target: Path) -> None:
    for name in checkpoint.files:
        copy_from_storage(f"{checkpoint.folder}/{name}", target / name)


def zip_checkpoint(checkpoint: Checkpoint, stream: BinaryIO) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for name in checkpoint.files:
            with (
                default_storage.open(f"{checkpoint.folder}/{name}") as source,
                archive.open(f"{checkpoint.name}/{name}", "w", force_zip64=True) as member,
            ):
                shutil.copyfileobj(source, member)


def delete_folder(prefix: str, names: Iterable[str]) -> None:
    """Delete these files, and this machine's copies of them."""
    for name in [*(f"{prefix}/{name}" for name in names), prefix]:
        with suppress(OSError):  # A local folder that is not empty.
            default_storage.delete(name)
    delete_cached(prefix)


def copies_of_dataset(dataset_id: int) -> str:
    """What the keys of a dataset's copies in the cache begin with."""
    return f"datasets/{dataset_id}"


def delete_cached(prefix: str) -> None:
    shutil.rmtree(_cache() / prefix, ignore_errors=True)


def cached(key: str, fill: Callable[[Path], object]) -> Path:
    """A local folder that `fill` fills once. The key must change whenever its contents would."""
    folder = _cache() / key
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            unfinished = Path(f"{folder}.partial")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            fill(unfinished)
            unfinished.rename(folder)
    return folder


def local_folder(prefix: str, names: Iterable[str]) -> Path:
    """A folder on this machine that holds these stored files."""
    if isinstance(default_storage, FileSystemStorage):
        return Path(default_storage.path(prefix))
    for name in names:
        if not (_cache() / prefix / name).exists():
            _download(f"{prefix}/{name}")
    return _cache() / prefix


def holds(path: Path) -> bool:
    """Whether members' files are kept there. The models directory may contain these folders."""
    roots = (_cache(), Path(settings.MEDIA_ROOT))
    return any(path.resolve().is_relative_to(root.resolve()) for root in roots)


def _download(name: str) -> None:
    target = _cache() / name
    unfinished = _cache() / "partial" / name
    unfinished.parent.mkdir(parents=True, exist_ok=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{unfinished}.lock"):
        if not target.exists():
            copy_from_storage(name, unfinished)
            unfinished.rename(target)


def _cache() -> Path:
    return Path(settings.HOME) / "cache"
