from django.urls import path

from annotation.reports import views
from annotation.reports.sharing import views as sharing

app_name = "reports"
_RESULTS = "p/<slug:project>/rounds/<slug:round>/results/"

urlpatterns = [
    path(_RESULTS, views.results, name="results"),
    path(f"{_RESULTS}judgments/", views.judgments, name="judgments"),
    path(f"{_RESULTS}plot/", views.plot, name="plot"),
    path(f"{_RESULTS}export/", views.export, name="export"),
    path(f"{_RESULTS}export/labels/", views.export, {"table": "labels"}, name="labels"),
    path(f"{_RESULTS}export/competence/", views.export, {"table": "competence"}, name="competence"),
    path(f"{_RESULTS}links/", sharing.links, name="links"),
    path(f"{_RESULTS}links/<int:link>/revoke/", sharing.revoke, name="revoke-link"),
    path(f"{_RESULTS}<slug:section>/", views.results, name="section"),
    path("p/<slug:project>/rounds/<slug:round>/metrics/", views.metrics, name="metrics"),
    path("shared/<slug:secret>/", sharing.results, name="shared"),
    path("shared/<slug:secret>/plot/", sharing.plot, name="shared-plot"),
    path("shared/<slug:secret>/export/", sharing.export, name="shared-export"),
    path("shared/<slug:secret>/<slug:section>/", sharing.results, name="shared-section"),
]
