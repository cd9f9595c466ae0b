from pkgutil import resolve_name

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from metaphorum.jobs.kinds import JOB_KINDS, QUEUES
from metaphorum.jobs.presence import present
from metaphorum.jobs.queue import cancel_job, retry_job
from metaphorum.projects.access import STAFF, ProjectRequest, project_view
from metaphorum.ui.responses import page_of

_LOG_LINES_SHOWN = 300


@project_view()
def job_list(request: ProjectRequest) -> HttpResponse:
    page = page_of(request, request.project.jobs.select_related("project"))
    serving = list(present().values_list("serves", flat=True))
    context = {
        "page": page,
        "live": any(job.is_active for job in page),
        "workers": [(queue, serving.count(queue)) for queue in QUEUES],
    }
    return render(request, "jobs/list.html", context)


@project_view()
def job_detail(request: ProjectRequest, job: int) -> HttpResponse:
    row = get_object_or_404(request.project.jobs, pk=job)
    lines = list(row.log_lines.reverse()[: _LOG_LINES_SHOWN + 1])
    kind = JOB_KINDS.get(row.kind)
    form, form_url = resolve_name(kind.form)(row) if kind and kind.form else (None, "")
    context = {
        "job": row,
        "form": form,
        "form_url": form_url,
        "may_control": row.obeys(request.user, request.role),
        "awaited": row.waits_for.select_related("project").order_by("id"),
        "lines": lines[:_LOG_LINES_SHOWN][::-1],
        "log_is_cut": len(lines) > _LOG_LINES_SHOWN,
    }
    return render(request, "jobs/detail.html", context)


@project_view()
def job_log(request: ProjectRequest, job: int) -> HttpResponse:
    lines = get_object_or_404(request.project.jobs, pk=job).log_lines.all()
    text = "".join(f"{line}\n" for line in lines)
    return HttpResponse(text, content_type="text/plain; charset=utf-8")


@project_view(write=STAFF)
@require_POST
def cancel(request: ProjectRequest, job: int) -> HttpResponse:
    row = get_object_or_404(request.project.jobs, pk=job)
    cancel_job(job=row.controlled_by(request.user, request.role), user=request.user)
    return redirect(row)


@project_view(write=STAFF)
@require_POST
def retry(request: ProjectRequest, job: int) -> HttpResponse:
    row = get_object_or_404(request.project.jobs, pk=job)
    retry_job(job=row.controlled_by(request.user, request.role), user=request.user)
    return redirect(row)
