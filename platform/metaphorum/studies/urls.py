from django.urls import path

from metaphorum.studies import mined, tagging, views
from metaphorum.studies.demo.tour import tour

app_name = "studies"

_STUDIES = "p/<slug:project>/studies/"

urlpatterns = [
    path(_STUDIES, views.index, name="list"),
    path(f"{_STUDIES}<slug:study>/", views.detail, name="detail"),
    path(f"{_STUDIES}<slug:study>/run/", views.run_again, name="run"),
    path(f"{_STUDIES}<slug:study>/stop/", views.stop, name="stop"),
    path("p/<slug:project>/tour/", tour, name="tour"),
    *mined.PAGE_ROUTES,
    *tagging.PAGE_ROUTES,
]
