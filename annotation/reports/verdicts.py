"""A round's model judges, read from the database into its study."""

from dataclasses import replace
from typing import Any

import pandas as pd

from annotation.judges.models import judges_of
from annotation.judges.verdicts import Observation, verdicts_of
from annotation.rounds.comparisons import Vote
from annotation.rounds.launching.sampling import shuffled_items
from annotation.rounds.launching.size import item_keys
from annotation.rounds.models import Round
from annotation.stats.study import VERDICT_TABLES, JudgeRecord, Study, answer_table
from metaphorum.corpora.models import Item


def with_judges(study: Study, round: Round) -> Study:
    if not (judges := list(judges_of(round))):
        return study
    measured = {criterion.name for criterion in study.criteria if criterion.is_measured}
    observations, votes = [], []
    for row in verdicts_of(round):
        if isinstance(row, Vote):
            votes.append(row)
        elif isinstance(row, Observation):
            if row.criterion in measured:
                observations.append(row)
        elif not round.protocol.rated_systems:
            # Where there are systems, the same answers come as votes.
            for member in row.items:
                choice = str((member == row.best) - (member == row.worst))
                about = (member, "", 1, row.lineup, row.criterion, row.annotator)
                observations.append(Observation(*about, choice, 0, None, None))
    tables: dict[str, Any] = {
        "verdicts": pd.DataFrame(observations, columns=Observation._fields),
        "verdict_votes": pd.DataFrame(votes, columns=Vote._fields).rename(
            columns={"annotator": "judge"}
        ),
    }
    tables = {name: answer_table(name, tables[name]) for name in VERDICT_TABLES}
    rated = item_keys(round)
    unrated = set().union(*(rows["item"] for rows in tables.values())) - rated
    # Only a field that may name documents is needed, and a bundle publishes what is kept.
    groupings = [
        name
        for name, own in study.item_fields.items()
        if name == study.document or own.nunique() < len(own)
    ]
    return replace(
        study,
        **tables,
        judges={
            judge.name: JudgeRecord(
                judge.recipe,
                judge.imported,
                judge.guidelines_version,
                {kind: count for kind, count in judge.summary.get("faults", {}).items() if count},
            )
            for judge in judges
        },
        unrated_fields=_fields(round, unrated, groupings),
        random_sample=_is_random(round, rated, unrated),
    )


def _fields(round: Round, keys: set[str], names: list[str]) -> pd.DataFrame:
    stored = Item.objects.filter(dataset=round.dataset).values_list("key", "label", "fields")
    found = {
        key: fields | ({"label": label} if label else {})
        for key, label, fields in stored.iterator()
        if key in keys
    }
    table = pd.DataFrame(list(found.values()), index=list(found), dtype=object)
    if round.documents.exists():
        # An import brought documents for its own items alone.
        names = [name for name in names if name in table]
    return table.reindex(columns=names).fillna("").astype(str)


def _is_random(round: Round, rated: set[str], unrated: set[str]) -> bool:
    """Whether people's items are the round's own draw from all that the judges were given.

    A dataset that has grown since the launch gives another draw. A judge from elsewhere may have
    been given any choice of items.
    """
    if round.imported or round.dataset is None:
        return False
    key_of = dict(Item.objects.filter(dataset=round.dataset).values_list("id", "key"))
    order = [key_of[id] for id in shuffled_items(round.dataset, round.protocol)]
    others = set(order[len(rated) :])
    if set(order[: len(rated)]) != rated or not unrated <= others:
        return False
    for judge in judges_of(round).filter(imported=True):
        seen = set(judge.subjects.values_list("item_key", flat=True))
        if seen & others and not seen >= others:
            return False
    return True
