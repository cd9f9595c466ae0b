from urllib.parse import urlsplit

import pytest
from django.utils import timezone

from metaphorum.errors import InputError
from metaphorum.projects import accounts, members
from metaphorum.projects.audit import audit
from metaphorum.projects.models import Project, Token, User

API = "/api/v1/projects/study/members/"


def test_an_invited_member_gets_in_by_their_link(project, manager, api_of, client):
    added = api_of(manager).post(API, {"username": "李明", "role": "researcher"}).json()
    client.post(urlsplit(added["link"]).path)
    assert "李明" in client.get("/p/study/members/").text
    assert project.audit_events.first().action == "member.added"


def test_a_manager_gets_no_link_to_an_account_that_exists(project, manager, outsider, api_of):
    api = api_of(manager)
    assert api.post(API, {"username": "Outsider", "role": "manager"}).status_code == 400
    added = api.post(API, {"username": "outsider", "role": "annotator", "existing": True}).json()
    assert added["link"] is None
    assert api.post(f"{API}{added['id']}/link/").status_code == 400
    assert not outsider.tokens.exists()


def test_an_invitation_can_be_renewed_until_it_is_used(project, manager, client):
    membership, _ = members.invite_member(project=project, username="ana", role="researcher")
    client.post(urlsplit(members.renew_invitation(membership=membership, by=manager)).path)
    with pytest.raises(InputError, match="in use"):
        members.renew_invitation(membership=project.memberships.get(pk=membership.pk), by=manager)


def test_removing_an_invited_member_revokes_their_link(project, client):
    membership, link = members.invite_member(project=project, username="ana", role="researcher")
    members.remove_member(membership=membership)
    assert client.post(urlsplit(link).path).status_code == 404


def test_a_project_keeps_a_manager(project, manager, researcher, api_of):
    User.objects.update(last_login=timezone.now())  # Or leaving would revoke the token.
    api = api_of(manager)
    own, other = (f"{API}{user.memberships.get().pk}/" for user in (manager, researcher))
    assert api.delete(own).status_code == 400
    assert api.put(own, {"role": "researcher"}).status_code == 400
    assert api.put(other, {"role": "manager"}).status_code == 200
    assert api.delete(own).status_code == 204
    assert api.get(API).status_code == 404


@pytest.mark.parametrize("name", ["", "two words", "<b>", "x" * 151])
def test_a_bad_user_name_creates_nothing(project, name):
    with pytest.raises(InputError, match="user name"):
        members.invite_member(project=project, username=name, role="researcher")
    assert User.objects.count() == 1


def test_people_see_only_their_projects_and_only_managers_make_more(
    researcher, annotator_user, outsider, api_of, client_of
):
    assert client_of(annotator_user).post("/", {"name": "mine"}).status_code == 403
    assert api_of(annotator_user).post("/api/v1/projects/", {"name": "mine"}).status_code == 403
    assert "elsewhere" not in client_of(researcher).get("/").text
    assert api_of(researcher).post("/api/v1/projects/", {"name": "mine"}).status_code == 403
    api = api_of(outsider)
    assert api.post("/api/v1/projects/", {"name": "mine"}).status_code == 201
    listed = [(row["name"], row["role"]) for row in api.get("/api/v1/projects/").json()["results"]]
    assert listed == [("elsewhere", "manager"), ("mine", "manager")]
    assert Project.objects.count() == 3


def test_a_token_is_shown_once_and_stops_when_revoked_or_expired(
    manager, researcher, api_of, client
):
    api = api_of(manager)

    def new_token():
        made = api.post("/api/v1/account/tokens/", {"label": "notebook", "days": 1}).json()
        assert works(made)
        return made

    def works(made):
        headers = {"Authorization": f"Bearer {made['token']}"}
        return client.get("/api/v1/account/", headers=headers).status_code == 200

    revoked, expired = new_token(), new_token()
    everywhere = api.get("/api/v1/account/tokens/").content.decode() + str(Token.objects.values())
    assert revoked["token"] not in everywhere
    assert api_of(researcher).delete(f"/api/v1/account/tokens/{revoked['id']}/").status_code == 404
    api.delete(f"/api/v1/account/tokens/{revoked['id']}/")
    Token.objects.filter(pk=expired["id"]).update(expires_at=timezone.now())
    assert not works(revoked)
    assert not works(expired)


def test_a_disabled_account_loses_its_session_and_tokens(researcher, manager, api_of, client_of):
    api, pages, others = api_of(researcher), client_of(researcher), client_of(manager)
    accounts.set_account_active(account=researcher, active=False)
    assert pages.get("/").status_code == 302
    accounts.set_account_active(account=researcher, active=True)
    assert (pages.get("/").status_code, others.get("/").status_code) == (302, 200)
    assert api.get("/api/v1/account/").status_code == 401


def test_the_audit_log_shows_text_as_text(project, manager, researcher, client_of):
    audit("dataset.imported", project=project, user=None, items=3, file="<script>.csv")
    members.change_role(membership=researcher.memberships.get(), role="annotator", by=manager)
    page = client_of(manager).get("/p/study/audit/").text
    assert "&lt;script&gt;.csv" in page
    assert "account</span>&nbsp;researcher" in page


def test_commands_set_up_a_team(cli):
    assert "/sign-in/" in cli("account", "create", "ana", "--admin").stdout
    cli("project", "create", "study")
    assert "/sign-in/" in cli("member", "add", "study", "bo", "--role", "annotator").stdout
    assert cli("member", "list", "study").stdout == (
        "username\trole\tpseudonym\tcontributes\nana\tmanager\t\tFalse\nbo\tannotator\t\tFalse\n"
    )
    assert "needs a manager" in cli("member", "remove", "study", "ana", ok=False).stderr


@pytest.mark.parametrize("way", ["removed", "disabled"])
def test_a_member_who_must_leave_loses_their_round_links(
    make_round, annotator_user, client_of, way
):
    make_round()
    client = client_of(annotator_user)
    link = client.post("/p/study/rounds/pilot/join/").url
    assert client.get(link).status_code < 400
    if way == "removed":
        members.remove_member(membership=annotator_user.memberships.get())
    else:
        accounts.set_account_active(account=annotator_user, active=False)
    assert client.get(link).status_code >= 400
