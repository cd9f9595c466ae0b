"""What every release stored still opens whole, and gives the results that it gave then."""

import csv
import io
import json
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from annotation.bundles.repeating import repeat_study
from annotation.bundles.verifying import correction_of, verify_bundle
from annotation.reports.models import Repetition
from annotation.rounds.lifecycle import launch_round
from annotation.rounds.models import Round, Unit
from metaphorum.operations.backups.layout import read_manifest
from metaphorum.operations.backups.restore import restore_backup
from tests.releases import fixtures

MOVED = {"bundles.repetition": "reports.repetition"}


@pytest.fixture(params=sorted(d.parent.name for d in fixtures.FOLDER.glob(f"*/{fixtures.DUMP}")))
def release(request):
    return fixtures.FOLDER / request.param


@pytest.fixture
def expected(release):
    return json.loads((release / fixtures.EXPECTED).read_text(encoding="utf-8"))


def assert_holds(now, then, place=()):
    """A later release may add keys and columns, reword its sentences and correct a method."""
    in_report = place and str(place[0]).endswith(".json")
    if in_report and correction_of(("criteria", *place[1:]), 1, then, now):
        return
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now.get(key, "nothing"), value, (*place, key))
    elif isinstance(then, list):
        for number, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, (*place, number))
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-5, abs=1e-8), place
    elif not str(place[-1]).endswith("reason"):
        assert now == then, place


def parsed(name, content):
    if name.endswith(".json"):
        return json.loads(content)["criteria"]
    return list(csv.DictReader(io.StringIO(content)))


@pytest.mark.process
def test_a_releases_database_migrates_and_exports_the_same(release, cli, tmp_path):
    for name, content in fixtures.exports_of(release, cli).items():
        then = parsed(name, (release / name).read_text(encoding="utf-8"))
        assert then
        assert_holds(parsed(name, content), then, (name,))
    with closing(sqlite3.connect(":memory:")) as before:
        before.executescript((release / fixtures.DUMP).read_text(encoding="utf-8"))
        applied = dict(before.execute("SELECT app, name FROM django_migrations ORDER BY id"))
        values = [value for (value,) in before.execute("SELECT value FROM rounds_judgment")]
    backups = list((tmp_path / "home" / "backups").glob("before-*.zip"))
    assert len(backups) == (applied != dict(MigrationLoader(None).graph.leaf_nodes()))
    for backup in backups:
        assert [row["value"] for row in contents_of_backup(backup)[0]["rounds.judgment"]] == values
        with zipfile.ZipFile(backup) as archive:
            assert dict(read_manifest(archive).migrations) == applied
    # A migration that was edited after its release would leave a table or a column out.
    with closing(sqlite3.connect(tmp_path / "home" / "metaphorum.sqlite3")) as database:
        for model in apps.get_models():
            columns = database.execute(f"PRAGMA table_info({model._meta.db_table})")
            expected = {field.column for field in model._meta.concrete_fields}
            assert {column[1] for column in columns} == expected, model


@pytest.mark.process
def test_a_campaign_of_the_first_release_goes_on_and_pays_everybody_once(cli):
    fixtures.install(fixtures.FOLDER / "0.1.0", cli)
    command = [cli.python, "-m", "tests.releases.running_campaign"]
    subprocess.run(command, env=cli.environment, cwd=fixtures.FOLDER.parents[1], check=True)


def contents_of_backup(path):
    """Each table's rows by column name, and each stored file's bytes."""
    with zipfile.ZipFile(path) as archive:
        tables = {
            label: [
                dict(zip(table["columns"], json.loads(line), strict=True))
                for line in archive.read(f"tables/{label}.jsonl").splitlines()
            ]
            for label, table in json.loads(archive.read("manifest.json"))["tables"].items()
        }
        stored = [name for name in archive.namelist() if name.startswith("files/")]
        return tables, {name: archive.read(name) for name in stored}


@pytest.mark.process
def test_a_releases_backup_restores_every_row_and_file(release, expected, cli, tmp_path):
    cli("restore", release / fixtures.BACKUP)
    cli("backup", tmp_path / "again.zip")
    tables, files = contents_of_backup(release / fixtures.BACKUP)
    tables_now, files_now = contents_of_backup(tmp_path / "again.zip")
    assert any(name.endswith(".safetensors") for name in files)
    assert files_now == files
    # Restoring and backing up are logged too.
    del tables_now["projects.auditevent"][len(tables["projects.auditevent"]) :]
    assert_holds(tables_now, {MOVED.get(label, label): rows for label, rows in tables.items()})
    for name, content in fixtures.exported(cli, fixtures.BACKUP_EXPORTS).items():
        assert_holds(parsed(name, content), parsed(name, expected["exports"][name]), (name,))


def texts_of(round):
    return sorted(Unit.objects.of(round).values_list("output", flat=True))


@pytest.mark.django_db(transaction=True)
def test_a_restored_round_goes_on_and_a_draft_keeps_its_settings(
    release, expected, client, settings, tmp_path
):
    settings.HOME, settings.MEDIA_ROOT = tmp_path, tmp_path / "files"
    restore_backup(path=release / fixtures.BACKUP)
    assert "Judge the answer alone." in client.get(expected["link"]).text
    client.post(expected["link"], {"guidelines": 1})
    assert "How good is it?" in client.get(expected["link"]).text
    draft = Round.objects.get(name="draft")
    launch_round(round=draft)
    frozen, now = (set(texts_of(each)) for each in (Round.objects.get(name="rated"), draft))
    if release.name != "0.1.0":
        assert frozen == now and "The prices soared , did n't they ?" in now
        return
    assert "The prices soared, didn't they?" in frozen & now
    # Detokenising no longer touches code, but a launched round keeps what annotators saw.
    assert "def f(x):\nreturn x + 1" in frozen
    assert now - frozen == {"def f(x):\n    return x + 1", "```python\nf = lambda x: x + 1\n```"}


def test_a_releases_bundle_verifies_and_repeats_with_the_same_texts(release, expected, project):
    with (release / fixtures.BUNDLE).open("rb") as stream:
        verified = verify_bundle(stream, fingerprint=expected["fingerprint"])
    assert verified.figures > 200
    again = repeat_study(project=project, name="again", verified=verified)
    launch_round(round=again)
    assert texts_of(again) == sorted(verified.study.texts.values())


def test_a_releases_checkpoint_writes_what_it_wrote(release, expected, cli, tmp_path):
    shutil.unpack_archive(release / fixtures.CHECKPOINT, tmp_path / "tuned")
    (tmp_path / "items.csv").write_text(expected["exports"]["items.csv"], encoding="utf-8")
    cli("import", "items", "lab/answers", "items.csv")
    decoding = ["--set", "precision=float32"]
    if release.name == "0.1.0":
        decoding += ["--set", "max_new_tokens=64"]
    cli("generate", "lab/answers", "--system", "tuned", "--model", tmp_path / "tuned", *decoding)
    now = parsed("outputs.csv", cli("export", "outputs", "lab/answers").stdout)
    then = parsed("outputs.csv", expected["exports"]["outputs.csv"])
    assert_holds(now, [row for row in then if row["system"] == "tuned"])


@pytest.mark.django_db(transaction=True)
def test_a_repeated_study_keeps_its_original_run(make_round):
    Repetition.objects.create(round=make_round(), original={"name": "first run"})
    call_command("migrate", "bundles", "0001", verbosity=0)
    assert "bundles_repetition" in connection.introspection.table_names()
    call_command("migrate", verbosity=0)
    assert Repetition.objects.get().original == {"name": "first run"}
