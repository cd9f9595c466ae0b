from django.urls import path

from metaphorum.jobs import views

app_name = "jobs"

urlpatterns = [
    path("p/<slug:project>/jobs/", views.job_list, name="list"),
    path("p/<slug:project>/jobs/<int:job>/", views.job_detail, name="detail"),
    path("p/<slug:project>/jobs/<int:job>/log/", views.job_log, name="log"),
    path("p/<slug:project>/jobs/<int:job>/cancel/", views.cancel, name="cancel"),
    path("p/<slug:project>/jobs/<int:job>/retry/", views.retry, name="retry"),
]
