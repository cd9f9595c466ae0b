"""How far a round is from its plan, which decides what its comparisons may claim."""

from bisect import bisect_left

import pandas as pd
from django.db.models import Avg, Count, Sum

from annotation.rounds import comparisons
from annotation.rounds.models import Amendment, Assignment, Member, Round, SampledOutput, Task
from annotation.rounds.observations import State
from annotation.stats.study import Interim

# With less of the first plan done, a look tells too little to choose the round's size by.
_TELLING_SHARE = 0.1


def interim_of(round: Round) -> Interim | None:
    """None once every planned judgment is in, unless items were added after results were."""
    if round.imported:
        return None
    tasks = pd.DataFrame(
        Task.objects.of(round)
        .filter(retired=False)
        .values_list("id", "unit_id", "screen", "quota", "done")
        .iterator(),
        columns=["id", "unit_id", "screen", "quota", "done"],
    ).set_index("id")
    is_open = round.status != Round.Status.CLOSED
    assignments = Assignment.objects.filter(participant__round=round)
    if not is_open:
        # Excluding somebody afterwards does not mean that the round was stopped early.
        later = round.exclusions.filter(created_at__gt=round.closed_at).values("annotator")
        theirs = assignments.filter(state=State.EXCLUDED, annotator__in=later)
        lost = pd.Series(dict(theirs.values_list("task").annotate(Count("id"))), dtype=int)
        tasks["done"] += lost.reindex(tasks.index, fill_value=0)
        tasks["done"] = tasks["done"].clip(upper=tasks["quota"])
    done, planned = int(tasks["done"].sum()), int(tasks["quota"].sum())
    additions = _additions(round)
    if done == planned and not additions:
        return None
    rated = SampledOutput.objects.of(round).exclude(unit=None).values_list("unit", "system")
    sources = pd.DataFrame(rated.iterator(), columns=["unit_id", "system"]).drop_duplicates()
    sources = sources.astype({"unit_id": int})
    if round.protocol.lineup:
        members = Member.objects.of(round).values_list("unit", "lineup").iterator()
        lineups = pd.DataFrame(members, columns=["unit_id", "lineup"]).merge(sources)
        sources = lineups[["lineup", "system"]].rename(columns={"lineup": "unit_id"})
    totals = tasks.merge(sources).groupby(["screen", "system"])[["done", "quota"]].sum()
    by_screen: dict[int, dict[str, float]] = {}
    for (screen, system), own_done, own_quota in totals.itertuples():
        by_screen.setdefault(screen, {})[system] = own_done / own_quota if own_quota else 1.0
    protocol = round.protocol
    shares = {
        name: by_screen.get(protocol.screen_numbers[question.name], {})
        for name, question in (protocol.askers | comparisons.comparing_questions(round)).items()
    }
    timed = assignments.filter(state=State.COUNTED, seconds__gt=0, annotator__simulated=False)
    seconds = timed.aggregate(mean=Avg("seconds"))["mean"]
    return Interim(is_open, done, planned, shares, seconds, additions)


def _additions(round: Round) -> int:
    """Whether anybody looked cannot be known. Additions with no answer between them are one."""
    added = round.amendments.filter(kind=Amendment.Kind.ITEMS).values_list("created_at", flat=True)
    if len(round.protocol.rated_systems) < 2 or not added:
        return 0
    answered = Assignment.objects.filter(participant__round=round, task__wave__gte=1)
    times = sorted(at for at in answered.values_list("answered_at", flat=True) if at)
    first_plan = Task.objects.of(round).filter(wave=1).aggregate(all=Sum("quota", default=0))["all"]
    seen = {bisect_left(times, at) for at in added}
    return sum(count >= _TELLING_SHARE * first_plan for count in seen)
