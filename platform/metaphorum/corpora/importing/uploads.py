"""Uploaded files: kept in storage for a preview, then imported at once or by a job."""

import secrets
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.utils import timezone
from django.utils.translation import gettext as _

from metaphorum.corpora.importing.base import Import, Imported
from metaphorum.corpora.importing.kinds import IMPORT_KINDS, ImportKind
from metaphorum.corpora.models import Upload
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.models import Project, User
from metaphorum.projects.names import check_name
from metaphorum.tables import Table, open_table
from metaphorum.tables.opening import check_file_size
from metaphorum.tables.options import options_from_arguments

# A larger table is previewed in part, and imported by a job.
CELLS_AT_ONCE = 250_000
ROWS_AT_ONCE = 20_000
KEPT_FOR = timedelta(days=1)


def store_upload(*, project: Project, user: User, file: File[bytes]) -> Upload:
    name = "".join(filter(str.isprintable, file.name or ""))[-200:] or "upload"
    check_file_size(name, file.size)
    path = default_storage.save(f"uploads/{secrets.token_hex(16)}", file)
    return Upload.objects.create(project=project, user=user, name=name, path=path, size=file.size)


def delete_upload(*, upload: Upload) -> None:
    default_storage.delete(upload.path)
    upload.delete()


def purge_uploads() -> None:
    for upload in Upload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR):
        delete_upload(upload=upload)


def open_upload(upload: Upload, arguments: Mapping[str, Any], *, whole: bool = False) -> Table:
    """The table or, unless `whole`, enough of it to see whether it `is_large`."""
    options = options_from_arguments(arguments)
    try:
        stream = default_storage.open(upload.path)
    except FileNotFoundError:
        raise _gone() from None
    with stream:
        first_rows = None if whole else ROWS_AT_ONCE + 1
        return open_table(stream, options, name=upload.name, first_rows=first_rows)


def is_large(table: Table) -> bool:
    return table.row_count > ROWS_AT_ONCE or table.row_count * len(table.header) > CELLS_AT_ONCE


def import_upload(
    *,
    upload: Upload,
    kind: ImportKind,
    name: str,
    arguments: Mapping[str, Any],
    user: User,
    next_url: str = "",
) -> Imported | Job:
    """A large table is left to a job, whose result leads to `next_url` or to what it made."""
    project = upload.project
    assert project is not None
    table = open_upload(upload, arguments)
    request = Import(project, check_name(name), table, user, arguments)
    if is_large(table):
        kind.read(request)  # A wrong mapping is better refused now than by the job.
        params = {"upload": upload.pk, "kind": kind.name, "name": name, "arguments": arguments}
        params["url"] = next_url or kind.url_of(project, name)
        title = _("Import %(file)s") % {"file": upload.name[-100:]}
        return submit_job(
            project=project, kind="corpora.import", title=title, params=params, user=user
        )
    imported = kind.start(request)
    delete_upload(upload=upload)
    return imported


def run_import_job(job: RunningJob) -> dict[str, Any]:
    upload = Upload.objects.filter(pk=job.params["upload"], project=job.project).first()
    # The result is saved before the file goes, so that an attempt after a crash can still end.
    if "result" not in job.state:
        if upload is None:
            raise _gone()
        job.save_state(result=_import_in_job(job, upload).to_json())
    if upload is not None:
        delete_upload(upload=upload)
    return {**job.state["result"], "url": job.params["url"]}


def _import_in_job(job: RunningJob, upload: Upload) -> Imported:
    name, arguments = job.params["name"], job.params["arguments"]
    job.progress(0, message=_("Reading the file"))
    table = open_upload(upload, arguments, whole=True)

    def progress(done: int) -> None:
        # A wide table holds more records than rows, and how many is not known beforehand.
        job.progress(done, table.row_count if done <= table.row_count else None)

    request = Import(
        job.project, name, table, job.user, arguments, job.fenced, progress, str(job.id)
    )
    imported = IMPORT_KINDS[job.params["kind"]].start(request)
    for line in (*imported.reading.lines(), *imported.correction.effects):
        job.log(line)
    return imported


def _gone() -> InputError:
    return InputError(_("The uploaded file is no longer kept. Upload it again."))
