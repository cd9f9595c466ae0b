"""Small studies, written out or read from the shared data."""

import pandas as pd

from annotation.reports.from_files import study_of_file
from annotation.stats.inferring import infer_criterion
from annotation.stats.options import ReportOptions
from annotation.stats.report import build_report
from annotation.stats.study import Study
from metaphorum.tables import ReadOptions
from tests.stats.simulation import Design, simulate


def study_of(rows, **more):
    """Rows are (item, system, annotator, value), and optionally the unit."""
    table = pd.DataFrame(
        [
            (
                str(item),
                system,
                1,
                str(unit[0] if unit else f"{item}/{system}"),
                "q",
                who,
                str(value),
            )
            for item, system, who, value, *unit in rows
        ],
        columns=["item", "system", "rank", "unit", "criterion", "annotator", "value"],
    )
    more.setdefault("criteria", (infer_criterion("q", set(table["value"])),))
    return Study(table, **more)


def simulated_rows(random, names=("a", "b"), **design):
    return [
        (item, name, f"A{who}", int(value), unit)
        for name, ratings in zip(names, simulate(Design(**design), random), strict=True)
        for item, unit, who, value in zip(
            ratings.item, ratings.unit, ratings.annotator, ratings.value, strict=True
        )
    ]


def report_of(study, **options):
    return build_report(study, ReportOptions(resamples=100, **options))


def entry_of(rows, **more):
    return report_of(study_of(rows, **more))["criteria"]["q"]


def read_study(path):
    return study_of_file(path, ReadOptions(), lambda line: None)
