"""An adaptive round's figures survive its export."""

import io

import pytest

from annotation.bundles.exporting import export_bundle
from annotation.bundles.verifying import verify_bundle
from annotation.reports.from_files import study_of_file
from annotation.reports.loading import study_of_round
from annotation.rounds.exports import judgments_table
from annotation.rounds.models import Round
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.options import ReportOptions
from annotation.stats.report import build_report
from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions, write_table

RULE = '"{""rule"":""majority""}"'


def figures(study):
    report = build_report(study)
    entry = report["criteria"]["kind"]
    return {
        "sample": report["agreement_sample"],
        "labels": entry["labels"],
        "competence": sorted(
            round(each["competence"]["value"], 6) for each in entry["by_annotator"].values()
        ),
        "alpha": entry["alpha"],
        **{key: entry["agreement"][key] for key in ("units", "raw", "fleiss_kappa", "gwet_ac1")},
    }


@pytest.mark.parametrize(
    ("rule", "options", "format"),
    [("weighted", ["a", "b", "c"], "csv"), ("majority", ["1", "2", "3"], "jsonl")],
)
def test_the_file_and_its_import_give_the_rounds_figures(
    make_round, bring, tmp_path, manager, client_of, rule, options, format
):
    questions = [{"name": "kind", "type": "choice", "prompt": "Which?", "options": options}]
    adaptive = {"rule": rule, "full_count_share": 0.3}
    collected = make_round(
        24, name="first", questions=questions, annotators_per_unit=5, adaptive=adaptive
    )
    simulate_annotators(round=collected, count=5, noise=0.3)
    path = tmp_path / f"export.{format}"
    with path.open("wb") as stream:
        write_table(stream, *judgments_table(collected), format)
    bring("judgments", path, "copy")
    copy = Round.objects.get(name="copy")

    expected = figures(study_of_round(collected))
    assert expected["units"] == 8 and expected["alpha"]["ci"]
    assert figures(study_of_file(path, ReadOptions(), print)) == expected
    assert figures(study_of_round(copy)) == expected
    assert copy.protocol.adaptive == collected.protocol.adaptive
    assert bring("judgments", path, "copy").added == 0
    for page in ("", "protocol/", "export/"):
        assert client_of(manager).get(f"/p/study/rounds/copy/{page}").status_code == 200
    export_bundle(stream := io.BytesIO(), round=copy, options=ReportOptions())
    assert figures(verify_bundle(stream).study) == expected


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        (f"1,ann,yes,u1,{RULE}\n2,ann,no,u2,\n", "different settings"),
        (f"1,ann,yes,first,{RULE}\n", "column “unit”"),
        ("1,ann,yes,u1,sometimes\n", "JSON"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(tmp_path, rows, fault):
    path = tmp_path / "votes.csv"
    path.write_text(f"item,annotator,value,unit,adaptive_labelling\n{rows}")
    with pytest.raises(InputError, match=fault):
        study_of_file(path, ReadOptions(), print)
