"""A round's model judges in its report, its page, its bundle and its write-up."""

import io
import json
import zipfile
from collections import defaultdict

import pytest
from django.urls import reverse

from annotation.bundles.conduct import stamp_of
from annotation.bundles.exporting import export_bundle
from annotation.bundles.verifying import verify_bundle
from annotation.judges.models import Judge, Subject, Verdict
from annotation.reports.loading import study_of_round
from annotation.reports.storing import request_report
from annotation.reports.wording import tallied
from annotation.rounds.lifecycle import close_round
from annotation.rounds.people import create_annotators, seat
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.options import ReportOptions
from metaphorum.corpora.models import Item, Output
from metaphorum.corpora.writing import writing_to
from metaphorum.tables import ItemRecord
from tests.bundles.claims import Record, check
from tests.bundles.test_statements import write_up
from tests.stats.judge_simulation import without_judges

OPTIONS = ReportOptions(resamples=100)
PREFERENCE = {"name": "better", "type": "preference", "prompt": "Which?"}
ITEMS = 60


def worth(text):
    return int(text.split()[1]) / 9


@pytest.fixture
def rated(make_round):
    """Simulated annotators rate 20 of the items, which come from 15 documents."""

    def make(document="none", **settings):
        items = [
            ItemRecord(str(n), f"Input {n}.", fields={"doc": f"d{n % 15}"}) for n in range(ITEMS)
        ]
        systems = {
            name: [f"{name} {(n * step) % 10} <b>{'so ' * (n % 4)}{n}" for n in range(ITEMS)]
            for name, step in (("x", 3), ("y", 7))
        }
        round = make_round(items, systems, sample_items=20, document=document, **settings)
        simulate_annotators(
            round=round, count=3, noise=0.15, opinion=lambda shown, _question: worth(shown.text)
        )
        return round

    return make


def add_judge(round, **fields):
    """It knows each text's worth, and favours the system y. One of its replies is unreadable."""
    summary = {"faults": {"unreadable": 1}}
    fields = {"recipe": {"model": "local/small"}, "summary": summary} | fields
    judge = Judge.objects.create(round=round, name="model", published=True, **fields)
    cases = defaultdict(list)
    for output in Output.objects.select_related("item", "system").order_by("system__name"):
        key = output.item.key, "" if round.protocol.lineup else output.system.name
        cases[key].append(output)
    for number, ((item, _system), outputs) in enumerate(cases.items()):
        scores = [worth(each.text) + 0.2 * (each.system.name == "y") for each in outputs]
        subject = Subject.objects.create(
            judge=judge,
            item_key=item,
            is_lineup=len(outputs) > 1,
            entrants=[[item, [[each.system.name, 1]], len(each.text)] for each in outputs],
            pairs=[["x", "y", 1, 2]] if len(outputs) > 1 else [],
        )
        name = round.protocol.questions[0].name
        value = 1 + scores.index(max(scores)) if subject.is_lineup else 1 + int(scores[0] * 3.2)
        for order in ("1,2", "2,1") if subject.is_lineup else [""]:
            said = {"fault": "unreadable"} if not number and order != "2,1" else {"value": value}
            Verdict.objects.create(
                judge=judge, subject=subject, question=name, shown_order=order, **said
            )
    return judge


def report_for(round, user=None):
    return request_report(round=round, options=OPTIONS, user=user).report


def only_entry(report):
    (entry,) = (report["preferences"] or report["criteria"]).values()
    return entry["judges"]["model"]


@pytest.mark.parametrize("settings", [{}, {"document": "doc"}, {"questions": [PREFERENCE]}])
def test_a_judge_adds_its_section_to_report_and_bundle_and_changes_nothing_else(rated, settings):
    close_round(round=(round := rated(**settings)))
    before, stamp, plain = report_for(round), stamp_of(round), io.BytesIO()
    export_bundle(plain, round=round, options=OPTIONS)
    add_judge(round)
    report = report_for(round)
    assert without_judges(report) == before
    assert stamp_of(round) != stamp
    assert report["judges"]["model"]["random_sample"]
    found = only_entry(report)["systems"]["y"]
    assert (found["rated_items"], found["unrated_items"]) == (20, 40)
    assert found["weight"] > 0.3

    export_bundle(stream := io.BytesIO(), round=round, options=OPTIONS)
    verified = verify_bundle(stream)
    assert verified.bundle.manifest.format_version == 2
    assert verified.report["judges"] == report["judges"]
    assert only_entry(verified.report)["systems"] == only_entry(report)["systems"]
    assert verified.figures > verify_bundle(plain).figures + 50
    with zipfile.ZipFile(plain) as archive:
        for name in archive.namelist():
            if name.endswith((".csv", ".jsonl")):
                assert verified.bundle.files[name] == archive.read(name)
    described = json.loads(verified.bundle.files["study.json"])["judges"]["model"]
    assert described["recipe"] == {"model": "local/small"}

    report, methods, _sheet = write_up(round)
    check(methods, Record(round, report))
    assert "random sample, which they were" in methods


def test_the_page_has_the_section_and_takes_epsilon(rated, researcher, client_of):
    add_judge(rated())
    address = reverse("reports:section", args=["study", "pilot", "judges"])
    page = client_of(researcher).get(address, {"epsilon": "0.2"}).content.decode()
    for text in ("agrees with a person", "ε = 0.2", "unreadable 1", "&lt;b&gt;", 'name="epsilon"'):
        assert text in page
    assert "that is not known here" not in page
    assert ">Level</th>" in page and ">Position</th>" not in page and "Not measured: Pos" in page
    assert client_of(researcher).get(address, {"epsilon": "2"}).status_code == 400


@pytest.mark.parametrize("settings", [{}, {"questions": [PREFERENCE]}])
def test_a_member_who_labels_sees_no_verdict_on_units_ahead(rated, project, manager, settings):
    add_judge(round := rated(annotators_per_unit=4, **settings))
    assert only_entry(report_for(round, manager))["disagreements"]
    (annotator,) = create_annotators(project=project, count=1)
    annotator.user = manager
    annotator.save()
    seat(round=round, annotator=annotator)
    assert only_entry(report_for(round, manager))["disagreements"] == []
    assert only_entry(report_for(round))["disagreements"]


def test_the_sample_is_not_called_random_once_the_judge_has_other_items(rated, project):
    round = rated()
    judge = add_judge(round, imported=True)
    assert study_of_round(round).random_sample
    unrated = study_of_round(round).unrated_fields.index[0]
    judge.subjects.filter(item_key=unrated).delete()
    assert not study_of_round(round).random_sample
    judge.delete()

    with writing_to(project, round.dataset.name) as writer:
        writer.add_items([ItemRecord(f"late{n}", "Input.") for n in range(30)])
        late = Item.with_hidden.filter(key__startswith="late")
        writer.add_outputs((writer.system("x").pk, each.pk, 1, "x 1 late", False) for each in late)
    add_judge(round)
    assert not study_of_round(round).random_sample


@pytest.mark.parametrize(
    ("table", "asked"), [("judgments", {}), ("preferences", {"questions": [PREFERENCE]})]
)
def test_exported_tables_and_imported_verdicts_give_the_rounds_own_figures(
    rated, cli, tmp_path, table, asked
):
    judge = add_judge(round := rated(**asked))
    expected = only_entry(report_for(round))
    cli("export", table, "study/pilot", "--output", "people.csv")
    cli("export", "verdicts", "study/pilot", "--output", "verdicts.csv")
    files = cli("analyze", "people.csv", "--judges", "verdicts.csv", "--resamples", "100")
    judge.delete()
    cli("import", "verdicts", "study/pilot", "verdicts.csv")
    for report in (json.loads(files.stdout), report_for(round)):
        for key in ("systems", "agreement", "alt_test", "saved"):
            assert rounded(only_entry(report)[key]) == rounded(expected[key])


def rounded(part):
    return json.loads(json.dumps(part), parse_float=lambda text: round(float(text), 9))


def test_long_answers_that_repeat_are_counted():
    assert tallied(["tie", "model-a", "model-a"]) == "model-a ×2, tie"
    assert tallied(["4", "5", "5"]) == "4, 5, 5"
