from django.urls import path

from metaphorum.projects.api import accounts, projects, tokens

_PROJECT = "projects/<slug:project>/"

urlpatterns = [
    path("account/", accounts.OwnAccount.as_view()),
    path("account/tokens/", tokens.TokenList.as_view()),
    path("account/tokens/<int:token_id>/", tokens.TokenDetail.as_view()),
    path("projects/", projects.ProjectList.as_view()),
    path(f"{_PROJECT}audit/", projects.ProjectAudit.as_view()),
    path(f"{_PROJECT}members/", projects.MemberList.as_view()),
    path(f"{_PROJECT}members/<int:member>/", projects.MemberDetail.as_view()),
    path(f"{_PROJECT}members/<int:member>/link/", projects.MemberLink.as_view()),
    path("site/accounts/", accounts.AccountList.as_view()),
    path("site/accounts/<int:account>/", accounts.AccountDetail.as_view()),
    path("site/accounts/<int:account>/link/", accounts.AccountLink.as_view()),
    path("site/audit/", accounts.SiteAudit.as_view()),
]
