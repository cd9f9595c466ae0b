"""The part of a report that checks model judges against people. It changes no other part."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial

import pandas as pd

from annotation.stats.alt_test import alt_test
from annotation.stats.estimate import Json
from annotation.stats.judge_ratings import RatedCriterion
from annotation.stats.judge_votes import VotedCriterion, best_worst_entry
from annotation.stats.study import Criterion, JudgeRecord, Study
from annotation.stats.systems import Rules

METHOD = "ppi-two-way-1"

Check = Callable[[pd.DataFrame], tuple[Json, pd.DataFrame | None]]
"""From one judge's verdicts, its entry and its contests with annotators."""


def add_judges(
    report: Json, study: Study, criteria: Sequence[tuple[Criterion, Rules]], epsilon: float
) -> None:
    """Adds the key `judges` to the report, and to each criterion that has verdicts."""
    if not (names := study.judge_names):
        return
    contests = defaultdict(list)
    for human, verdicts, check in _checks(report, study, criteria):
        human["judges"] = {}
        for name, own in verdicts.groupby("judge", sort=True):
            entry, own_contests = check(own)
            if own_contests is not None:
                entry["alt_test"] = alt_test(own_contests, epsilon)
                contests[name].append(own_contests)
            human["judges"][name] = entry
    tables = study.verdict_tables.values()
    report["judges"] = {
        name: asdict(study.judges.get(name, JudgeRecord()))
        | {
            "method": METHOD,
            "items": len(set().union(*(t["item"][t["judge"] == name] for t in tables))),
            "random_sample": study.random_sample,
            "alt_test": alt_test(pd.concat(contests[name]), epsilon) if contests[name] else None,
        }
        for name in names
    }


def _checks(
    report: Json, study: Study, criteria: Sequence[tuple[Criterion, Rules]]
) -> Iterator[tuple[Json, pd.DataFrame, Check]]:
    """For each criterion with answers from both: people's entry, the verdicts, and their check."""
    verdicts = dict(list(study.verdicts.groupby("criterion")))
    for criterion, rules in criteria:
        human, own = report["criteria"][criterion.name], verdicts.get(criterion.name)
        if own is not None and criterion.is_measured and human["judgments"]:
            yield human, own, RatedCriterion(study, criterion, rules, human, own).entry
    for name, own in study.verdict_votes.groupby("criterion"):
        if (human := report["preferences"].get(name)) and human["votes"]:
            yield human, own, VotedCriterion(study, name, human, own).entry
    for name, human in report["best_worst"].items():
        if name in verdicts and name not in report["preferences"]:
            yield human, verdicts[name], partial(best_worst_entry, study, name)
