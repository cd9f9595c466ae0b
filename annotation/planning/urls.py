from django.urls import path

from annotation.planning import views

app_name = "planning"

urlpatterns = [
    path("p/<slug:project>/planner/", views.planner, name="planner"),
    path("p/<slug:project>/planner/plot/", views.plot, name="plot"),
    path("p/<slug:project>/planner/export/", views.export, name="export"),
    path("p/<slug:project>/rounds/<slug:round>/primary/", views.primary, name="primary"),
    path("p/<slug:project>/rounds/<slug:round>/detokenise/", views.detokenise, name="detokenise"),
    path("p/<slug:project>/rounds/<slug:round>/display/", views.display, name="display"),
]
