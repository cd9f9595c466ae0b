from metaphorum.studies import mined_views

app_name = "studies"

urlpatterns = [*mined_views.PAGE_ROUTES]
