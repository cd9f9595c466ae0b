"""Files that a project uploads for its jobs to read."""

import hashlib
import re
import uuid
import zipfile
from pathlib import Path, PurePosixPath

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from generation.runs import storage
from generation.runs.models import Resource
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, User

MAX_BYTES = 8 << 30
MAX_ARCHIVE_FILES = 100_000
_MAX_NAME_BYTES = 120
# Windows lets no file have such a name, whatever its ending.
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def add_resource(*, project: Project, file: File[bytes], user: User | None = None) -> Resource:
    name = re.sub(r"[^\w.-]+", "_", Path(file.name or "").name).strip(".")
    if not name or len(name.encode()) > _MAX_NAME_BYTES:
        raise InputError(_("The file's name is empty or too long. Rename the file."))
    resource = Resource(project=project, name=name, size=file.size)
    if not 0 < resource.size <= MAX_BYTES:
        raise InputError(_("%(name)s is empty, or larger than 8 GB.") % {"name": name})
    if resource.is_archive:
        _check_archive(file, name)
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    resource.sha256 = digest.hexdigest()
    if same := Resource.objects.filter(project=project, name=name, sha256=resource.sha256).first():
        return same
    stored = f"_{name}" if _WINDOWS_DEVICE.match(name) else name
    resource.stored_as = default_storage.save(f"resources/{uuid.uuid4().hex}/{stored}", file)
    try:
        with transaction.atomic():
            resource.save()
            audit("resource.added", project=project, user=user, name=name)
    except IntegrityError:
        delete_resource_files(resource)
        raise InputError(
            _("The project has another file called %(name)s. Delete it, or rename this one.")
            % {"name": name}
        ) from None
    return resource


def delete_resource(*, resource: Resource, user: User | None = None) -> None:
    with transaction.atomic():
        audit("resource.deleted", project=resource.project, user=user, name=resource.name)
        resource.delete()
    delete_resource_files(resource)


def local_resource(resource: Resource) -> Path:
    """The file on this machine; for an archive, the folder that it holds."""
    stored = PurePosixPath(resource.stored_as)
    file = storage.local_folder(str(stored.parent), [stored.name]) / stored.name
    if not resource.is_archive:
        return file
    folder = storage.cached(f"{stored.parent}/unpacked", lambda target: _unpack(file, target))
    inside = list(folder.iterdir())
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else folder


def _open_archive(file: Path | File[bytes], name: str) -> zipfile.ZipFile:
    """Unmarked names are read as UTF-8, which macOS writes; the default would garble them."""
    try:
        return zipfile.ZipFile(file, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        raise InputError(
            _(
                "The names in %(name)s are not UTF-8. Rename the files in Latin letters, "
                "or zip them with 7-Zip and its parameter cu=on."
            )
            % {"name": name}
        ) from None


def _check_archive(file: File[bytes], name: str) -> None:
    try:
        with _open_archive(file, name) as archive:
            members = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(_("%(name)s is not a zip archive.") % {"name": name}) from None
    if len(members) > MAX_ARCHIVE_FILES or sum(each.file_size for each in members) > MAX_BYTES:
        raise InputError(
            _("%(name)s holds more than 8 GB or 100,000 files. Leave out what is not needed.")
            % {"name": name}
        )


def _unpack(file: Path, target: Path) -> None:
    # `extractall` keeps every member inside the target, and makes no links.
    try:
        with _open_archive(file, file.name) as archive:
            wanted = [m for m in archive.infolist() if not m.filename.startswith("__MACOSX/")]
            for member in wanted:
                member.filename = member.filename.replace("\\", "/")  # As PowerShell writes them.
            archive.extractall(target, wanted)
    except (zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(
            _("%(name)s is damaged or has a password. Zip it and upload it again.")
            % {"name": file.name}
        ) from error


def delete_resource_files(resource: Resource) -> None:
    stored = PurePosixPath(resource.stored_as)
    storage.delete_folder(str(stored.parent), [stored.name])
