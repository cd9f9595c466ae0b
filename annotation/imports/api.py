from django.urls import path

from metaphorum.corpora.api.importing import import_view

urlpatterns = [
    path(f"projects/<slug:project>/rounds/<slug:round>/import/{kind}/", import_view(kind, "round"))
    for kind in ("judgments", "verdicts")
]
