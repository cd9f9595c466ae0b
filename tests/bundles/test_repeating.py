import io
from contextlib import suppress

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.bundles.archive import write_archive
from annotation.bundles.repeating import repeat_study
from annotation.bundles.verifying import verify_bundle
from annotation.planning.checks import launch_warnings
from annotation.reports.formats import write_report
from annotation.reports.loading import study_of_round
from annotation.rounds.drafting import edit_draft
from annotation.rounds.exports import judgments_table
from annotation.rounds.lifecycle import launch_round
from annotation.rounds.models import Round, SampledOutput
from annotation.stats.repetition import small_sample_cv
from metaphorum.corpora.models import Dataset
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from tests.jobs.inline import run_job


def sampled(round):
    columns = ("item_key", "system", "rank", "is_copy", "unit__input", "unit__output")
    return set(SampledOutput.objects.of(round).values_list(*columns))


def unit_means(round):
    columns, rows = judgments_table(round)
    table = pd.DataFrame(rows, columns=columns).query("criterion == 'quality'")
    return table.astype({"value": float}).groupby(["item", "output"])["value"].mean()


def test_a_repeated_study_asks_the_same_and_compares_the_runs(project, study, bundle_of, rate):
    first = verify_bundle(bundle_of(study))
    again = repeat_study(project=project, name="again", verified=first)
    launch_round(round=again)
    assert sampled(again) == sampled(study)
    assert again.settings == study.settings | {"sample_items": None}
    assert again.guidelines.get().text == "Be fair."
    assert study_of_round(again).scores["length"].count() == 20

    rate(again, 5, seed=7)
    report = verify_bundle(bundle_of(again)).report
    compared = report["repetition"]["criteria"]["quality"]
    good = compared["systems"]["good"]
    assert (
        good["original"]["mean"] == first.report["criteria"]["quality"]["systems"]["good"]["mean"]
    )
    assert good["repeated"]["mean"] == report["criteria"]["quality"]["systems"]["good"]["mean"]
    assert compared["units"]["pearson"] == pytest.approx(unit_means(study).corr(unit_means(again)))
    assert len(compared["comparisons"]) == 3
    assert 0.3 < report["repetition"]["criteria"]["tone"]["units"]["same_label"] <= 1
    write_report(written := io.BytesIO(), report, "md", only="repetition")
    assert "| Mean of good |" in written.getvalue().decode()
    with pytest.raises(InputError, match="taken"):
        repeat_study(project=project, name="again", verified=first)


def test_a_bundle_whose_outputs_name_an_absent_item_is_refused(project, make_round, bundle_of):
    files = dict(verify_bundle(bundle_of(make_round(2, ["a"]))).bundle.files)
    files["items.jsonl"] = files["items.jsonl"].splitlines()[0]
    write_archive(edited := io.BytesIO(), files)
    with pytest.raises(InputError, match="cannot be read as a study"):
        repeat_study(project=project, name="again", verified=verify_bundle(edited))
    assert not Dataset.with_hidden.filter(name="again").exists()


def test_cv_star_by_hand():
    # Mean 3, s = sqrt(2), c4 = 0.79788: (1 + 1/8) * 1.77245 / 3.
    assert small_sample_cv(2, 4) == pytest.approx(66.467, abs=1e-3)


def test_the_screening_test_is_repeated_for_a_new_pool(project, make_round, bundle_of):
    gold = [{"input": "In.", "output": "Out.", "quality": 4}]
    round = make_round(2, ["a"], screening={"gold": gold, "pool": "first", "min_completed": 1})
    again = repeat_study(project=project, name="again", verified=verify_bundle(bundle_of(round)))
    assert list(again.gold_items.values_list("output", "answers")) == [("Out.", {"quality": "4"})]
    assert again.protocol.sections["screening"]["pool"] == ""


def test_the_pages_make_a_bundle_and_import_it(make_round, manager, researcher, client_of):
    page = f"{make_round(3, ['a']).get_absolute_url()}publish/"
    reader, owner = client_of(researcher), client_of(manager)
    reader.post(page)
    run_job(Job.objects.get())
    content = b"".join(reader.get(f"{page}bundle/").streaming_content)
    assert verify_bundle(io.BytesIO(content)).bundle.fingerprint in reader.get(page).text

    for name, sent in (("broken", content[:-50]), ("again", content)):
        owner.post("/p/study/repeat/", {"name": name, "file": SimpleUploadedFile("b.zip", sent)})
        with suppress(InputError):
            run_job(Job.objects.latest("id"))
    assert "zip file" in Job.objects.get(status="failed").error
    assert set(Dataset.with_hidden.values_list("name", flat=True)) == {"pilot", "again"}
    assert "repeats the study" in owner.get(Round.objects.get(name="again").get_absolute_url()).text

    owner.post("/p/study/rounds/pilot/join/")
    assert owner.get(f"{page}bundle/").get("Content-Type") != "application/zip"


def test_an_imported_study_is_repeated_with_all_its_ranks(cli, tmp_path):
    rows = [
        f"{n},In {n}.,gpt-4o,{rank},Out {n} {rank}.,{annotator},{1 + (n + rank) % 4}"
        for n in range(3)
        for rank in (1, 2)
        for annotator in ("gpt-4o", "w2")
    ]
    header = "item,input,system,rank,output,annotator,value"
    (tmp_path / "old.csv").write_text("\n".join([header, *rows]))
    cli("import", "judgments", "p/old", "old.csv")
    cli("export", "bundle", "p/old", "--output", "old.zip")
    cli("import", "bundle", "q/new", "old.zip")
    launched = cli("round", "launch", "q/new").stderr
    assert (
        "6 units" in launched and "are a guess from those that were given: 1; 2; 3; 4" in launched
    )
    assert cli("export", "outputs", "q/new").stdout.count("gpt-4o") == 6


def test_a_scale_that_was_given_or_put_right_is_not_called_a_guess(cli, tmp_path):
    rows = [f"{n},In {n}.,a,Out {n}.,w{w},{2 + n}" for n in range(3) for w in range(2)]
    (tmp_path / "old.csv").write_text(
        "\n".join(["item,input,system,output,annotator,value", *rows])
    )

    def repeated(name, *options):
        cli("import", "judgments", f"p/{name}", "old.csv", *options)
        cli("export", "bundle", f"p/{name}", "--output", f"{name}.zip")
        cli("import", "bundle", f"q/{name}", f"{name}.zip")
        return Round.objects.get(project__name="q", name=name)

    def asks(round):
        return "guessed_answers" in {finding.kind for finding in launch_warnings(round)}

    assert not asks(repeated("given", "--scale", "1-5"))
    round = repeated("guessed")
    assert asks(round)
    (question,) = round.settings["questions"]
    edit_draft(round=round, changes={"questions": [question | {"min": 1}]})
    assert not asks(Round.objects.get(pk=round.pk))
