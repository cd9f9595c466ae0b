from metaphorum.studies import mined_views

urlpatterns = [*mined_views.API_ROUTES]
