from django.urls import path

from metaphorum.corpora.api import corrections, datasets
from metaphorum.corpora.api.importing import import_view

_DATASETS = "projects/<slug:project>/datasets/"
_DATASET = f"{_DATASETS}<slug:dataset>/"

urlpatterns = [
    path(_DATASETS, datasets.DatasetList.as_view()),
    path(f"{_DATASET}items/", datasets.ItemList.as_view()),
    path(f"{_DATASET}systems/", datasets.SystemList.as_view()),
    path(f"{_DATASET}outputs/", datasets.OutputList.as_view()),
    path(f"{_DATASET}corrections/", corrections.Corrections.as_view()),
    path(f"{_DATASET}export/<slug:table>/", datasets.DatasetExport.as_view()),
    *(
        path(f"{_DATASET}import/{kind}/", import_view(kind, "dataset"))
        for kind in ("items", "outputs", "scores")
    ),
]
