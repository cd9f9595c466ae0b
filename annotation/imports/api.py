from django.urls import path

from metaphorum.corpora.api.importing import import_view

urlpatterns = [
    path(
        "projects/<slug:project>/rounds/<slug:round>/import/judgments/",
        import_view("judgments", "round"),
    )
]
