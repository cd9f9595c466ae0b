"""How a round was really run, as plain data with no personal details."""

from statistics import median

from django.db.models import Count, Max, Min

from annotation.bundles.redaction import Exact
from annotation.recruiting.facts import recruiting_facts
from annotation.recruiting.screening.section import GOLD_KEYS
from annotation.recruiting.screening.settings import SECTION
from annotation.rounds.launching.size import round_size
from annotation.rounds.models import Assignment, Round, Task
from annotation.stats.estimate import Json


def protocol_of(round: Round) -> Json:
    """The settings as a round file has them, with the guidelines that it was launched with."""
    settings = {key: value for key, value in round.settings.items() if key != "sections"}
    settings |= round.protocol.sections
    if SECTION in settings:
        settings[SECTION] = settings[SECTION] | _gold(round)
    first = round.guidelines.first()
    return settings | {"guidelines": first.text if first else ""}


def conduct_of(round: Round) -> Json:
    counted = Assignment.objects.filter(participant__round=round, state=Assignment.State.COUNTED)
    seconds = [taken for taken in counted.values_list("seconds", flat=True) if taken is not None]
    totals = counted.aggregate(
        first=Min("answered_at"), last=Max("answered_at"), people=Count("annotator", distinct=True)
    )
    judged = Task.objects.of(round).filter(done__gt=0)
    answers = judged.aggregate(Min("done"), Max("done"), units=Count("unit", distinct=True))
    size = round_size(round)
    simulated = counted.filter(annotator__simulated=True).values("annotator").distinct()
    members = counted.exclude(annotator__user=None).values("annotator").distinct()
    invited = counted.filter(participant__visit=None).values("annotator").distinct()
    return {
        "imported": round.imported,
        "status": round.status,
        "items": size.items,
        "outputs": size.outputs,
        "units": size.units,
        "unjudged_units": size.units - answers["units"],
        "unrated_copies": size.unrated_copies,
        "annotators": totals["people"],
        "simulated_annotators": simulated.count(),
        "annotators_with_accounts": members.count(),
        "invited_annotators": invited.count(),
        "answers_per_task": [answers["done__min"], answers["done__max"]],
        "first_day": totals["first"] and totals["first"].date().isoformat(),
        "last_day": totals["last"] and totals["last"].date().isoformat(),
        "median_seconds": median(seconds) if seconds else None,
        "guidelines_versions": round.guidelines.exclude(text="").count(),
        "overrides": round.overrides.filter(current=True).count(),
        "label_method": round.protocol.label_method,
        "recruiting": recruiting_facts(round),
    }


def _gold(round: Round) -> Json:
    questions = dict.fromkeys((question.name for question in round.protocol.questions), "")
    shown = dict.fromkeys(round.protocol.show_fields, "")
    return {
        key: [
            {"input": Exact(item.input)}
            | ({} if item.output is None else {"output": Exact(item.output)})
            | (
                shown
                | {name: Exact(text) for name, text in item.context}
                | questions
                | item.answers
            )
            | {"feedback": item.feedback}
            for item in round.gold_items.filter(use=use)
        ]
        for key, use in GOLD_KEYS.items()
    }
