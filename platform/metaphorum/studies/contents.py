"""What a checked reference holds, so that a study notices when one of its files changes."""

import hashlib
import json
import zipfile
from pathlib import Path, PurePosixPath

from django.core.files.storage import default_storage

from generation.modelling.options import Reference
from generation.runs.models import Resource
from generation.runs.resolving import resolve_reference
from metaphorum.projects.models import Project

# The checksum and size of each file, by its path within the archive's folder.
_Members = dict[PurePosixPath, tuple[int, int]]


class Contents:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._archives: dict[str, _Members] = {}

    def fingerprint(self, reference: str) -> str | None:
        """None if an upload lacks it. Empty for what is known by name alone, such as a folder."""
        scheme, _colon, name = reference.partition(":")
        if scheme == "file":
            return self._in_upload(*name.partition("/")[::2])
        if scheme in ("path", "folder"):
            path = Path(resolve_reference(reference, Reference.FILE, project=self._project))
            if path.is_file():
                with path.open("rb") as stream:
                    return hashlib.file_digest(stream, "sha256").hexdigest()
        return ""

    def _in_upload(self, name: str, inner: str) -> str | None:
        """Only the named part of an archive counts, so that mending another undoes no step."""
        resource = Resource.objects.get(project=self._project, name=name)
        if not resource.is_archive:
            return None if inner else resource.sha256
        if name not in self._archives:
            self._archives[name] = _members(resource)
        named = [
            facts for path, facts in self._archives[name].items() if path.is_relative_to(inner)
        ]
        return hashlib.sha256(json.dumps(sorted(named)).encode()).hexdigest() if named else None


def _members(resource: Resource) -> _Members:
    """From the archive's index: a web process must not spend minutes on unpacking it."""
    with default_storage.open(resource.stored_as) as stream, zipfile.ZipFile(stream) as archive:
        entries = [each for each in archive.infolist() if not each.filename.startswith("__MACOSX/")]
    tops = {"".join(each.filename.partition("/")[:2]) for each in entries}
    # As when it is unpacked, a single folder at the top stands for the archive.
    top = tops.pop() if len(tops) == 1 and min(tops).endswith("/") else ""
    return {
        PurePosixPath(each.filename.removeprefix(top)): (each.CRC, each.file_size)
        for each in entries
        if not each.is_dir()
    }
