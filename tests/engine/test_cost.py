"""What an answer and the live page cost must not grow with the round."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from django.db import connection, connections, transaction
from django.forms import model_to_dict
from django.utils import timezone

from annotation.recruiting.models import Admission
from annotation.rounds import progress
from annotation.rounds.engine.places import expire_leases
from annotation.rounds.models import Participant, Round, Task, Unit
from annotation.rounds.observations import judgments_of
from annotation.rounds.people import find_link, invite, issue_link, link_path
from annotation.rounds.simulation import simulate_annotators
from metaphorum import sql
from metaphorum.projects.models import Project
from tests.engine.driving import Person, check_complete, people, recording, statements
from tests.workbench.pages import submission_key


@pytest.mark.parametrize("items", [5, 500])
def test_an_answer_takes_a_fixed_number_of_queries(make_round, client, items):
    round = make_round(items, ["free", "controlled"])
    path = link_path(issue_link(participant=Person(round).participant))
    key = submission_key(client.get(path))
    with recording() as queries:
        assert client.post(path, {"submission": key, "q_quality": 2}).status_code == 200
    expected = {"postgresql": 6, "sqlite": 13}[connection.vendor]
    assert len(statements(queries)) == expected, "\n".join(statements(queries))


@pytest.mark.parametrize("items", [5, 100])
def test_the_live_page_of_a_large_round_reads_no_judgment(
    make_round, client_of, manager, monkeypatch, items
):
    monkeypatch.setattr(progress, "_SMALL_ANSWERS", 0)
    round, client = make_round(items), client_of(manager)
    Person(round).work()
    progress.refresh_snapshots()
    with recording() as queries:
        assert client.get(round.get_absolute_url()).context["figures"]["judgments"] == items
    ran = statements(queries)
    assert not [text for text in ran if "rounds_judgment" in text or "rounds_assignment" in text]
    assert len([text for text in ran if 'FROM "rounds_' in text]) == 7, "\n".join(ran)


def test_a_very_large_rounds_agreement_comes_from_a_sample_but_its_counts_are_exact(
    make_round, monkeypatch
):
    round = make_round(60, ["free", "controlled"], annotators_per_unit=2)
    simulate_annotators(round=round, count=2)
    whole, _ = progress.live_figures(round)
    monkeypatch.setattr(progress, "_SAMPLED_ANSWERS", 120)
    sampled, _ = progress.live_figures(round)
    assert (whole["sampled"], sampled["sampled"]) == (False, True)
    assert 0 < abs(sampled["alphas"][0]["value"] - whole["alphas"][0]["value"]) < 0.15
    assert sampled["judgments"] == judgments_of(round).count() == 240


def steps_of(action):
    """SQLite's own count of its work, in tens of instructions. Unlike time, it is repeatable."""
    ticks = []
    connection.connection.set_progress_handler(lambda: ticks.append(1), 10)
    action()
    connection.connection.set_progress_handler(None, 0)
    return len(ticks)


@pytest.mark.parametrize("reopened", [False, True])
def test_someone_far_ahead_does_not_search_the_tasks_behind_them(make_round, reopened):
    round = make_round(400, annotators_per_unit=2)
    ann = Person(round)
    ann.work(2)
    early = ann.participant.cursor, connection.vendor == "sqlite" and steps_of(lambda: ann.work(3))
    ann.work(150)
    if reopened:
        long_ago = timezone.now() - timedelta(minutes=1)
        Task.objects.filter(done=1).update(reopened_at=long_ago)
        Participant.objects.update(reopened_cursor=long_ago)
        ann.work(1)
        assert ann.participant.reopened_cursor > long_ago
    assert ann.participant.cursor > early[0]
    if connection.vendor == "sqlite":
        assert steps_of(lambda: ann.work(3)) < 1.2 * early[1]


def test_the_search_for_a_task_looks_up_assignments_task_by_task(make_round):
    ann = Person(make_round(3))
    with recording() as queries:
        ann.look()
    search, values = next(query for query in queries if "t.position >=" in query[0])
    with connection.cursor() as cursor:
        cursor.execute(f"{connection.ops.explain_query_prefix()} {search}", values)
        plan = str(cursor.fetchall())
    assert re.search(r"SubPlan|SEARCH a USING INDEX \S+ \(task_id", plan), plan


def rows_scanned():
    """PostgreSQL's count of the tasks and units that this transaction read without an index."""
    return sql.first(
        "SELECT SUM(seq_tup_read) FROM pg_stat_xact_user_tables"
        " WHERE relname IN ('rounds_task', 'rounds_unit')"
    )[0]


def test_plans_made_for_a_pilot_do_not_slow_the_large_round_after_it(make_round):
    pilot = Person(make_round(20))
    sql.plan_afresh(Unit, Task)
    pilot.work(15)
    ann = Person(make_round(1000, ["free", "controlled"], name="main"))
    if connection.vendor == "sqlite":
        assert steps_of(lambda: ann.work(3)) < 2 * steps_of(lambda: pilot.work(3))
    else:
        before = rows_scanned()
        ann.work(3)
        assert rows_scanned() == before


@pytest.mark.postgres
def test_no_statement_is_planned_anew_at_each_answer(make_round):
    ann = Person(make_round(1000, ["free", "controlled"]))
    offer = ann.look()
    for _ in range(12):
        offer = ann.send(offer, 2, go_on=True).next
    counts = sql.rows("SELECT generic_plans, custom_plans FROM pg_prepared_statements")
    assert sum(reused >= 8 for reused, _ in counts) >= 5
    assert not any(anew for _, anew in counts)


@pytest.mark.postgres
def test_a_large_round_among_many_small_ones_is_searched_through_its_index(make_round):
    main = make_round(2500, ["free", "controlled"])
    unit = Unit.objects.first()
    small = Round.objects.bulk_create(
        Round(project=main.project, name=f"small-{n}", settings={}) for n in range(300)
    )
    Task.objects.bulk_create(
        Task(round=round, wave=1, unit=unit, position=n, quota=1, taken=1)
        for round in small
        for n in range(20)
    )
    # Answers move a round's rows among the others', which makes its index look dear to follow.
    Task.objects.of(main).filter(id__in=Task.objects.of(main).order_by("-position")[:3000]).update(
        taken=1
    )
    sql.plan_afresh(Unit, Task)
    ann = Person(main)
    ann.work(3)
    rows_read = (
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables"
        " WHERE relname = 'rounds_task'"
    )
    (before,) = sql.first(rows_read)
    ann.work(1)
    assert sql.first(rows_read)[0] - before < 30


def test_a_place_reopened_under_a_wrong_clock_is_still_filled(make_round):
    round = make_round(3, annotators_per_unit=1)
    ann, bob = people(round, 2)
    abandoned = ann.look()
    bob.work(1)
    ann.stay_away()
    expire_leases()
    Task.objects.exclude(reopened_at=None).update(reopened_at=timezone.now() - timedelta(hours=1))
    assert bob.work()[-1].task_id == abandoned.task_id
    check_complete(round)


def test_inviting_a_thousand_takes_about_as_many_statements_as_one(
    make_round, django_assert_max_num_queries
):
    round = make_round()
    with django_assert_max_num_queries(25):
        links = invite(round=round, count=1000)
    with django_assert_max_num_queries(25):
        again = invite(round=round, pseudonyms=[*links, "A001"], count=1)
    assert (len(again), round.participants.count()) == (1001, 1001)
    for link in (links["A1000"], again["A1000"]):
        assert find_link(link.split("/")[-2]).participant.annotator.pseudonym == "A1000"


@pytest.mark.parametrize("moment", ["2026-03-01T00:00:00Z", "2026-03-01T01:02:03.000400+05:30"])
def test_a_time_is_written_as_django_writes_it(moment):
    moment = datetime.fromisoformat(moment)
    assert sql.stamp(moment) == connection.ops.adapt_datetimefield_value(moment)


def test_the_engine_always_uses_the_connection_that_holds_the_transaction():
    async def under_a_loop():
        return sql._kept.database is connections["default"]

    def in_a_thread():
        return sql._kept.database is connections["default"], asyncio.run(under_a_loop())

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(in_a_thread).result() == (True, True)


def test_plain_rows_are_written_and_read_as_the_orm_does(make_round):
    participant = Person(make_round()).participant
    admission = sql.insert(Admission(participant=participant, findings=[{"名": None}]))
    assert sql.insert(Admission(participant=participant), unless_there=True).pk is None
    sql.store(admission, tested_at=timezone.now(), draft="100% ?")
    for found in (Admission.objects.get(), sql.get(Admission, participant_id=participant.pk)):
        assert model_to_dict(found) == model_to_dict(admission)
    assert (sql.count(Admission, id=admission.pk), sql.find(Admission, id=0)) == (1, None)
    with pytest.raises(Admission.DoesNotExist):
        sql.get(Admission, id=0)


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_a_transaction_that_unlocks_early_is_on_disk_before_its_caller_goes_on():
    for number in range(20):
        with transaction.atomic():
            sql.unlock_before_flush(sql.insert(Project(name=f"p{number}")))
            (written,) = sql.first("SELECT pg_current_wal_insert_lsn()::text")
        assert sql.first("SELECT pg_current_wal_flush_lsn() > %s::pg_lsn", written) == (True,)
    assert sql.first("SHOW synchronous_commit") == ("on",)


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_a_lock_outside_a_transaction_is_refused(project):
    with pytest.raises(transaction.TransactionManagementError):
        project.lock()
