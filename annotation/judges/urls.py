from django.urls import path

from annotation.judges import views

app_name = "judges"
_ROUND = "p/<slug:project>/rounds/<slug:round>/"

urlpatterns = [
    path(f"{_ROUND}judges/", views.judge_list, name="list"),
    path(f"{_ROUND}judges/new/", views.new, name="new"),
    path(f"{_ROUND}judges/<int:judge>/", views.detail, name="detail"),
    path(f"{_ROUND}export/verdicts/", views.export, name="export"),
]
