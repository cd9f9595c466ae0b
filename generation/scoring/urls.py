from django.urls import path

from generation.scoring import views

app_name = "scoring"

_SCORES = "p/<slug:project>/datasets/<slug:dataset>/scores/"

urlpatterns = [
    path(_SCORES, views.scores, name="scores"),
    path(f"{_SCORES}new/", views.new_scores, name="new"),
    path(f"{_SCORES}by-<slug:by>.<slug:format>", views.export, name="export"),
]
