import json
import re

import pytest
from scipy.stats import t

from annotation.rounds.amendments import revise_guidelines
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.labels import override_label
from annotation.rounds.lifecycle import close_round
from annotation.rounds.simulation import simulate_annotators
from metaphorum.jobs.models import Job
from tests.jobs.inline import run_job


def test_the_write_up_says_what_happened_and_leaves_the_rest_blank(study, bundle_of, unzip):
    close_round(round=study)
    files = unzip(bundle_of(study))
    methods, sheet = files["methods.md"].decode(), files["datasheet.md"].decode()
    alpha = json.loads(files["report.json"])["criteria"]["quality"]["alpha"]["value"]
    for said in (
        "3 systems (good, poor and human) on 10 items, drawn at random from 12 (seed 1)",
        "4 annotators took part",
        "3 judged each text.",
        "Each annotator was simulated",
        "There was no screening test",
        "quality (a scale from 1 to 4)",
        f"α was {alpha:.2f} for quality (ordinal",
        "fixed before launch and exempt from correction, was good against poor",
        "We excluded 1 further annotator",
    ):
        assert said in methods
    assert "| 4.3.3 | Size of the scale | 4 |" in sheet
    assert "| 4.3.7 | The prompt, word for word | How good? |" in sheet
    assert "| 5.1 | Approval by an ethics committee | [TO FILL IN] |" in sheet
    assert "| 3.1.3.2 | Statistical power | [TO FILL IN] |" in sheet
    # A choice among three has no mean and no test, whatever the scale beside it has.
    assert "| 4.3.9 | Aggregation | A system's answers were counted. |" in sheet
    headings = re.findall("(?m)^#+ (.*)", sheet)
    assert len(headings) == len({heading.removesuffix(" (simulated data)") for heading in headings})
    assert sheet.count("two-sided t-test") == 1


def test_the_datasheet_s_power_fits_the_test_s_own_standard_error(
    make_round, rate, bundle_of, unzip
):
    rate(round := make_round(60, ["a", "b"], max_tasks_per_annotator=30), 12)
    files = unzip(bundle_of(round))
    stated = re.search(
        r"finds 80% of the time is (\S+) for quality "
        r"\(60 items, 12 annotators, 3 ratings a text, 1 comparison\)",
        files["datasheet.md"].decode(),
    )
    (pair,) = json.loads(files["report.json"])["criteria"]["quality"]["comparisons"]
    textbook = t.ppf([0.975, 0.8], pair["df"]).sum() * pair["standard_error"]
    assert float(stated[1]) == pytest.approx(textbook, rel=0.15)


def test_nothing_is_claimed_of_how_imported_judgments_were_collected(cli, tmp_path):
    rows = [f"{n},{s},w{a},{1 + (n + a) % 4}" for n in range(4) for s in "ab" for a in range(2)]
    (tmp_path / "old.csv").write_text("\n".join(["item,system,annotator,value", *rows]))
    cli("import", "judgments", "p/old", "old.csv")
    methods = cli("export", "methods", "p/old").stdout
    assert "2 annotators took part, and 2 judged each text." in methods
    assert "TO FILL IN: what annotators saw" in methods
    assert "no screening" not in methods
    fingerprint = cli("export", "bundle", "p/old", "--output", "old.zip").stdout
    assert "Verified" in cli("verify", "old.zip", "--fingerprint", fingerprint).stdout
    assert "lacks the texts" in cli("import", "bundle", "q/new", "old.zip", ok=False).stderr


CHANGES = {
    "answers": lambda round: simulate_annotators(round=round, count=1, seed=2),
    "exclusion": lambda round: exclude_annotator(
        round=round, pseudonym="simulated-001", reason="Fast."
    ),
    "label": lambda round: override_label(round=round, unit_key="u1", question="ok", value="no"),
    "guidelines": lambda round: revise_guidelines(round=round, text="New.", reason="Clearer."),
    "closing": lambda round: close_round(round=round),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_bundle_is_not_offered_for_citing_once_its_round_changes(
    make_round, manager, client_of, change
):
    question = {"name": "ok", "type": "choice", "prompt": "OK?", "options": ["yes", "no"]}
    round, client = make_round(2, questions=[question]), client_of(manager)
    simulate_annotators(round=round, count=1)
    page = f"{round.get_absolute_url()}publish/"

    def is_offered():
        text, file = client.get(page).text, client.get(f"{page}bundle/")
        (is_current,) = {
            "Fingerprint to cite" in text,
            "out of date" not in text,
            "as-of" not in file["Content-Disposition"],
            file["Bundle-Is-Current"] == "true",
        }
        assert b"".join(file.streaming_content).startswith(b"PK")
        return is_current

    def make_bundle():
        client.post(page)
        run_job(Job.objects.latest("id"))

    make_bundle()
    assert is_offered()
    CHANGES[change](round)
    assert not is_offered()
    make_bundle()
    assert is_offered()
