from django.urls import path

from generation.pairing import views

app_name = "pairing"

urlpatterns = [
    path("p/<slug:project>/models/build-pairs/<slug:builder>/", views.build, name="build"),
    path("p/<slug:project>/datasets/<slug:dataset>/pairs/", views.summary, name="summary"),
]
