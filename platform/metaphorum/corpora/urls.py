from django.urls import path

from metaphorum.corpora.pages import correcting, datasets, uploading

app_name = "corpora"

_DATASET = "p/<slug:project>/datasets/<slug:dataset>/"

urlpatterns = [
    path("p/<slug:project>/datasets/", datasets.dataset_list, name="list"),
    path(_DATASET, datasets.dataset_detail, name="detail"),
    path(f"{_DATASET}export/", datasets.export, name="export"),
    path(f"{_DATASET}items/<int:item>/", correcting.correct_item, name="correct"),
    path("p/<slug:project>/upload/", uploading.upload, name="upload"),
    path("p/<slug:project>/upload/<int:upload>/<slug:kind>/", uploading.preview, name="preview"),
]
