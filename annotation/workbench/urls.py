from django.urls import path

from annotation.workbench import history, preview, views

app_name = "workbench"

urlpatterns = [
    path("w/<slug:token>/", views.work, name="work"),
    path("w/<slug:token>/guidelines/", views.guidelines, name="guidelines"),
    path("w/<slug:token>/history/", history.history, name="history"),
    path("w/<slug:token>/history/last/", history.revisit, name="last"),
    path("w/<slug:token>/history/<int:assignment_id>/", history.revisit, name="revisit"),
    path("p/<slug:project>/rounds/<slug:round>/preview/", preview.preview, name="preview"),
]
