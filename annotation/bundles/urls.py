from django.urls import path

from annotation.bundles import views

app_name = "bundles"
_PUBLISH = "p/<slug:project>/rounds/<slug:round>/publish/"

urlpatterns = [
    path(_PUBLISH, views.publish, name="publish"),
    path(f"{_PUBLISH}bundle/", views.bundle, name="bundle"),
    path(f"{_PUBLISH}methods/", views.part, {"part": "methods"}, name="methods"),
    path(f"{_PUBLISH}datasheet/", views.part, {"part": "datasheet"}, name="datasheet"),
    path("p/<slug:project>/repeat/", views.repeat, name="repeat"),
]
