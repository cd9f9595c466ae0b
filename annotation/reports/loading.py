"""A round, read from the database as a study."""

from dataclasses import asdict

import pandas as pd
from django.db.models import Q, QuerySet

from annotation.protocol.questions.spans import span_questions
from annotation.reports.models import Repetition
from annotation.reports.scores import with_scores
from annotation.reports.verdicts import with_judges
from annotation.rounds import comparisons
from annotation.rounds.documents import chosen_field, item_fields
from annotation.rounds.interim import interim_of
from annotation.rounds.models import (
    Annotator,
    Judgment,
    Round,
    SampledOutput,
    Unit,
)
from annotation.rounds.observations import State, judgments_of, observations, sources_by_unit
from annotation.rounds.questionnaire import annotator_fields
from annotation.rounds.spans import SpanRow, prefill_records, span_rows
from annotation.stats.study import (
    OUTPUT_KEY,
    Amendment,
    Exclusion,
    Run,
    Study,
    answer_table,
)
from metaphorum.errors import InputError
from metaphorum.wording import gettext


def study_of_round(round: Round) -> Study:
    if round.is_draft:
        raise InputError(
            gettext(
                "The round {name} is a draft, so it has no results. Launch it first.",
                name=round.name,
            )
        )
    protocol = round.protocol
    shown = Unit.objects.of(round).stimuli("id", "key", "item_key")
    units = pd.DataFrame(
        ((*keys, stimulus.text) for *keys, stimulus in shown),
        columns=["unit_id", "unit", "item", "text"],
    )
    outputs = pd.DataFrame(
        SampledOutput.objects.of(round)
        .values_list("item_key", "system", "rank", "is_copy", "unit_id")
        .iterator(),
        columns=[*OUTPUT_KEY, "copy", "unit_id"],
    )
    exclusions = list(round.exclusions.select_related("annotator"))
    # An import holds only what was rated, so finding no copy there proves nothing.
    copies_known = not round.imported or outputs["copy"].any()
    repetition = Repetition.objects.filter(round=round).first()
    fields = item_fields(round)
    table = pd.DataFrame(list(fields.values()), index=list(fields), dtype=object)
    stored = judgments_of(round, (State.COUNTED, State.EXCLUDED)).filter(
        Q(assignment__state=State.COUNTED)
        | Q(
            assignment__annotator_id__in=[each.annotator_id for each in exclusions],
            assignment__task__retired=False,
        )
    )
    # Their answers name slots, which mean nothing until they are read as votes between systems.
    comparing = comparisons.comparing_questions(round)
    votes = pd.DataFrame(comparisons.votes(round, stored), columns=comparisons.Vote._fields)
    marked = pd.DataFrame(span_rows(round, judgments=stored), columns=SpanRow._fields)
    study = Study(
        judgments=_judgments(round, units, outputs, stored.exclude(question__in=list(comparing))),
        criteria=tuple(each for name, each in protocol.criteria.items() if name not in comparing),
        preferences=answer_table("preferences", votes),
        best_worst=_best_worst(round, units, stored),
        spans=answer_table("spans", marked),
        span_scorings=tuple(each.scoring for each in span_questions(protocol.questions).values()),
        prefills={name: asdict(record) for name, record in prefill_records(round).items()},
        lower_is_better=tuple(name for name, each in comparing.items() if each.lower_is_better),
        name=f"{round.project.name}/{round.name}",
        outputs=outputs[[*OUTPUT_KEY, "copy"]].iloc[: None if copies_known else 0],
        copy_rule=protocol.copy_rule,
        texts=dict(zip(units["unit"], units["text"], strict=True)),
        item_fields=table.fillna("").astype(str).sort_index(axis="columns"),
        annotator_fields=annotator_fields(round),
        document=chosen_field(protocol.document, fields),
        interim=interim_of(round),
        planned_pairs=tuple(protocol.planned_pairs),
        exclusions=tuple(
            Exclusion(e.annotator.pseudonym, e.reason, e.created_at.isoformat(timespec="seconds"))
            for e in exclusions
        ),
        amendments=tuple(
            Amendment(a.kind, a.reason, a.created_at.isoformat(timespec="seconds"), a.detail)
            for a in round.amendments.all()
        ),
        simulated=round.simulated,
        original=Run(**repetition.original) if repetition else None,
        agreement_units=frozenset(filter(protocol.adaptive.gets_full_count, units["unit"]))
        if protocol.adaptive
        else None,
        label_method=protocol.label_method,
    )
    study = with_judges(study, round)
    return with_scores(study, round.dataset) if round.dataset else study


def _best_worst(round: Round, units: pd.DataFrame, stored: QuerySet[Judgment]) -> pd.DataFrame:
    if not comparisons.best_worst_questions(round):
        return answer_table("best_worst")
    sources, known = sources_by_unit(round), units.set_index("unit_id")
    members = pd.DataFrame(
        (
            (name, known.at[id, "unit"], known.at[id, "item"], system)
            for id, name in comparisons.member_names(round).items()
            for system in dict.fromkeys(source[0] for source in sources.get(id, [("", 1)]))
        ),
        columns=["member", "unit", "item", "system"],
    )
    answers = comparisons.best_worst_rows(round, stored.order_by("id"))
    rows = pd.DataFrame(
        (
            (n, a.lineup, a.criterion, a.annotator, name, (name == a.best) - (name == a.worst))
            for n, a in enumerate(answers, 1)
            for name in a.items
        ),
        columns=["row", "lineup", "criterion", "annotator", "member", "choice"],
    )
    return answer_table("best_worst", rows.merge(members))


def _judgments(
    round: Round, units: pd.DataFrame, outputs: pd.DataFrame, stored: QuerySet[Judgment]
) -> pd.DataFrame:
    rows = pd.DataFrame(
        observations(round, "unit", "annotator", "submitted_at", "guidelines", judgments=stored),
        columns=[
            "criterion",
            "value",
            "unit_id",
            "annotator",
            "submitted_at",
            "guidelines_version",
        ],
    )
    pseudonyms = Annotator.objects.filter(project=round.project).values_list("id", "pseudonym")
    sources = outputs[["unit_id", "system", "rank"]].dropna().astype({"unit_id": int})
    return (
        rows.astype({"unit_id": int})
        .assign(annotator=rows["annotator"].map(dict(pseudonyms)))
        .merge(units[["unit_id", "unit", "item"]].astype({"unit_id": int}), on="unit_id")
        .merge(sources, on="unit_id", how="left")
        .fillna({"system": "", "rank": 1})
        .astype({"rank": int, "system": object})
        .drop(columns="unit_id")
    )
