from django.urls import path

from metaphorum.projects.views import account, administration, members, projects, sign_in

app_name = "projects"

_MEMBER = "p/<slug:project>/members/<int:member>/"

urlpatterns = [
    path("", projects.project_list, name="list"),
    path("sign-in/", sign_in.SignIn.as_view(), name="sign-in"),
    path("sign-in/<slug:secret>/", sign_in.sign_in_by_link, name="link"),
    path("sign-out/", sign_in.sign_out, name="sign-out"),
    path("account/", account.account, name="account"),
    path("account/tokens/<int:token_id>/revoke/", account.revoke, name="revoke-token"),
    path("p/<slug:project>/audit/", projects.audit_log, name="audit"),
    path("p/<slug:project>/members/", members.member_list, name="members"),
    path(f"{_MEMBER}role/", members.change_role, name="member-role"),
    path(f"{_MEMBER}allow/", members.allow, name="member-allow"),
    path(f"{_MEMBER}remove/", members.remove, name="member-remove"),
    path(f"{_MEMBER}link/", members.renew_invitation, name="member-link"),
    path("site/accounts/", administration.account_list, name="accounts"),
    path("site/accounts/<int:account>/link/", administration.issue_link, name="account-link"),
    path("site/accounts/<int:account>/active/", administration.set_active, name="account-active"),
    path("site/audit/", administration.audit_log, name="site-audit"),
]
