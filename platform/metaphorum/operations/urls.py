from django.urls import path

from metaphorum.operations import views

app_name = "operations"

urlpatterns = [
    path("p/<slug:project>/privacy/", views.erase, name="erase"),
    path("site/health/", views.health, name="health"),
    path("site/backups/", views.back_up, name="back-up"),
]
