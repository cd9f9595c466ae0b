import csv
import io
import json

ROUND = """
project = "p"
name = "r"
dataset = "d"
preset = "cmc-labelling"
sample_items = 3
"""


def test_a_labelling_round_by_commands(cli, tmp_path):
    (tmp_path / "items.csv").write_text("text\n一\n二\n三\n=1+1\n")
    (tmp_path / "round.toml").write_text(ROUND)
    cli("import", "items", "p/d", "items.csv")
    assert cli("round", "create", "round.toml").stdout == "p/r\n"
    assert "already" in cli("round", "create", "round.toml", ok=False).stderr
    cli("round", "launch", "p/r")
    cli("round", "add-items", "p/r", "--reason", "All of them.")
    cli("round", "simulate", "p/r")
    first = json.loads(cli("export", "labels", "p/r", "--format", "json").stdout)[0]
    cli("round", "override", "p/r", first["unit"], "metaphor", "literal")
    status = json.loads(cli("round", "status", "p/r", "--format", "json").stdout)
    assert [status[key] for key in ("units", "complete_units", "judgments")] == [4, 4, 12]
    labels = list(csv.DictReader(io.StringIO(cli("export", "labels", "p/r").stdout)))
    assert [row["decided_by"] for row in labels] == ["override", *["majority"] * 3]
    assert {row["simulated"] for row in labels} == {"true"}
    assert not labels[-1]["text"].startswith("=")
    assert cli("round", "dataset", "p/r", "train").stdout == "p/train\n"
