from django.urls import path
from django.views.generic import RedirectView

_upload = RedirectView.as_view(url="/p/%(project)s/upload/?kind=judgments")

urlpatterns = [path("p/<slug:project>/import-judgments/", _upload, name="import")]
