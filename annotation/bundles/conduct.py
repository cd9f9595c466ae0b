"""How a round was really run, as plain data with no personal details.

All of it is counted from what is stored, as settings say only what was meant to happen.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from itertools import groupby

import pandas as pd
from django.db.models import Count, F, Q, Sum

from annotation.bundles.archive import sha256
from annotation.bundles.redaction import Exact
from annotation.judges.models import judges_of
from annotation.protocol.questions.base import Question
from annotation.protocol.settings import Protocol
from annotation.protocol.stimulus import Stimulus
from annotation.recruiting.facts import recruiting_facts
from annotation.recruiting.screening.section import GOLD_KEYS
from annotation.recruiting.screening.settings import SECTION
from annotation.reports.formats import json_bytes
from annotation.reports.scores import scores_stamp
from annotation.rounds.comparisons import unnamed_annotators
from annotation.rounds.launching.sampling import shuffled_items
from annotation.rounds.launching.size import item_keys
from annotation.rounds.models import (
    Annotator,
    Assignment,
    DocumentVersion,
    Pairing,
    Round,
    SampledOutput,
    Task,
    Unit,
)
from annotation.rounds.observations import judgments_of, members_by_lineup
from annotation.rounds.questionnaire import questionnaire_facts
from annotation.stats.estimate import Json
from metaphorum import __version__
from metaphorum.corpora.models import Item, Output

State = Assignment.State

_WORK = {
    "annotator": "annotator",
    "seat": "participant",
    "task": "task",
    "unit": "task__unit",
    "item": "task__unit__item_key",
    "version": "task__unit__version",
    "segment": "task__unit__segment",
    "position": "task__position",
    "at": "answered_at",
    "seconds": "seconds",
}


def protocol_of(round: Round) -> Json:
    """The settings as a round file has them, with the guidelines that it was launched with."""
    settings = {key: value for key, value in round.settings.items() if key != "sections"}
    settings |= round.protocol.sections
    if SECTION in settings:
        settings[SECTION] = settings[SECTION] | _gold(round)
    first = round.guidelines.first()
    return settings | {"guidelines": first.text if first else ""}


def conduct_of(round: Round) -> Json:
    assignments = Assignment.objects.filter(
        participant__round=round, task__wave__range=(1, round.wave)
    )
    counted = assignments.filter(state=State.COUNTED).order_by("answered_at", "id")
    work = pd.DataFrame(counted.values_list(*_WORK.values()).iterator(), columns=list(_WORK))
    answered = assignments.filter(revision__gt=0).order_by("state")
    return {
        "imported": round.imported,
        "status": round.status,
        **_items(round, work),
        **_outputs(round, work),
        **_annotators(round, work),
        **_order(round, work),
        **_display(round),
        **_documents(round, work),
        "lineups": _lineups(round),
        "questions": _questions(round),
        "tasks": dict(answered.values_list("state").annotate(Count("id"))),
        "places": Task.objects.of(round).aggregate(all=Sum("quota", default=0))["all"],
        "settled_early": _settled_early(round),
        "recruiting": recruiting_facts(round),
        "questionnaire": questionnaire_facts(round),
    }


def stamp_of(round: Round) -> str:
    """Changes with anything that the round's bundle or write-up holds."""
    work = Assignment.objects.filter(participant__round=round, revision__gt=0).order_by("state")
    logs = (round.overrides.filter(current=True), round.exclusions, round.amendments)
    state = [
        __version__,
        protocol_of(round),
        conduct_of(round),
        list(judges_of(round).values_list("id", "name")),
        round.dataset and scores_stamp(round.dataset),
        list(map(str, work.values_list("state").annotate(Sum("id"), Sum("revision")))),
        [list(log.order_by("id").values_list("id", "reason")) for log in logs],
    ]
    return sha256(json_bytes(state))


def _span(counts: Iterable[int]) -> list[int] | list[None]:
    found = set(map(int, counts))
    return [min(found), max(found)] if found else [None, None]


def _items(round: Round, work: pd.DataFrame) -> Json:
    """In a round of line-ups those are the units, and one of plain items has no item itself."""
    by_item = Unit.objects.asked(round).order_by().values_list("item_key").annotate(Count("id"))
    sizes, keys = dict(by_item), item_keys(round)
    units, texts = sum(sizes.values()), Unit.objects.of(round).texts().values_list("id", "item_key")
    judged = _judged_texts(round, work)
    return {
        "items": len(keys),
        **_draw(round, keys),
        "judged_items": len({item for id, item in texts.iterator() if id in judged}),
        "texts": texts.count(),
        "units": units,
        "most_texts_per_item": max((n for item, n in sizes.items() if item), default=0),
        "unjudged_units": units - work["unit"].nunique(),
    }


def _judged_texts(round: Round, work: pd.DataFrame) -> set[int]:
    members = members_by_lineup(round)
    return {text for unit in set(work["unit"]) for text in members.get(unit, [unit])}


def _lineups(round: Round) -> Json | None:
    if not round.protocol.lineup:
        return None
    pairings = Pairing.objects.of(round)
    spared = Task.objects.of(round).filter(quota=0, retired=False)
    met = pairings.values_list("system_a", "system_b").distinct()
    return {
        "sizes": _span(map(len, members_by_lineup(round).values())),
        "pairs_of_systems": len(set(map(frozenset, met))),
        "spared": spared.values("unit").distinct().count(),
    }


def _draw(round: Round, keys: set[str]) -> Json:
    """Whether the items are a random sample, and of how many, unless the dataset has changed."""
    size = round.protocol.sample_items
    withdrawn = Unit.objects.of(round, history=True).texts().filter(withdrawn=True)
    ever = keys.union(withdrawn.values_list("item_key", flat=True))
    if round.imported or size is None or len(ever) < size:
        return {"drawn": False, "drawn_from": None}
    order = shuffled_items(round.dataset, round.protocol)
    key_of = dict(Item.objects.filter(dataset=round.dataset).values_list("id", "key"))
    is_same_draw = {key_of[id] for id in order[: len(keys)]} == keys
    return {"drawn": len(order) > len(keys), "drawn_from": len(order) if is_same_draw else None}


def _outputs(round: Round, work: pd.DataFrame) -> Json:
    sampled, judged = SampledOutput.objects.of(round), _judged_texts(round, work)
    taken: dict[str, Counter[str]] = {name: Counter() for name in round.protocol.rated_systems}
    rated: Counter[str] = Counter()
    for system, item, unit in sampled.values_list("system", "item_key", "unit").iterator():
        taken[system][item] += 1
        rated[system] += unit in judged
    stored = Output.objects.filter(
        system__dataset=round.dataset, system__name__in=round.protocol.systems
    )
    several = stored.order_by().values_list("system__name", "item__key").annotate(n=Count("id"))
    chosen = {name for name, item, n in several.filter(n__gt=1) if 0 < taken[name][item] < n}
    shown = ~Q(unit=None)
    written = Q(unit__output=F("output__text"))
    as_referenced = Q(output=None, unit__output=F("unit__item__reference"))
    totals = sampled.aggregate(
        outputs=Count("id"),
        unrated_copies=Count("id", filter=Q(unit=None)),
        kept_copies=Count("id", filter=shown & Q(is_copy=True)),
        cut_outputs=Count("id", filter=Q(output__cut=True)),
        edited_outputs=Count("id", filter=Q(output__edited=True)),
        as_written=Count("id", filter=written | as_referenced),
    )
    changed = totals["outputs"] - totals["unrated_copies"] - totals.pop("as_written")
    systems = {
        name: {
            "items": len(by_item),
            "outputs": by_item.total(),
            "judged_outputs": rated[name],
            "per_item": _span(by_item.values()),
            "chosen": name in chosen,
        }
        for name, by_item in taken.items()
    }
    return totals | {"changed_outputs": None if round.imported else changed, "systems": systems}


def _annotators(round: Round, work: pd.DataFrame) -> Json:
    """Everybody is either simulated, or came by a campaign, an account or an invitation."""
    seats = round.participants.values_list("id", "annotator", "visit", "guidelines_seen")
    used, people = set(work["seat"]), set(work["annotator"])
    recruited = {who for seat, who, visit, _seen in seats if seat in used and visit}
    readers = {who for _seat, who, _visit, seen in seats if seen} & people
    known = Annotator.objects.filter(project=round.project)
    simulated = set(known.filter(simulated=True).values_list("id", flat=True)) & people
    members = set(known.exclude(user=None).values_list("id", flat=True)) & people
    unblinded = round.participants.filter(unblinded=True)
    unnamed = set(unnamed_annotators(round).values_list("id", flat=True))
    versions = judgments_of(round).values("guidelines_version").distinct()
    days = work["at"].dropna()
    seconds = work.loc[~work["annotator"].isin(simulated), "seconds"].dropna()
    return {
        "annotators": len(people),
        "unnamed_answers": int(work["annotator"].isin(unnamed).sum()),
        "simulated_annotators": len(simulated),
        "annotators_with_accounts": len(members - recruited),
        "unblinded_annotators": len(people & set(unblinded.values_list("annotator", flat=True))),
        "invited_annotators": 0
        if round.imported
        else len(people - recruited - simulated - members),
        "annotators_per_text": _span(work.groupby("unit")["annotator"].nunique()),
        "answers_per_task": _span(work["task"].value_counts()),
        "first_day": days.min().date().isoformat() if len(days) else None,
        "last_day": days.max().date().isoformat() if len(days) else None,
        "median_seconds": float(seconds.median()) if len(seconds) else None,
        "guidelines_versions": round.guidelines.exclude(text="")
        .filter(version__in=versions)
        .count(),
        "guidelines_readers": len(readers),
    }


def _order(round: Round, work: pd.DataFrame) -> Json:
    """Amendments can part an item's texts, and a place that reopens is filled out of turn."""
    if round.imported:
        return {"scattered_items": None, "tasks_out_of_turn": None}
    tasks = Task.objects.of(round).filter(retired=False).order_by("position", "id")
    items = tasks.values_list("unit__item_key", flat=True).iterator()
    runs = Counter(item for item, _tasks in groupby(items))
    position = work["position"].astype(int)
    return {
        "scattered_items": sum(count > 1 for count in runs.values()),
        "tasks_out_of_turn": int((position < position.groupby(work["seat"]).cummax()).sum()),
    }


def _display(round: Round) -> Json:
    units, fields = Unit.objects.of(round), set()
    if round.protocol.show_fields:
        for context in units.values_list("context", flat=True).iterator():
            fields |= {name for name, _value in context}
    has_inputs = units.exclude(output=None).exclude(input="").exists()
    protocol = round.protocol
    formats = {
        "items" if protocol.is_labelling else "outputs": protocol.judged_format,
        "inputs": protocol.display.input
        if has_inputs and any(q.show_input for q in protocol.questions)
        else "text",
    }
    if all(any(question.needs_source for question in screen) for screen in protocol.screens):
        formats = {"inputs": formats["inputs"]}
    return {
        "formats": {what: how for what, how in sorted(formats.items()) if how != "text"},
        "fields_shown": [name for name in round.protocol.show_fields if name in fields],
        "screens": [
            {
                "questions": [question.name for question in screen],
                "input_shown": has_inputs and any(question.show_input for question in screen),
            }
            for screen in round.protocol.screens
        ],
    }


def _documents(round: Round, work: pd.DataFrame) -> Json:
    """Those that were shown around their segments. Relabelling takes a segment out of its turn."""
    tasks = Task.objects.of(round).filter(retired=False, unit__version__isnull=False)
    order = tasks.order_by("position", "id").values_list("unit__version", "screen", "unit__segment")
    # A line-up's screens follow one another. Otherwise each takes its own pass through a version.
    runs = groupby(order.iterator(), key=lambda task: task[: 1 if round.protocol.lineup else 2])
    segments = [(run, [task[2] for task in own]) for run, own in runs]
    parts = Counter(run for run, _places in segments)
    broken = {run[0] for run, places in segments if parts[run] > 1 or places != sorted(places)}
    versions = DocumentVersion.objects.of(round)
    asked = tasks.filter(quota__gt=0).order_by().values_list("unit__version")
    sizes = dict(asked.annotate(Count("unit__segment", distinct=True)))
    read = work.groupby(["annotator", "version"])["segment"].nunique()
    return {
        "documents_begun": len(read),
        "documents_judged_in_part": sum(n < sizes.get(id, 0) for (_who, id), n in read.items()),
        "documents": versions.values("name").distinct().count(),
        "documents_out_of_order": len(
            {v.name for v in versions.filter(pk__in=broken).only("name")}
        ),
    }


def _questions(round: Round) -> Json:
    judgments = judgments_of(round).order_by()
    by_text = judgments.values("question", "assignment__task__unit").annotate(n=Count("id"))
    sizes: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for question, _unit, size in by_text.values_list("question", "assignment__task__unit", "n"):
        sizes[question][size] += 1
    overrides = Counter(round.overrides.filter(current=True).values_list("question", flat=True))

    def described(question: Question) -> Json:
        given = judgments.filter(question=question.name).values_list("value", flat=True).distinct()
        imported = map(str, given.iterator()) if round.imported else None
        criteria = [each.name for each in question.criteria() if each.is_measured]
        return {
            "instrument": asdict(question.instrument(imported)),
            "compares": question.compares,
            "criteria": {name: {"overrides": overrides[name]} for name in criteria},
            "texts": sizes[question.name].total(),
            "answers_per_text": _span(sizes[question.name]),
        }

    return {question.name: described(question) for question in round.protocol.questions}


def _settled_early(round: Round) -> int:
    """The items that an adaptive round has stopped asking about, short of the full count."""
    if not round.protocol.adaptive:
        return 0
    tasks = Task.objects.of(round).filter(retired=False)
    early = tasks.filter(done=F("quota"), done__lt=round.protocol.annotators_per_unit)
    return early.values("unit").distinct().count()


def _gold_lineup(shown: Stimulus, protocol: Protocol) -> Json:
    cells = {f"output_{slot}": Exact(shown.outputs[slot - 1]) for slot in shown.slots}
    if protocol.is_labelling:
        cells |= {f"{name}_{n}": Exact("") for name in protocol.show_fields for n in shown.slots}
    return cells | {f"{name}_{slot}": Exact(text) for name, text, slot in shown.own_context}


def _gold(round: Round) -> Json:
    questions = dict.fromkeys((question.name for question in round.protocol.questions), "")
    shown = dict.fromkeys(round.protocol.show_fields, "")
    return {
        key: [
            {"input": Exact(item.input)}
            | ({} if item.output is None else {"output": Exact(item.output)})
            | _gold_lineup(item.stimulus, round.protocol)
            | (
                shown
                | {name: Exact(text) for name, text in item.stimulus.context}
                | questions
                | item.answers
            )
            | {"feedback": item.feedback}
            for item in round.gold_items.filter(use=use)
        ]
        for key, use in GOLD_KEYS.items()
    }
