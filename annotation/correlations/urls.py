from django.urls import path

from annotation.correlations import views

app_name = "correlations"

urlpatterns = [path("p/<slug:project>/rounds/<slug:round>/metrics/", views.metrics, name="metrics")]
