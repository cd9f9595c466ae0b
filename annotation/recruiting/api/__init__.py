"""The API of screening, campaigns and money, for managers."""

from django.urls import URLPattern, URLResolver, include, path

from annotation.recruiting.api import campaigns, payments, screening

_of_campaign = [
    path("", campaigns.CampaignDetail.as_view()),
    path("quote/", campaigns.CampaignQuote.as_view()),
    path("publish/", campaigns.Publish.as_view()),
    path("pause/", campaigns.Pause.as_view()),
    path("resume/", campaigns.Resume.as_view()),
    path("stop/", campaigns.Stop.as_view()),
    path("extend/", campaigns.Extend.as_view()),
    path("sync/", campaigns.Sync.as_view()),
    path("submissions/", payments.Submissions.as_view()),
    path("approve/", payments.Approve.as_view()),
    path("reject/", payments.Reject.as_view()),
    path("ask-return/", payments.AskReturn.as_view()),
    path("bonuses/", payments.Bonuses.as_view()),
    path("bonuses/<int:bonus>/resend/", payments.ResendBonus.as_view()),
    path("bonuses/<int:bonus>/cancel/", payments.CancelBonus.as_view()),
    path("pay/", payments.HourlyPay.as_view()),
    path("top-up/", payments.TopUp.as_view()),
]
_of_round: list[URLPattern | URLResolver] = [
    path("screening/", screening.ScreeningDetail.as_view()),
    path("screening/results/", screening.Results.as_view()),
    path("screening/flags/", screening.Flags.as_view()),
    path("budget/", campaigns.Budget.as_view()),
    path("ledger/", campaigns.Ledger.as_view()),
    path("campaigns/", campaigns.CampaignList.as_view()),
    path("campaigns/<slug:campaign>/", include(_of_campaign)),
]
_of_pools = [
    path("", screening.Pools.as_view()),
    path("<slug:pool>/", screening.PoolDetail.as_view()),
    path("<slug:pool>/<slug:pseudonym>/", screening.Overrule.as_view()),
]

urlpatterns = [
    path("channels/", campaigns.Channels.as_view()),
    path("projects/<slug:project>/pools/", include(_of_pools)),
    path("projects/<slug:project>/rounds/<slug:round>/", include(_of_round)),
]
