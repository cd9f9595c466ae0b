"""Setting up and auditing a benchmark's study. `Site.call` runs these in the site's environment."""

import json
import sys
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from metaphorum.cli.store import open_store

open_store()

# ruff: noqa: E402
from django.apps import apps
from django.conf import settings as site_settings
from django.core.files.base import ContentFile
from django.db import connection, transaction
from django.db.models import Count, F, Q
from django.test import Client
from django.utils import timezone

from annotation.recruiting.campaigns import draft_campaign, publish_campaign, quote_campaign
from annotation.recruiting.ledger import set_budget
from annotation.recruiting.listings import public_url
from annotation.recruiting.models import Admission
from annotation.recruiting.sync import sync_campaign
from annotation.rounds.drafting import create_round
from annotation.rounds.lifecycle import launch_round
from annotation.rounds.models import Judgment, Round, Task
from annotation.rounds.people import invite
from annotation.rounds.progress import take_snapshot
from benchmarks.load.texts import (
    CRITERIA,
    GOLD_VALUE,
    QUOTA,
    SYSTEMS,
    long_answer,
    output_text,
    source_text,
)
from generation.runs.resources import add_resource
from metaphorum import sql
from metaphorum.corpora.models import Item, Output, System
from metaphorum.corpora.writing import writing_to
from metaphorum.operations.backups.layout import VOLUME_FOLDER
from metaphorum.projects.creation import create_project
from metaphorum.projects.models import Project, Token, User
from metaphorum.projects.tokens import issue_token
from metaphorum.tables.records import ItemRecord
from tests.servers import wait_until


def create(rounds: dict[str, dict[str, int]]) -> dict[str, Any]:
    """Each round has its `units` and `annotators`. Returns their links and a manager's keys."""
    manager = User.objects.create_user("manager")
    project = create_project(name="load", user=manager)
    browser = Client()
    browser.force_login(manager)
    return {
        "links": {name: _launch(project, name, **size) for name, size in rounds.items()},
        "session": browser.cookies["sessionid"].value,
        "token": issue_token(user=manager, kind=Token.Kind.API, lifetime=timedelta(days=7))[1],
    }


def _launch(
    project: Project,
    name: str,
    units: int,
    annotators: int,
    rendered: bool = False,
    quota: int = QUOTA,
    **more: Any,
) -> list[str]:
    text_of = long_answer if rendered else output_text
    with writing_to(project, name) as writer:
        writer.add_items(ItemRecord(str(n), source_text(n)) for n in range(units // len(SYSTEMS)))
        ids = list(writer.visible(Item).filter(dataset=writer.dataset).values_list("id", flat=True))
        for version, system in enumerate(SYSTEMS):
            system_id = writer.system(system).pk
            writer.add_outputs((system_id, id, 1, text_of(id, version)) for id in ids)
    questions = [
        {"name": criterion, "type": "scale", "prompt": f"Rate its {criterion}.", "min": 1, "max": 4}
        for criterion in CRITERIA
    ]
    settings = {"questions": questions, "annotators_per_unit": quota, **more}
    if rendered:
        settings["display"] = {"output": "markdown"}
    round = create_round(project=project, name=name, dataset=name, settings=settings)
    launch_round(round=round)
    links = invite(round=round, count=annotators, simulated=True).values()
    return ["/w/" + link.partition("/w/")[2] for link in links]


def open_to_a_crowd(name: str, people: int) -> str:
    """A paid link, with guidelines, two practice items and a test of ten. The site must run."""
    gold = [
        {"input": source_text(n), "output": output_text(n, 0)} | dict.fromkeys(CRITERIA, GOLD_VALUE)
        for n in range(-12, 0)
    ]
    screening = {"practice": gold[:2], "gold": gold[2:]}
    project = Project.objects.get(name="load")
    _launch(project, name, 4 * people, 1, guidelines="Rate **each** text.", screening=screening)
    round = Round.objects.get(name=name)
    set_budget(round=round, limit=str(10 * people))
    settings = {"places": people, "reward": "5.00"}
    campaign = draft_campaign(round=round, channel="link", settings=settings)
    publish_campaign(campaign=campaign, confirmed_total=quote_campaign(campaign).total)
    sync_campaign(campaign=campaign)
    return urlsplit(wait_until(lambda: public_url(campaign))).path


def audit_screening(name: str) -> dict[str, int]:
    admissions = Admission.objects.filter(participant__round__name=name)
    return {
        "consented": admissions.count(),
        "passed": sum(bool(admission.passed) for admission in admissions),
        **admissions.aggregate(answered=Count("answers")),
    }


def fast_forward(name: str, units: int, seats: list[int], each: int) -> None:
    """Store the rows that `each` of those seats would leave on each of the first `units` units.

    Over HTTP, millions of answers would take hours. Cursors stay at the start, for the engine to
    find.
    """
    round = Round.objects.get(name=name)
    participants = list(round.participants.values_list("id", flat=True))
    first, last = participants[seats[0]], participants[seats[-1]]
    until = Task.objects.of(round).order_by("position")[units - 1].position
    yesterday = sql.stamp(timezone.now() - timedelta(days=1))
    criteria = " UNION ALL ".join(f"SELECT '{c}' AS name, {n} AS n" for n, c in enumerate(CRITERIA))
    with transaction.atomic():
        if connection.vendor == "postgresql":  # Checking each row's keys would take minutes.
            sql.change("SET LOCAL session_replication_role = replica")
        (before,) = sql.first("SELECT COALESCE(MAX(id), 0) FROM rounds_assignment")
        sql.change(
            "INSERT INTO rounds_assignment (task_id, participant_id, annotator_id, state, revision,"
            " leased_at, answered_at, seconds) SELECT t.id, p.id, p.annotator_id, 'counted', 1, %s,"
            " %s, 5 FROM rounds_task t CROSS JOIN rounds_participant p WHERE t.round_id = %s"
            " AND t.position <= %s AND p.id BETWEEN %s AND %s AND (t.id + p.id) %% %s < %s",
            *(yesterday, yesterday, round.pk, until, first, last, len(seats), each),
        )
        sql.change(
            "INSERT INTO rounds_judgment (assignment_id, revision, question, value,"
            " guidelines_version, current, created_at) SELECT a.id, 1, c.name,"
            " CAST((a.task_id + c.n) %% 3 + a.id %% 7 %% 2 + 1 AS TEXT), 1, TRUE, a.answered_at"
            f" FROM rounds_assignment a CROSS JOIN ({criteria}) c WHERE a.id > %s",
            before,
        )
        passed = Task.objects.of(round).filter(position__lte=until)
        passed.update(taken=F("taken") + each, done=F("done") + each)
        for participant in round.participants.all():
            participant.answered = participant.assignments.filter(revision__gt=0).count()
            participant.save(update_fields=["answered"])
    if connection.vendor == "postgresql":
        sql.change("VACUUM ANALYZE")  # As autovacuum would have, over those hours.
    take_snapshot(round)


def create_finished_project(name: str, judgments: int) -> int:
    """With one complete round and a file. Its manager becomes an administrator."""
    User.objects.update(is_superuser=True)
    project = create_project(name=name)
    add_resource(project=project, file=ContentFile(b"word,concreteness\nriver,4.9\n", "norms.csv"))
    units = -(-judgments // (len(CRITERIA) * QUOTA * len(SYSTEMS))) * len(SYSTEMS)
    _launch(project, name, units, annotators=50)
    fast_forward(name, units, seats=list(range(50)), each=QUOTA)
    return Judgment.objects.count()


def census() -> dict[str, int]:
    """The number of rows in each table, and of stored files."""
    counts = {
        model.__name__: model._base_manager.count()
        for model in apps.get_models(include_auto_created=True)
    }
    files = [p for p in Path(site_settings.MEDIA_ROOT).rglob("*") if VOLUME_FOLDER not in p.parts]
    return counts | {"files": sum(path.is_file() for path in files)}


def audit(name: str, acknowledged: dict[str, list[str]]) -> dict[str, int]:
    """Compare the database with the answers that were acknowledged, by submission key."""
    round = Round.objects.get(name=name)
    stored: dict[str, list[str]] = {}
    judgments = Judgment.objects.filter(assignment__participant__round=round).order_by("id")
    for assignment, value in judgments.values_list("assignment", "value"):
        stored.setdefault(f"{assignment}.0", []).append(value)
    counted = Q(assignments__state="counted")
    tasks = Task.objects.of(round).annotate(
        answers=Count("assignments", filter=counted),
        people=Count("assignments__annotator", filter=counted, distinct=True),
        leases=Count("assignments", filter=Q(assignments__state="leased")),
    )
    in_order = tasks.filter(
        done=F("answers"), people=F("answers"), taken=F("answers") + F("leases")
    )
    return {
        "acknowledged": len(acknowledged),
        "stored": len(stored),
        "lost": sum(stored.get(key, [])[: len(sent)] != sent for key, sent in acknowledged.items()),
        "doubled": sum(len(values) > len(CRITERIA) for values in stored.values()),
        "miscounted": tasks.count() - in_order.count(),
        "over_quota": tasks.filter(answers__gt=QUOTA).count(),
        "under_quota": tasks.filter(answers__lt=QUOTA).count(),
    }


def audit_outputs(dataset: str) -> dict[str, list[int]]:
    """For each system, its number of outputs and of items that have one."""
    systems = System.objects.filter(dataset__name=dataset).exclude(name__in=SYSTEMS)
    return {
        system.name: [outputs.count(), outputs.values("item").distinct().count()]
        for system in systems
        for outputs in [Output.with_hidden.filter(system=system).order_by()]
    }


if __name__ == "__main__":
    json.dump(globals()[sys.argv[1]](**json.load(sys.stdin)), sys.stdout)
