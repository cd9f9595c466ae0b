"""Run once for each release, and commit the folder that it writes:

pytest tests/releases/make_fixture.py
"""

import json
import shutil

import pytest
from django.db import connection

from metaphorum import __version__
from metaphorum.tables import write_table
from tests.releases import fixtures
from tests.routes.site import build_site
from tests.tiny_models import tiny_t5

RELEASE = fixtures.FOLDER / __version__

# An input and two systems' outputs: tokenised text, code, a copy, an address and Chinese.
_TEXTS = [
    ("the prices rose", "The prices soared , did n't they ?", "The prices climbed."),
    ("add one", "def f(x):\n    return x + 1", "```python\nf = lambda x: x + 1\n```"),
    ("lets eat grandma", "Let's eat, Grandma!", "Dinner is ready."),
    ("who to ask", "Write to user@example.com.", "Ask at the desk."),
    ("the news spread", "The news blazed.", "The news blazed."),
    ("the moon", "月亮像一只小船。", "The moon is a boat."),
]
_ROUND = """
project = "lab"
name = "{name}"
dataset = "answers"
systems = ["first", "second"]
annotators_per_unit = 4
guidelines = "Judge the answer alone."

[[questions]]
name = "quality"
type = "scale"
prompt = "How good is it?"
min = 1
max = 5

[[questions]]
name = "correct"
type = "choice"
prompt = "Is it correct?"
options = ["yes", "no"]
positive = "yes"

[[questions]]
name = "fault"
type = "text"
prompt = "What is wrong?"
ask_if = {{ question = "correct", answers = ["no"] }}
"""


@pytest.mark.django_db(transaction=True)
@pytest.mark.process
def test_write_the_database(cli, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"
    build_site()
    RELEASE.mkdir(exist_ok=True)
    dump = "\n".join(connection.connection.iterdump())
    (RELEASE / fixtures.DUMP).write_text(f"{dump}\n", encoding="utf-8")
    for name, content in fixtures.exports_of(RELEASE, cli).items():
        assert content
        (RELEASE / name).write_text(content, encoding="utf-8")


@pytest.mark.process
def test_write_the_backup_bundle_and_checkpoint(cli, tmp_path):
    RELEASE.mkdir(exist_ok=True)
    rows = [
        (number, text, outputs[1], system, output)
        for number, (text, *outputs) in enumerate(_TEXTS, 1)
        for system, output in zip(("first", "second"), outputs, strict=True)
    ]
    with (tmp_path / "answers.jsonl").open("wb") as stream:
        write_table(stream, ["item", "input", "reference", "system", "output"], rows, "jsonl")
    cli("import", "outputs", "lab/answers", "answers.jsonl")
    cli("score", "lab/answers", "--metrics", "chrf")

    tiny_t5(tmp_path / "models" / "t5", "月亮像一只小船。")
    cli.environment["METAPHORUM_MODELS_DIR"] = str(tmp_path / "models")
    training = ["--data", "lab/answers", "--model", "t5", "--prompt", "Say: {text}"]
    training += ["--epochs", 150, "--learning-rate", 0.01, "--set", "precision=float32"]
    cli("train", "seq2seq", "--name", "tuned", *training)
    decoding = ["--set", "precision=float32"]
    cli("generate", "lab/answers", "--system", "tuned", "--model", "tuned", *decoding)
    cli("export", "checkpoint", "lab/tuned", "--output", "tuned")
    shutil.make_archive(str(RELEASE / "checkpoint"), "zip", tmp_path / "tuned")

    for name in ("rated", "draft"):
        (tmp_path / "round.toml").write_text(_ROUND.format(name=name))
        cli("round", "create", "round.toml")
    cli("round", "launch", "lab/rated")
    cli("round", "simulate", "lab/rated", "--count", 4)
    pseudonym = cli("export", "judgments", "lab/rated", "--format", "json").stdout
    pseudonym = json.loads(pseudonym)[0]["annotator"]
    cli("round", "exclude", "lab/rated", pseudonym, "--reason", "Too quick.")
    link = cli("round", "invite", "lab/rated", "--simulated", "--days", 3650).stdout
    fingerprint = cli("export", "bundle", "lab/rated", "--output", RELEASE / fixtures.BUNDLE).stdout
    (RELEASE / fixtures.BACKUP).unlink(missing_ok=True)
    cli("backup", RELEASE / fixtures.BACKUP)

    expected = {
        "link": "/" + link.strip().split("/", 3)[3],
        "fingerprint": fingerprint.strip(),
        "exports": fixtures.exported(cli, fixtures.BACKUP_EXPORTS),
    }
    assert all(expected["exports"].values())
    (RELEASE / fixtures.EXPECTED).write_text(
        json.dumps(expected, indent=1, ensure_ascii=False) + "\n", encoding="utf-8"
    )
