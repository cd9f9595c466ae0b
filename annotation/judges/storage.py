"""Writing a judge: hidden, in short transactions, and then in place of its earlier self."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.judges.models import Judge, Subject, Verdict, judges_of
from annotation.judges.subjects import Planned
from annotation.rounds.models import Round
from metaphorum.corpora.bulk import (
    delete_rows,
    insert_rows,
    insert_rows_with_ids,
    yield_to_annotators,
)
from metaphorum.corpora.writing import Fence
from metaphorum.errors import InputError
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User

LONGEST_NAME = 200
# A hidden judge is written within minutes, so an older one was left by a crash.
_ABANDONED_AFTER = timedelta(hours=6)


class NewVerdict(NamedTuple):
    """Its fields are columns of `Verdict`."""

    question: str
    value: str | None
    fault: str = ""
    detail: str = ""
    sample: int = 0
    shown_order: str = ""
    call_id: int | None = None


def checked_name(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise InputError(_("A judge's name is one line of 1 to 200 characters."))
    return name


@contextmanager
def publishing(round: Round, judges: Sequence[Judge], fence: Fence) -> Iterator[None]:
    """Saves the new judges hidden. They appear together when the block ends, or else never."""
    jobs = [judge.job_id for judge in judges if judge.job_id]
    left = Q(job__in=jobs) | Q(created_at__lt=timezone.now() - _ABANDONED_AFTER)
    with fence():
        abandoned = list(round.judges.filter(left, published=False))
        for judge in judges:
            judge.save()
    _delete(abandoned)
    try:
        yield
        for judge in judges:
            judge.summary = counts_of(judge) | judge.summary
        with fence():
            Round.objects.select_for_update(no_key=True).get(pk=round.pk)
            namesakes = judges_of(round).filter(name__in=[judge.name for judge in judges])
            replaced = list(namesakes)
            namesakes.update(published=False)
            for judge in judges:
                judge.published = True
                judge.save(update_fields=["published", "summary"])
    except BaseException:
        _delete(judges)
        raise
    _delete(replaced)


def add_subjects(
    judge: Judge, subjects: Sequence[tuple[Planned, Iterable[NewVerdict]]], fence: Fence
) -> None:
    columns = ["judge_id", "item_key", "is_lineup", "entrants", "texts", "pairs"]
    rows = [
        (judge.pk, each.item, each.is_lineup, *map(_json, (each.entrants, each.texts, each.pairs)))
        for each, _verdicts in subjects
    ]
    with fence():
        stored = zip(insert_rows_with_ids(Subject, columns, rows), subjects, strict=True)
        insert_rows(
            Verdict,
            ["judge_id", "subject_id", *NewVerdict._fields],
            [(judge.pk, id, *verdict) for id, (_each, own) in stored for verdict in own],
        )
    yield_to_annotators()


def remove_judge(*, judge: Judge, user: User | None = None) -> None:
    """Its replies stay stored, so asking the same again costs nothing."""
    round = judge.round
    with transaction.atomic():
        Judge.objects.filter(pk=judge.pk).update(published=False)
        audit("judge.removed", project=round.project, user=user, round=round.name, judge=judge.name)
    _delete([judge])


def _delete(judges: Iterable[Judge]) -> None:
    for judge in judges:
        delete_rows(Verdict.objects.filter(judge=judge.pk))
        delete_rows(Subject.objects.filter(judge=judge.pk))
        Judge.objects.filter(pk=judge.pk).delete()


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def counts_of(judge: Judge) -> dict[str, Any]:
    faults = dict(judge.verdicts.values_list("fault").annotate(Count("id")))
    entrants = judge.subjects.values_list("entrants", flat=True).iterator()
    return {
        "items": len({entrant[0] for own in entrants for entrant in own}),
        "verdicts": faults.pop("", 0),
        "faults": faults,
    }
