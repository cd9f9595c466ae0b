"""A form that arrives twice, and links that are shown once."""

import re
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.db import OperationalError, connection
from django.db.models import F
from django.http import HttpResponse
from django.test import Client

from annotation.rounds import people
from annotation.rounds.lifecycle import close_round
from metaphorum.corpora.models import Upload
from metaphorum.operations.housekeeping import remove_expired_rows
from metaphorum.projects.accounts import issue_sign_in_link
from metaphorum.projects.models import User
from metaphorum.ui import receipts
from metaphorum.ui.models import Receipt
from tests.page_forms import form_of, forms_of

pytestmark = pytest.mark.database

ANNOTATORS, INVITE = "/p/study/rounds/pilot/annotators/", "Make personal links"
TOLD = "You had sent this form already"


@pytest.fixture
def browsing(manager, project):
    client = Client(enforce_csrf_checks=True)
    client.force_login(manager)
    return client


def twin_of(client):
    """The same browser, before any response has changed its cookies."""
    twin = Client(enforce_csrf_checks=True)
    twin.cookies = deepcopy(client.cookies)
    return twin


def links_on(page):
    return re.findall(r"/w/([\w-]{20,})/", page.text)


def let_pass(**time):
    ago = timedelta(**time)
    Receipt.objects.update(created_at=F("created_at") - ago, finished_at=F("finished_at") - ago)


@pytest.mark.django_db(transaction=True)
def test_requests_at_the_same_moment_act_once_and_all_show_the_links(browsing, make_round):
    round, together = make_round(), threading.Barrier(4)
    form = form_of(browsing.get(ANNOTATORS), INVITE).filled({"count": 3})

    def send(client):
        together.wait()
        try:
            return tuple(links_on(form.send(client, follow=True)))
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        (links,) = set(pool.map(send, [twin_of(browsing) for _ in range(4)]))
    assert len(links) == round.participants.count() == 3


def test_a_late_repeat_is_told_and_a_changed_or_reloaded_form_is_carried_out(browsing, make_round):
    round = make_round()
    form = form_of(browsing.get(ANNOTATORS), INVITE).filled({"count": 2})
    links = links_on(form.send(browsing, follow=True))
    assert TOLD not in form.send(browsing, follow=True).text
    let_pass(minutes=1)
    late = form.send(browsing, follow=True)
    assert (TOLD in late.text, links_on(late), round.participants.count()) == (True, links, 2)
    let_pass(days=1)
    remove_expired_rows()
    late = form.send(browsing, follow=True)
    assert (TOLD in late.text, links_on(late), round.participants.count()) == (True, [], 2)

    form.filled({"count": 1}).send(browsing)
    form.send(browsing)
    assert round.participants.count() == 5
    form_of(browsing.get(ANNOTATORS), INVITE).filled({"count": 2}).send(browsing)
    assert round.participants.count() == 7


def test_a_refused_or_failed_form_can_be_sent_again(browsing, make_round, monkeypatch):
    round = make_round(launch=False)
    form = form_of(browsing.get(ANNOTATORS), INVITE).filled({"count": 1})
    invite = people.invite

    def failing(error):
        def invite_and_fail(**arguments):
            round.save()
            raise error

        return invite_and_fail

    monkeypatch.setattr(people, "invite", failing(people.InputError("Not now.")))
    assert "Not now." in form.send(browsing).text
    monkeypatch.setattr(people, "invite", failing(OSError()))
    browsing.raise_request_exception = False
    assert form.send(browsing).status_code == 500
    monkeypatch.setattr(people, "invite", invite)
    assert len(links_on(form.send(browsing, follow=True))) == 1


def test_a_refusal_that_redirects_can_be_sent_again(browsing, make_round, monkeypatch):
    round = make_round()
    form = form_of(browsing.get(round.get_absolute_url()), "Pause")

    def write_and_refuse(**_):
        round.save()
        raise people.InputError("Not now.")

    with monkeypatch.context() as patch:
        patch.setattr("annotation.rounds.lifecycle.pause_round", write_and_refuse)
        assert "Not now." in form.send(browsing, follow=True).text
    assert "Resume" in form.send(browsing, follow=True).text


def test_a_repeat_does_not_act_while_the_first_request_is_unfinished(
    browsing, make_round, monkeypatch
):
    round, form = make_round(), form_of(browsing.get(ANNOTATORS), INVITE).filled({"count": 1})
    form.send(browsing)
    Receipt.objects.update(finished_at=None)
    let_pass(minutes=1)
    monkeypatch.setattr(receipts.time, "sleep", lambda _: pytest.fail("It waited for the dead."))
    assert "has not finished" in form.send(browsing).text
    assert round.participants.count() == 1


@pytest.mark.parametrize("end", ["session", "account", "membership", "role"])
def test_a_page_is_not_sent_again_once_its_reader_has_lost_access(
    browsing, make_round, manager, monkeypatch, end
):
    def show_at_once(request, path, **values):
        return HttpResponse("A private page.")

    make_round()
    monkeypatch.setattr("annotation.rounds.views.annotators.show_once", show_at_once)
    form = form_of(browsing.get(ANNOTATORS), INVITE).filled({"count": 1})
    assert [form.send(browsing).text for _ in range(2)] == ["A private page."] * 2
    {
        "session": Session.objects.all().delete,
        "account": lambda: User.objects.update(is_active=False),
        "membership": manager.memberships.all().delete,
        "role": lambda: manager.memberships.update(role="researcher"),
    }[end]()
    assert "A private page." not in form.send(browsing, follow=True).text


def test_a_full_disk_is_named_although_the_receipt_meets_it_first(browsing, make_round):
    def full(execute, sql, *rest):
        if sql.startswith("INSERT"):
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise OperationalError(*error.args) from error
        return execute(sql, *rest)

    make_round()
    form = form_of(browsing.get(ANNOTATORS), INVITE)
    with connection.execute_wrapper(full):
        assert "disk is full" in form.send(browsing).text
    assert links_on(form.send(browsing, follow=True))


def test_a_file_counts_by_its_contents(browsing, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    form = list(forms_of(browsing.get("/p/study/upload/")))[-1]
    for text in (b"text\nOne.\n", b"text\nOne.\n", b"text\nTwo.\n"):
        assert form.filled({"file": ContentFile(text, "a.csv")}).send(browsing).status_code == 302
    assert Upload.objects.count() == 2


def test_links_outlast_a_reload_and_a_switch_of_language_but_not_half_an_hour(
    browsing, make_round, manager, client_of
):
    make_round()
    shown = form_of(browsing.get(ANNOTATORS), INVITE).send(browsing, follow=True)
    links, address = links_on(shown), shown.wsgi_request.get_full_path()
    assert links and "no-store" in shown["Cache-Control"]
    assert links_on(browsing.get(address)) == links
    assert not links_on(client_of(manager).get(address))
    stored = str(list(Receipt.objects.values()))
    assert links[0] not in stored and address.partition("=")[2] not in stored
    chinese = form_of(shown, "中文").send(browsing, follow=True)
    assert (links_on(chinese), chinese["Content-Language"]) == (links, "zh-hans")

    let_pass(minutes=31)
    expired = form_of(chinese, "English").send(browsing, follow=True)
    assert not links_on(expired) and "no longer shown" in expired.text
    remove_expired_rows()
    assert Receipt.objects.count() and not Receipt.objects.exclude(sealed="")
    let_pass(days=7)
    remove_expired_rows()
    assert not Receipt.objects.exists()


def test_a_double_click_on_a_sign_in_link_signs_in_this_browser_alone(manager):
    client, other = Client(enforce_csrf_checks=True), Client(enforce_csrf_checks=True)
    path = "/sign-in/" + issue_sign_in_link(user=manager).partition("/sign-in/")[2]
    form = list(forms_of(client.get(path)))[-1]
    other.get(path)
    impatient = twin_of(client)
    form.send(client)
    # The second click comes before the first response's cookies, or after them.
    for browser in (impatient, client):
        assert form.send(browser, follow=True).context["user"] == manager
    form.send(other)
    assert other.get("/").status_code == 302


def test_prose_is_handed_back_when_its_page_is_gone(browsing, make_round):
    round, text = make_round(launch=False), "Judge <each> sentence by itself."
    form = form_of(browsing.get("/p/study/rounds/pilot/edit/"), "Save")
    round.delete()
    gone = form.filled({"guidelines": text}).send(browsing)
    assert gone.status_code == 404 and "Judge &lt;each&gt; sentence by itself." in gone.text


def test_guidelines_sent_to_a_closed_round_are_refused_and_handed_back(browsing, make_round):
    round, text = make_round(guidelines="Judge the whole text."), "Judge each sentence by itself."
    form = form_of(browsing.get("/p/study/rounds/pilot/protocol/"), "Revise the guidelines")
    close_round(round=round)
    typed = form.filled({"guidelines-text": text, "guidelines-reason": "Unclear."})
    page = typed.send(browsing, follow=True).text
    assert "The round is closed" in page and text in page and page.count("was not saved") == 1
    assert round.guidelines.count() == 1
