"""The adaptive design of pairs: votes go to the pairs of systems whose order is in doubt.

Launch writes every line-up. On items that nobody has begun, those of settled pairs have their
quota taken away, and get it back if the doubt returns. Whole items are decided at once, so a
pair's ties and votes always come from the same items.
"""

from collections import defaultdict
from collections.abc import Collection

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.rounds.comparisons import Vote, comparing_questions, votes
from annotation.rounds.documents import documents_of
from annotation.rounds.engine.locks import lock_everyone
from annotation.rounds.models import Assignment, Pairing, Round, Task, VoteWeights
from annotation.rounds.progress import answer_count
from metaphorum.corpora.bulk import chunks, yield_to_annotators

_ITEMS_PER_STEP = 100
# The pairs are looked at again when the answers have grown by this factor.
_GROWTH = 1.1


def review_open_rounds() -> None:
    for round in Round.objects.filter(status=Round.Status.OPEN):
        review_if_due(round)


def review_if_due(round: Round) -> None:
    if round.protocol.lineup and round.protocol.lineup.adaptive:
        last = VoteWeights.objects.filter(round=round, annotator=None).first()
        state = {"wave": round.wave, "excluded": round.participants.filter(excluded=True).count()}
        answers = answer_count(round)
        if last is None or last.by_question != state or answers > _GROWTH * last.answers:
            spare_pairs(round, _settled(round))
            seen = {"by_question": state, "answers": answers}
            VoteWeights.objects.update_or_create(round=round, annotator=None, defaults=seen)


def _settled(round: Round) -> set[tuple[str, str]]:
    """On every question that compares them."""
    import pandas as pd

    from annotation.stats.adaptive_pairs import settled_pairs

    rows = pd.DataFrame(votes(round), columns=Vote._fields)
    documents = pd.Series(found) if (found := documents_of(round)) else None
    by_question = [rows[rows["criterion"] == name] for name in comparing_questions(round)]
    return set.intersection(*(settled_pairs(own, documents) for own in by_question))


def spare_pairs(round: Round, settled: Collection[tuple[str, str]]) -> None:
    """Leaves out these pairs, each in alphabetical order, and resumes all others."""
    changes: dict[str, list[tuple[int, bool]]] = defaultdict(list)
    ahead = _ahead(round).values_list("id", "item_key", "system_a", "system_b", "spared")
    for id, item, a, b, spared in ahead.iterator():
        if ((min(a, b), max(a, b)) in settled) != spared:
            changes[item].append((id, not spared))
    for items in chunks(changes, _ITEMS_PER_STEP):
        with transaction.atomic():
            lock_everyone(round)
            tasks = Task.objects.of(round).filter(unit__item_key__in=items)
            untouched = set(items) - set(_begun(tasks).values_list("unit__item_key", flat=True))
            changed = [change for item in untouched for change in changes[item]]
            for spared in (True, False):
                for ids in chunks(id for id, wanted in changed if wanted == spared):
                    Pairing.objects.filter(pk__in=ids).update(spared=spared)
            tasks = tasks.filter(unit__item_key__in=untouched, retired=False)
            needed = Exists(Pairing.objects.filter(lineup=OuterRef("unit"), spared=False))
            tasks.filter(~needed).update(quota=0)
            tasks.filter(needed, quota=0).update(
                quota=round.protocol.annotators_per_unit, reopened_at=timezone.now()
            )
        yield_to_annotators()


def _begun(tasks: QuerySet[Task]) -> QuerySet[Task]:
    return tasks.filter(Q(taken__gt=0) | Exists(Assignment.objects.filter(task=OuterRef("pk"))))


def _ahead(round: Round) -> QuerySet[Pairing]:
    """An item of ties alone has no task to begin. It is passed once a later item is begun."""
    pairings, tasks = Pairing.objects.of(round), Task.objects.of(round)
    begun = Q(item_key__in=_begun(tasks).values("unit__item_key"))
    reached = pairings.filter(begun, wave=1).aggregate(unit=Max("unit_a", default=0))["unit"]
    passed = Q(unit_a__lt=reached) & ~Q(item_key__in=tasks.values("unit__item_key"))
    return pairings.exclude(begun | passed)
