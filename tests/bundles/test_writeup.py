import json

from annotation.rounds.lifecycle import close_round


def test_the_write_up_says_what_happened_and_leaves_the_rest_blank(study, bundle_of, unzip):
    close_round(round=study)
    files = unzip(bundle_of(study))
    methods, sheet = files["methods.md"].decode(), files["datasheet.md"].decode()
    alpha = json.loads(files["report.json"])["criteria"]["quality"]["alpha"]["value"]
    for said in (
        "3 systems (good, poor and human) on 10 items, drawn at random (seed 1)",
        "4 annotators took part",
        "3 judged each text",
        "4 were simulated",
        "There was no screening test",
        "quality (a scale from 1 to 4)",
        f"α was {alpha:.2f} for quality (ordinal",
        "fixed before launch and corrected only for one another, were good against poor",
        "We excluded 1 further annotator",
        "[TO FILL IN: what annotators were paid]",
    ):
        assert said in methods
    assert "| 4.3.3 | Size of the scale | 4 |" in sheet
    assert "| 4.3.7 | The prompt, word for word | How good? |" in sheet
    assert "| 5.1 | Approval by an ethics committee | [TO FILL IN] |" in sheet


def test_nothing_is_claimed_of_how_imported_judgments_were_collected(cli, tmp_path):
    rows = [f"{n},{s},w{a},{1 + (n + a) % 4}" for n in range(4) for s in "ab" for a in range(2)]
    (tmp_path / "old.csv").write_text("\n".join(["item,system,annotator,value", *rows]))
    cli("import", "judgments", "p/old", "old.csv")
    methods = cli("export", "methods", "p/old").stdout
    assert "2 annotators took part" in methods
    assert "TO FILL IN: what annotators saw" in methods
    assert "no screening" not in methods
    fingerprint = cli("export", "bundle", "p/old", "--output", "old.zip").stdout
    assert "Verified" in cli("verify", "old.zip", "--fingerprint", fingerprint).stdout
    assert "lacks the texts" in cli("import", "bundle", "q/new", "old.zip", ok=False).stderr
