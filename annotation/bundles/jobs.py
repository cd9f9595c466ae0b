"""Making and importing bundles for the pages and the API. Both recompute a whole report."""

import secrets
from functools import partial
from tempfile import TemporaryFile
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.http import FileResponse, Http404
from django.urls import reverse
from django.utils.translation import gettext as _

from annotation.bundles.models import StoredBundle
from annotation.reports.models import Repetition
from annotation.rounds.blinding import labelling_seat
from annotation.rounds.models import Annotator, Round
from annotation.stats.options import ReportOptions
from metaphorum.corpora.importing.uploads import delete_upload, store_upload
from metaphorum.corpora.models import Upload
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.models import Project, User


def start_export(*, round: Round, user: User, comments: bool = False) -> Job:
    if round.is_draft:
        raise InputError(_("The round is a draft. Launch it first."))
    return submit_job(
        project=round.project,
        kind="bundles.export",
        title=_("Make a bundle of %(round)s") % {"round": round.name},
        params={"round": round.pk, "comments": comments},
        user=user,
    )


def run_export(job: RunningJob) -> dict[str, Any]:
    from annotation.bundles.conduct import stamp_of
    from annotation.bundles.exporting import export_bundle

    round = Round.objects.get(project=job.project, pk=job.params["round"])
    comments = job.params.get("comments", False)
    # Taken first, so that an answer that arrives meanwhile marks the bundle as out of date.
    stamp = stamp_of(round)
    with TemporaryFile() as stream:
        exported = export_bundle(stream, round=round, options=ReportOptions(), comments=comments)
        path = default_storage.save(f"bundles/{secrets.token_hex(16)}.zip", File(stream))
    with job.fenced():
        _forget(StoredBundle.objects.filter(round=round))
        StoredBundle.objects.create(round=round, path=path, stamp=stamp, **vars(exported))
    page = reverse("bundles:publish", args=[job.project.name, round.name])
    return {"url": page, "summary": _("The bundle is ready."), **vars(exported)}


def bundle_file(round: Round, user: User) -> FileResponse:
    if labelling_seat(round, user):
        raise InputError(_("A bundle holds every vote, and you still label in this round."))
    stored = StoredBundle.objects.filter(round=round).first()
    if stored is None or not default_storage.exists(stored.path):
        raise Http404(_("No bundle has been made of this round yet."))
    name = f"{round.name}-simulated" if round.simulated else round.name
    if not (is_current := stored.is_current()):
        name += f"-as-of-{stored.created_at:%Y-%m-%d}"
    response = FileResponse(
        default_storage.open(stored.path), as_attachment=True, filename=f"{name}.zip"
    )
    response["Bundle-Is-Current"] = "true" if is_current else "false"
    return response


def forget_bundles(*, annotator: Annotator) -> None:
    """They may repeat free-text answers and the reasons for exclusions."""
    _forget(StoredBundle.objects.filter(round__participants__annotator=annotator))


def _forget(bundles: QuerySet[StoredBundle]) -> None:
    for stored in bundles.distinct():
        stored.delete()
        transaction.on_commit(partial(default_storage.delete, stored.path))


def start_import(*, project: Project, name: str, file: File[bytes], user: User) -> Job:
    from annotation.bundles.repeating import check_free

    check_free(project, name)
    upload = store_upload(project=project, user=user, file=file)
    return submit_job(
        project=project,
        kind="bundles.import",
        title=_("Verify and import %(file)s") % {"file": upload.name[-100:]},
        params={"upload": upload.pk, "name": name},
        user=user,
    )


def run_import(job: RunningJob) -> dict[str, Any]:
    from annotation.bundles.repeating import repeat_study
    from annotation.bundles.verifying import describe_corrected, verify_bundle

    name = job.params["name"]
    upload = Upload.objects.filter(pk=job.params["upload"], project=job.project).first()
    earlier = Repetition.objects.filter(round__project=job.project, round__name=name).first()
    if earlier and job.attempt > 1:
        round = earlier.round
    elif upload is None:
        raise InputError(_("The uploaded file is no longer kept. Upload it again."))
    else:
        with default_storage.open(upload.path) as stream:
            verified = verify_bundle(stream)
        for line in describe_corrected(verified).splitlines():
            job.log(line)
        round = repeat_study(
            project=job.project,
            name=name,
            verified=verified,
            user=job.user,
            fence=job.fenced,
            owner=str(job.id),
        )
    if upload is not None:
        delete_upload(upload=upload)
    return {"url": round.get_absolute_url(), "summary": _("The draft is ready to launch.")}
