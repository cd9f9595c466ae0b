from typing import Any, cast

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from metaphorum.jobs.models import Job, LogLine
from metaphorum.jobs.presence import is_served
from metaphorum.jobs.queue import cancel_job, retry_job
from metaphorum.projects.access import STAFF
from metaphorum.projects.api_base import ProjectAPIView


class JobSerializer(serializers.ModelSerializer[Job]):
    status = serializers.CharField(help_text=", ".join(Job.Status.values))
    queue_is_served = serializers.SerializerMethodField()

    class Meta:
        model = Job
        fields = (
            *("id", "kind", "title", "status", "queue", "queue_is_served", "attempt", "parent"),
            *("done", "total", "message", "seconds_left", "result", "error"),
            *("created_at", "started_at", "finished_at"),
        )

    def get_queue_is_served(self, job: Job) -> bool:
        known = cast(dict[str, Any], self.context).setdefault("served_queues", {})
        if job.queue not in known:
            known[job.queue] = is_served(job.queue)
        return bool(known[job.queue])


class JobLogLineSerializer(serializers.ModelSerializer[LogLine]):
    class Meta:
        model = LogLine
        fields = ("id", "attempt", "text", "created_at")


class _JobView(ProjectAPIView):
    def job(self) -> Job:
        return get_object_or_404(self.project.jobs, pk=self.kwargs["job"])


class JobList(ProjectAPIView):
    @extend_schema(operation_id="jobs_list", responses=JobSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(self.project.jobs.all(), JobSerializer)


class JobDetail(_JobView):
    @extend_schema(operation_id="jobs_retrieve", responses=JobSerializer)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(JobSerializer(self.job()).data)


class JobLog(_JobView):
    @extend_schema(operation_id="jobs_log", responses=JobLogLineSerializer(many=True))
    def get(self, request: Request, **_: Any) -> Response:
        return self.paged(self.job().log_lines.all(), JobLogLineSerializer)


class JobCancel(_JobView):
    write_roles = STAFF

    @extend_schema(operation_id="jobs_cancel", request=None, responses=JobSerializer)
    def post(self, request: Request, **_: Any) -> Response:
        job = self.job().controlled_by(self.user, self.role)
        cancel_job(job=job, user=self.user)
        return Response(JobSerializer(job).data)


class JobRetry(_JobView):
    write_roles = STAFF

    @extend_schema(operation_id="jobs_retry", request=None, responses={202: JobSerializer})
    def post(self, request: Request, **_: Any) -> Response:
        job = self.job().controlled_by(self.user, self.role)
        retry_job(job=job, user=self.user)
        return Response(JobSerializer(job).data, status=202)


urlpatterns = [
    path("projects/<slug:project>/jobs/", JobList.as_view()),
    path("projects/<slug:project>/jobs/<int:job>/", JobDetail.as_view()),
    path("projects/<slug:project>/jobs/<int:job>/log/", JobLog.as_view()),
    path("projects/<slug:project>/jobs/<int:job>/cancel/", JobCancel.as_view()),
    path("projects/<slug:project>/jobs/<int:job>/retry/", JobRetry.as_view()),
]
