from django.urls import path

from annotation.imports import views

app_name = "imports"

urlpatterns = [
    path("p/<slug:project>/rounds/<slug:round>/dataset/", views.dataset, name="dataset"),
]
