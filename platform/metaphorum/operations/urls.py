from django.urls import path

from metaphorum.operations import views
from metaphorum.operations.upkeep import views as upkeep

app_name = "operations"

_DATASET = "p/<slug:project>/datasets/<slug:dataset>/"

urlpatterns = [
    path("p/<slug:project>/settings/", upkeep.project_settings, name="project-settings"),
    path(f"{_DATASET}settings/", upkeep.dataset_settings, name="dataset-settings"),
    path(f"{_DATASET}settings/<int:system>/", upkeep.system_settings, name="system-settings"),
    path(
        "p/<slug:project>/rounds/<slug:round>/settings/",
        upkeep.round_settings,
        name="round-settings",
    ),
    path("deleted/", upkeep.deleted, name="deleted"),
    path("deleted/<int:deletion>/restore/", upkeep.restore_deleted, name="restore"),
    path("deleted/<int:deletion>/purge/", upkeep.purge_deleted, name="purge"),
    path("p/<slug:project>/privacy/", views.erase, name="erase"),
    path("site/health/", views.health, name="health"),
    path("site/backups/", views.back_up, name="back-up"),
]
