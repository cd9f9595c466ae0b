"""Annotators get their pages in twelve languages; managers keep theirs in two."""

import re
from urllib.parse import urlsplit

import pytest
from django.conf import settings

from metaphorum.projects.attempts import Limit
from tests.workbench.pages import submission_key

COMMENT = {"name": "why", "type": "text", "prompt": "?", "max_length": 3}


def root_of(page):
    return re.search(r"<html (.*?)>", page.text)[1]


@pytest.mark.parametrize("language", sorted(settings.ANNOTATOR_LANGUAGES.keys() - {"en"}))
def test_a_chosen_language_stays_and_leaves_no_english(make_round, link_to, client, language):
    link = link_to(make_round(["1"], questions=[COMMENT]))
    task = client.get(link, {"lang": language})
    sent = ({"q_why": "1234"}, {"q_why": "1", "do": "skip"}, {"q_why": "1", "note": "2"})
    form = {"submission": submission_key(task)}
    pages = [task, *(client.post(link, form | each, follow=True) for each in sent)]
    pages += [client.get(link + path) for path in ("guidelines/", "history/", "history/last/")]
    direction = ' dir="rtl"' if language in ("ar", "he") else ""
    for page in pages:
        assert root_of(page) == f'lang="{language}"{direction}'
        assert not re.search(r"\b(the|your?|is|at)\b", re.sub(r"<.*?>", " ", page.text), re.I)


@pytest.mark.parametrize(
    ("accepted", "language"),
    [("pt-BR,en;q=0.5", "pt"), ("sv,fr;q=0.4,en;q=0.8", "en"), ("zh-CN", "zh-hans"), ("sv", "en")],
)
def test_the_browser_s_language_comes_first(make_round, link_to, client, accepted, language):
    for address in (link_to(make_round()), "/w/unknown/", "/join/unknown/"):
        page = client.get(address, {"lang": "<x>"}, headers={"Accept-Language": accepted})
        assert root_of(page) == f'lang="{language}"'


def test_managers_pages_stay_in_english(make_round, link_to, client_of, manager):
    round, client, arabic = make_round(), client_of(manager), {"Accept-Language": "ar"}
    assert "rtl" in root_of(client.get(link_to(round), headers=arabic))
    assert root_of(client.get(round.get_absolute_url(), headers=arabic)) == 'lang="en"'


@pytest.mark.parametrize(("limit", "words"), [(21, "символ."), (3, "символа."), (11, "символов.")])
def test_a_count_takes_its_plural_form(make_round, link_to, client, limit, words):
    link = link_to(make_round(questions=[COMMENT | {"max_length": limit}]))
    key = submission_key(client.get(link, {"lang": "ru"}))
    assert f"{limit} {words}" in client.post(link, {"submission": key, "q_why": "x" * 30}).text


@pytest.mark.parametrize("status", [400, 404, 413, 429, 500])
def test_error_pages_speak_the_annotator_s_language(
    make_round, link_to, client, monkeypatch, status
):
    link, arabic = link_to(make_round()), {"Accept-Language": "ar"}
    client.raise_request_exception = False
    if status == 400:
        page = client.get(link + "?a=%00", headers=arabic)
    elif status == 404:
        page = client.get(link + "nowhere/", headers=arabic)
    elif status == 413:
        page = client.post(link, {"note": "x" * (3 << 20)}, headers=arabic)
    elif status == 429:
        monkeypatch.setattr(Limit, "reached", lambda *_: True)
        page = client.get("/w/unknown/", headers=arabic)
    else:
        monkeypatch.setattr("annotation.workbench.views.next_task", None)
        page = client.get(link, {"lang": "ar"})
    assert (page.status_code, root_of(page)) == (status, 'lang="ar" dir="rtl"')
    assert re.findall("[A-Za-z]+", re.sub(r"<.*?>|Metaphorum", " ", page.text)) == []
    assert (f'href="{urlsplit(link).path}"' in page.text) == (status != 429)
