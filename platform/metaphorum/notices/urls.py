from django.urls import path

from metaphorum.notices import views

app_name = "notices"

urlpatterns = [
    path("p/<slug:project>/notices/", views.notice_list, name="list"),
    path("p/<slug:project>/notices/test/", views.send_test, name="test"),
    path("site/accounts/<int:account>/address/", views.set_address, name="address"),
]
