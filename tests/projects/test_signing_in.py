from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.contrib.auth import get_user
from django.test import Client, RequestFactory
from django.utils import timezone

from metaphorum.operations.housekeeping import remove_expired_rows
from metaphorum.operations.middleware import WRONG_SECRETS
from metaphorum.projects import accounts
from metaphorum.projects.attempts import address_of
from metaphorum.projects.creation import create_project
from metaphorum.projects.models import Attempt, Token, User

PASSWORD = "the moon is a boat"


def link_for(user):
    return urlsplit(accounts.issue_sign_in_link(user=user)).path


def try_password(name, password, address="192.0.2.1"):
    form = {"username": name, "password": password}
    return Client(REMOTE_ADDR=address).post("/sign-in/", form).status_code


def test_a_link_survives_previews_and_then_works_once(manager, client):
    link = link_for(manager)
    assert [client.get(link).status_code, client.head(link).status_code] == [200, 200]
    assert get_user(client).is_anonymous
    assert client.post(link).status_code == 302
    assert get_user(client) == manager
    assert Client().post(link).status_code == 404
    assert link.split("/")[2] not in str(Token.objects.values())


@pytest.mark.parametrize(
    "spoil",
    [
        lambda user: Token.objects.update(expires_at=timezone.now()),
        lambda user: accounts.issue_sign_in_link(user=user),
        lambda user: accounts.set_password(user=user, password=PASSWORD),
        lambda user: accounts.set_account_active(account=user, active=False),
    ],
    ids=["expired", "replaced", "password chosen", "disabled"],
)
def test_a_spoiled_link_signs_nobody_in(manager, client, spoil):
    link = link_for(manager)
    spoil(manager)
    assert client.post(link).status_code == 404
    assert get_user(client).is_anonymous


def test_the_first_manager_reaches_projects_that_commands_made(project):
    create_project(name="earlier")
    assert accounts.first_manager_link()
    create_project(name="later")
    first = User.objects.get(is_superuser=True)
    reached = first.memberships.values_list("project__name", "role")
    assert set(reached) == {("earlier", "manager"), ("later", "manager")}
    accounts.set_password(user=first, password=PASSWORD)
    assert accounts.first_manager_link() is None


def test_a_member_called_admin_does_not_become_the_administrator(db):
    member = accounts.create_account(username="Admin")
    assert accounts.first_administrator().username == "admin2"
    assert not User.objects.get(pk=member.pk).is_superuser


def test_only_a_link_replaces_a_password_without_the_old_one(manager, client, client_of):
    accounts.set_password(user=manager, password="an older password")
    form = {"action": "password", "new_password1": PASSWORD, "new_password2": PASSWORD}
    elsewhere = client_of(manager)
    assert elsewhere.post("/account/", form).status_code == 200
    client.post(link_for(manager))
    assert client.post("/account/", form).status_code == 302
    assert try_password("Manager", PASSWORD) == 302
    assert (get_user(client), get_user(elsewhere).is_anonymous) == (manager, True)


def test_wrong_passwords_stop_one_person_and_not_the_classroom(manager, researcher, client):
    for user in (manager, researcher):
        accounts.set_password(user=user, password=PASSWORD)
    for student in range(40):
        assert [try_password(f"student{student}", "slip") for _ in range(2)] == [200, 200]
    assert [try_password("manager", "slip") for _ in range(11)] == [200] * 10 + [429]
    assert try_password("MANAGER", PASSWORD) == 429
    assert try_password("researcher", PASSWORD) == 302
    assert try_password("manager", PASSWORD, address="192.0.2.2") == 302
    assert "192.0.2" not in str(Attempt.objects.values())

    Attempt.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert try_password("manager", PASSWORD) == 302
    remove_expired_rows()
    assert not Attempt.objects.exists()


def test_guessing_at_one_account_from_many_addresses_is_limited(manager):
    statuses = [try_password("manager", "guess", f"192.0.2.{host}") for host in range(101)]
    assert statuses == [200] * 100 + [429]


def test_wrong_links_and_tokens_are_limited_but_right_ones_still_work(manager, client, api_of):
    statuses = [client.get(f"/sign-in/{n}/").status_code for n in range(WRONG_SECRETS.allowed + 1)]
    assert statuses[-2:] == [404, 429]
    assert client.get("/w/0123456789abcdef0123456789abcdef/").status_code == 429
    assert client.get("/api/v1/account/", headers={"Authorization": "Bearer x"}).status_code == 429
    assert Attempt.objects.count() == WRONG_SECRETS.allowed
    assert client.post(link_for(manager)).status_code == 302
    assert api_of(manager).get("/api/v1/account/").status_code == 200


@pytest.mark.parametrize(
    ("proxies", "forwarded", "address"),
    [
        (0, "192.0.2.9", "127.0.0.1"),
        (1, "192.0.2.9, 192.0.2.1", "192.0.2.1"),
        (2, "192.0.2.9, 192.0.2.1, 192.0.2.2", "192.0.2.1"),
        (1, "", "127.0.0.1"),
        (1, "2001:db8::1:2", "2001:db8::/64"),
    ],
)
def test_a_client_cannot_choose_its_address(settings, proxies, forwarded, address):
    settings.PROXIES = proxies
    assert address_of(RequestFactory().get("/", headers={"X-Forwarded-For": forwarded})) == address


def test_signing_in_leads_to_no_other_site(manager, client):
    accounts.set_password(user=manager, password=PASSWORD)
    form = {"username": "manager", "password": PASSWORD, "next": "https://example.org/"}
    assert client.post("/sign-in/", form).url == "/"
