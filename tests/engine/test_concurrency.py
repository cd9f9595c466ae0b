"""Many annotators at once, each on a database connection of their own."""

import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import connection, transaction
from django.test import Client

from annotation.rounds.amendments import add_items
from annotation.rounds.engine.offers import Idle, Offer, find_offer
from annotation.rounds.engine.places import expire_leases
from annotation.rounds.engine.reservations import (
    confirm_visit,
    free_tasks,
    release_reservation,
    reserve,
)
from annotation.rounds.exclusions import exclude_annotator, reinstate_annotator
from annotation.rounds.models import Assignment, Judgment, Round, Task
from annotation.rounds.people import invite
from tests.engine.driving import Person, Visitor, check_books, check_complete, people

pytestmark = pytest.mark.django_db(transaction=True)

SYSTEMS = ["zebrafinch", "quokka-xl"]


def at_once(jobs):
    start = threading.Barrier(len(jobs))

    def run(job):
        try:
            connection.ensure_connection()
            start.wait()
            return job()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


def rate_in_pages(link):
    client, path = Client(), "/w/" + link.partition("/w/")[2]
    responses = [client.get(path)]
    while key := re.search(r'name="submission" value="(.+?)"', responses[-1].text):
        responses.append(client.post(path, {"submission": key[1], "q_quality": 2}, follow=True))
    return [*responses, *(client.get(path + page) for page in ("history/", "guidelines/"))]


def rate_in_the_api(link):
    client = Client(headers={"Authorization": f"Bearer {link.split('/')[-2]}"})
    responses = [client.get("/api/v1/work/task/")]
    while task := responses[-1].json()["task"]:
        answer = {"submission": task["submission"], "answers": {"quality": "2"}}
        responses.append(client.post("/api/v1/work/answers/", answer, "application/json"))
    return [*responses, client.get("/api/v1/work/answers/")]


def test_sixteen_annotators_fill_each_quota_exactly_and_see_no_system(make_round):
    round = make_round(24, SYSTEMS, annotators_per_unit=5)
    links = invite(round=round, count=16, simulated=True).values()
    ways = [rate_in_pages, rate_in_the_api] * 8
    visits = at_once([partial(way, link) for way, link in zip(ways, links, strict=True)])
    check_complete(round)
    assert Judgment.objects.count() == 48 * 5
    for response in (response for visit in visits for response in visit):
        assert response.status_code == 200
        whole = response.serialize().decode()
        assert not [system for system in SYSTEMS if system in whole]


def test_one_of_sixteen_gets_the_last_place(make_round):
    round = make_round(1, annotators_per_unit=1)
    found = at_once([person.look for person in people(round, 16)])
    assert found.count(Idle.NOTHING_FREE) == 15
    check_books(round)


def test_eight_copies_of_one_request_store_one_answer_and_lease_one_task(make_round):
    round = make_round(9)
    ann = Person(round)
    receipts = at_once([partial(ann.send, ann.look(), 2, go_on=True)] * 8)
    assert sorted(receipt.outcome for receipt in receipts) == ["repeated"] * 7 + ["stored"]
    assert len({receipt.next.task_id for receipt in receipts}) == 1
    assert Judgment.objects.count() == 1
    check_books(round)


def test_late_answers_race_for_one_place(make_round):
    round = make_round(1, annotators_per_unit=1)
    late = []
    for person in people(round, 8):
        late.append(partial(person.send, person.look(), 2))
        person.stay_away()
    expire_leases()
    at_once(late)
    assert (
        sorted(Assignment.objects.values_list("state", flat=True)) == ["counted"] + ["surplus"] * 7
    )
    check_complete(round)


@pytest.mark.parametrize("adaptive", [None, {"rule": "majority"}])
def test_the_books_hold_while_everything_happens_at_once(make_round, adaptive):
    label = {"name": "label", "type": "choice", "prompt": "?", "options": ["yes", "no"]}
    round = make_round(
        40, questions=[label], annotators_per_unit=5, sample_items=30, adaptive=adaptive
    )
    reserved = [task.pk for task in free_tasks(round)[5:10]]
    reservation = reserve(round=round, task_ids=reserved, places=2)
    everyone, visitors = people(round, 10), [Visitor(reservation) for _ in range(3)]
    acknowledged = {}

    def fidget(person):
        rng = random.Random(person.pseudonym)
        while isinstance(offer := person.look(), Offer):
            whim, value = rng.random(), rng.choice(label["options"])
            if whim < 0.2:
                person.send(offer, action=rng.choice(["later", "skip"]), go_on=True)
                continue
            if whim < 0.4:
                person.stay_away()
                expire_leases()
            person.send(offer, value, go_on=True)
            if whim > 0.8:
                corrected = person.send(find_offer(person.participant, offer.assignment_id), "no")
                value = value if corrected.outcome == "locked" else "no"
            acknowledged[offer.assignment_id] = value

    def visit(visitor):
        visitor.work(value="yes")
        confirm_visit(participant=visitor.participant)

    def manage():
        own = Round.objects.get(pk=round.pk)
        for person in everyone[:3]:
            exclude_annotator(round=own, pseudonym=person.pseudonym, reason="Too fast")
            reinstate_annotator(round=own, pseudonym=person.pseudonym, reason="A mistake")
        add_items(round=own, reason="More money")
        release_reservation(reservation=reservation)
        exclude_annotator(round=own, pseudonym=everyone[3].pseudonym, reason="Always no")

    at_once(
        [*(partial(fidget, p) for p in everyone), *(partial(visit, v) for v in visitors), manage]
    )
    round.refresh_from_db()
    check_books(round)
    stored = dict(Judgment.objects.filter(current=True).values_list("assignment", "value"))
    assert acknowledged.items() <= stored.items()

    for person in [*everyone, *people(round, 5)]:
        person.work(value="yes")
    check_books(round)
    for task in Task.objects.all():
        votes = Judgment.objects.filter(assignment__task=task, assignment__state="counted")
        values = list(votes.filter(current=True).values_list("value", flat=True))
        assert len(values) == task.quota
        assert task.quota == 5 or (adaptive and max(map(values.count, values)) >= 3)


def test_a_writer_that_never_pauses_does_not_starve_an_annotator(make_round):
    round = make_round(10, annotators_per_unit=1)
    ann, finished = Person(round), threading.Event()

    def write_without_pause():
        for turn in range(1000):
            with transaction.atomic():
                Round.objects.filter(pk=round.pk).update(writer=str(turn))
                if finished.wait(0.02):
                    return True
        return False

    def answer():
        ann.work()
        finished.set()

    assert at_once([write_without_pause, answer])[0]
    check_complete(round)


@pytest.mark.postgres
@pytest.mark.parametrize("locked", [1, 3])
def test_tasks_that_were_locked_for_a_moment_are_still_offered(make_round, locked):
    round = make_round(3, annotators_per_unit=1)
    ann, order = Person(round), list(Task.objects.order_by("position").values_list("id", flat=True))
    with transaction.atomic():
        list(Task.objects.filter(pk__in=order[:locked]).select_for_update())
        (meanwhile,) = at_once([ann.look])
    assert meanwhile is Idle.NOTHING_FREE if locked == 3 else meanwhile.task_id == order[1]
    assert sorted(offer.task_id for offer in ann.work()) == sorted(order)
    check_complete(round)
