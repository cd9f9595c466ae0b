from django.urls import include, path

from annotation.recruiting.views import campaign, overview, public, screening

app_name = "recruiting"

_of_round = [
    path("screening/", screening.screening_page, name="screening"),
    path("recruiting/", overview.overview, name="overview"),
    path("recruiting/ledger/", overview.ledger, name="ledger"),
    path("recruiting/new/<slug:channel>/", overview.new_campaign, name="new"),
    path("recruiting/campaigns/<slug:campaign>/", campaign.campaign_page, name="campaign"),
    path("recruiting/campaigns/<slug:campaign>/top-up/", campaign.top_up_page, name="top-up"),
]
_of_pools = [
    path("", screening.pool_list, name="pools"),
    path("<slug:pool>/", screening.pool_page, name="pool"),
    path("<slug:pool>/<slug:pseudonym>/", screening.standing_page, name="standing"),
]

urlpatterns = [
    path("join/<slug:token>/", public.join, name="join"),
    path("address-check/<slug:challenge>/", public.proof, name="proof"),
    path("p/<slug:project>/pools/", include(_of_pools)),
    path("p/<slug:project>/rounds/<slug:round>/", include(_of_round)),
]
