"""Simulated people who use the real pages, as a browser without scripts or cookies would."""

import re
from collections import Counter
from datetime import timedelta
from html.parser import HTMLParser
from urllib.parse import parse_qs, urlsplit

from django.db.models import F
from django.test import Client

from annotation.recruiting.ledger import spending_of
from annotation.recruiting.models import Visit
from annotation.recruiting.sync import sync_campaign
from annotation.rounds.models import Assignment, Participant, Task

GOLD_VALUES = [1, 2, 3, 4, 1, 2, 3, 4, 2, 3]
GOLD = [{"input": f"Gold text {n}.", "quality": value} for n, value in enumerate(GOLD_VALUES)]


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.response, self.html = response, response.content.decode()
        self.fields, self.questions, self.action, self.button = {}, [], None, None
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form" and self.action is None:
            self.action = given.get("action") or self.response.wsgi_request.get_full_path()
        elif tag == "input" and given.get("type") == "hidden":
            self.fields[given["name"]] = given["value"]
        elif tag == "input" and given.get("type") == "radio":
            self.questions += [given["name"]] * (given["name"] not in self.questions)
        elif tag == "button" and self.button is None:
            self.button = {given["name"]: given["value"]} if "name" in given else {}

    def _find(self, pattern):
        return found[1] if (found := re.search(pattern, self.html, re.DOTALL)) else None

    @property
    def text(self):
        return self._find(r'class="judged"><span[^>]*>(.*?)</span>')

    @property
    def notice(self):
        return self._find(r'data-(?:notice|idle)="(.*?)"')

    @property
    def code(self):
        return self._find(r'<code id="code">(.*?)</code>')

    @property
    def link(self):
        return self._find(r'class="button primary" href="(.*?)"')

    @property
    def is_last(self):
        return not (self.action or "").startswith(("/w/", "/join/"))


class Person:
    """`errors` are added to the gold values in turn, and None skips the item."""

    def __init__(self, errors=(0,) * 10, rating=3):
        self.client, self.errors, self.rating = Client(), errors, rating
        self.seen = []

    @property
    def real_units(self):
        return [text for text in self.seen if not text.startswith(("Gold", "Practice", "Hidden"))]

    def open(self, url):
        return Page(self.client.get(url, follow=True))

    def send(self, page, **fields):
        form = page.fields | (page.button or {}) | fields
        return Page(self.client.post(page.action, form, follow=True))

    def step(self, page):
        if not page.questions:
            return self.send(page)
        self.seen.append(page.text)
        if (answer := self.answer(page.text)) is None:
            return self.send(page, do="skip")
        return self.send(page, **dict.fromkeys(page.questions, answer))

    def answer(self, text):
        if not (gold := re.fullmatch(r"Gold text (\d+)\.", text)):
            return self.rating
        value, error = GOLD_VALUES[int(gold[1])], self.errors[int(gold[1])]
        if error is None:
            return None
        return value + error if value + error <= 4 else value - error

    def work(self, url, *, tasks=None):
        """Up to the last page, or until that many real units are done."""
        page, before = self.open(url), len(self.real_units)
        while not page.is_last and len(self.real_units) - before != tasks:
            assert page.response.status_code == 200
            page = self.step(page)
        return page


def skipper(answered):
    """Someone who answers that many real tasks and all gold, and skips the rest."""
    person = Person()
    person.answer = lambda text: (
        3 if text.startswith("Hidden") or len(person.real_units) <= answered else None
    )
    return person


def let_pass(**time):
    """Every visit and lease is that much older."""
    span = timedelta(**time)
    Visit.objects.update(started_at=F("started_at") - span, finished_at=F("finished_at") - span)
    Participant.objects.update(last_active_at=F("last_active_at") - span)
    Assignment.objects.update(expires_at=F("expires_at") - span)


def do_hit(mturk, worker, hit, person=None):
    assignment = mturk.accept(worker, hit)
    page = (person or Person()).work(mturk.frame_url(hit, assignment))
    assert page.action == f"{mturk.origin}/mturk/externalSubmit", page.notice
    mturk.submit(assignment, page.fields)
    return assignment


def do_hits(mturk, workers):
    return [do_hit(mturk, worker, hit) for worker in workers for hit in mturk.hits_for(worker)]


def do_study(prolific, participant, person=None):
    (study,) = prolific.studies_for(participant)
    work = prolific.start(participant, study)
    page = (person or Person()).work(prolific.study_url(work))
    assert page.code, page.notice
    prolific.complete(work, parse_qs(urlsplit(page.link).query)["cc"][0])
    return work


def synced(campaign):
    assert sync_campaign(campaign=campaign)
    assert campaign.problems == []
    return campaign


def ratings_per_task(round):
    """How many tasks have how many counted answers, all from different people."""
    counted = Assignment.objects.filter(participant__round=round, state="counted")
    pairs = list(counted.values_list("task", "annotator"))
    assert len(pairs) == len(set(pairs))
    done = dict(Task.objects.of(round).values_list("id", "done"))
    assert +Counter(done) == Counter(task for task, _annotator in pairs)
    return dict(Counter(done.values()))


def assert_ledger_agrees(round, service):
    spending = spending_of(round)
    assert spending.spent + spending.held == service.funds - service.balance
    assert spending.left >= 0
