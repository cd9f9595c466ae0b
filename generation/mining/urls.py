from django.urls import path

from generation.mining import views

app_name = "mining"

_DATASET = "p/<slug:project>/datasets/<slug:dataset>/corpus/"

urlpatterns = [
    path("p/<slug:project>/models/new-corpus/", views.build, name="build"),
    path(_DATASET, views.corpus, name="corpus"),
    path(f"{_DATASET}mine/", views.mine, name="mine"),
    path(f"{_DATASET}targets/", views.draw, name="draw"),
]
