import itertools
import json
import os
import threading
import zipfile
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import F
from django.db.transaction import on_commit
from django.utils import timezone

from annotation.rounds.models import Judgment, Round
from annotation.rounds.simulation import simulate_annotators
from generation.runs.models import Checkpoint
from metaphorum.corpora.corrections import Edit, correct_texts
from metaphorum.corpora.models import System
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.operations.backups import restore, schedule, snapshot
from metaphorum.operations.backups.restore import restore_backup
from metaphorum.operations.backups.snapshot import write_backup
from metaphorum.operations.doctor import examine_site
from metaphorum.operations.models import Deletion
from metaphorum.operations.upkeep import deletion
from metaphorum.operations.upkeep.purge import purge_due
from metaphorum.projects.creation import create_project
from metaphorum.projects.models import AuditEvent, Project
from tests.jobs.kinds import submit

pytestmark = pytest.mark.django_db(transaction=True)

TEXTS = ["月亮像一只小船 🌙", 'Tab\there, "quoted" \\N \\', "Two\r\nlines\u2028", "NULL", "007"]
WEIGHTS = "checkpoints/1/model.safetensors"


@pytest.fixture(autouse=True)
def folders(settings, tmp_path):
    settings.MEDIA_ROOT, settings.BACKUP_DIR = tmp_path / "files", tmp_path / "backups"


@pytest.fixture
def study(make_round, project):
    round = make_round(TEXTS, ["free", "controlled"], annotators_per_unit=2)
    simulate_annotators(round=round, count=2, tasks_each=6)
    submit(project, after=[submit(project)])
    Checkpoint.objects.create(
        project=project, name="tuned", folder="checkpoints/1", files={"model.safetensors": 256}
    )
    default_storage.save(WEIGHTS, ContentFile(bytes(range(256))))
    default_storage.save("states/1/optimiser", ContentFile(b"large"))
    return round


@pytest.fixture
def backup(study, tmp_path):
    write_backup(path=tmp_path / "study.zip")
    return tmp_path / "study.zip"


def contents(path):
    """Rows and files, without the events that backing up and restoring add."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist() if "/" in name}
    for name in filter(lambda name: name.startswith("tables/"), entries):
        lines = entries[name].splitlines()
        entries[name] = [json.loads(line) for line in lines if b'"backup.' not in line]
    return entries


def empty_the_site():
    call_command("flush", interactive=False, verbosity=0)
    default_storage.delete(WEIGHTS)


def altered(path, name, change):
    copy = path.with_name("altered.zip")
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(copy, "w") as target:
        entries = {entry: source.read(entry) for entry in source.namelist()}
        entries[name] = change(entries.get(name))
        for entry, data in entries.items():
            target.writestr(entry, data)
    return copy


@pytest.mark.process
def test_a_study_moves_to_postgres_and_s3_unchanged(
    backup, cli, tmp_path, postgres_server, s3_environment, settings
):
    environment, s3 = s3_environment
    cli.environment.update(environment, DATABASE_URL=postgres_server.create_database())
    assert "another secret key" not in cli("restore", backup).stderr
    assert (tmp_path / "home" / "secret_key").read_text() == settings.SECRET_KEY
    assert s3.get_object(Bucket="study", Key=f"site/{WEIGHTS}")["Body"].read() == bytes(range(256))
    cli("backup", tmp_path / "again.zip")
    assert contents(tmp_path / "again.zip") == contents(backup)
    cli("project", "create", "next")  # New rows get numbers that are free.


def test_a_restored_round_goes_on(backup, study, tmp_path):
    judgments = list(Judgment.objects.order_by("id").values())
    assert len(judgments) == 12
    assert backup.stat().st_mode & 0o777 == 0o600
    assert "files/states/1/optimiser" not in contents(backup)
    empty_the_site()
    restore_backup(path=backup)
    assert list(Judgment.objects.order_by("id").values()) == judgments
    assert default_storage.size(WEIGHTS) == 256
    simulate_annotators(round=study, count=2)
    assert Judgment.objects.count() == 20


def test_what_was_deleted_can_still_be_restored_after_a_backup_is(study, tmp_path, monkeypatch):
    Job.objects.update(status="cancelled")
    judgments = list(Judgment.objects.order_by("id").values())
    deletion.delete(subject=study, confirm="pilot")
    deletion.delete(subject=System.objects.get(name="free"))
    correct_texts(dataset=study.dataset, edits=[Edit("1", remove=True)])
    deletion.delete(subject=study.project)
    write_backup(path=tmp_path / "study.zip")
    empty_the_site()
    later = timezone.now() + timedelta(days=40)
    monkeypatch.setattr(timezone, "now", lambda: later)
    restore_backup(path=tmp_path / "study.zip")
    purge_due()
    assert not (Project.objects.exists() or Round.objects.exists() or Job.objects.exists())
    for each in list(Deletion.objects.all()):
        deletion.restore(deletion=each)
    assert list(Judgment.objects.order_by("id").values()) == judgments
    assert (Job.objects.count(), default_storage.size(WEIGHTS)) == (2, 256)
    simulate_annotators(round=Round.objects.get(name="pilot"), count=2)
    assert Judgment.objects.count() == 20


def test_a_backup_is_of_one_moment_and_blocks_no_writer(study, tmp_path, monkeypatch):
    write_table = snapshot._write_table

    def elsewhere(name):
        create_project(name=name)
        connection.close()

    def write_then_change(archive, label, model):
        table = write_table(archive, label, model)
        writer = threading.Thread(target=elsewhere, args=(label.replace(".", "-"),))
        writer.start()
        writer.join()
        return table

    events = AuditEvent.objects.count()
    monkeypatch.setattr(snapshot, "_write_table", write_then_change)
    tables = write_backup(path=tmp_path / "study.zip").tables
    assert Project.objects.count() == len(tables) + 1
    assert (tables["projects.project"].rows, tables["projects.auditevent"].rows) == (1, events)


def test_nothing_is_overwritten(backup):
    with pytest.raises(InputError, match="exists"):
        write_backup(path=backup)
    with pytest.raises(InputError, match="in use"):
        restore_backup(path=backup)
    assert Judgment.objects.count() == 12


def interrupt(*arguments, **options):
    raise KeyboardInterrupt


@pytest.mark.parametrize("moment", ["copy", "rows", "commit", "migration"])
def test_an_interrupted_restore_is_finished_by_running_it_again(
    backup, settings, tmp_path, monkeypatch, moment
):
    empty_the_site()
    key, settings.HOME = settings.SECRET_KEY, tmp_path
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        if moment == "copy":  # Killed, with no time to clear up.
            default_storage.save(WEIGHTS, ContentFile(bytes(range(100))))
            interrupt()
        elif moment == "rows":
            patched.setattr(restore, "hold_campaigns", interrupt)
        elif moment == "commit":
            patched.setattr(restore, "hold_campaigns", lambda **_: on_commit(interrupt) or [])
        else:
            patched.setattr(
                MigrationExecutor, "migrate", lambda _, targets: targets and interrupt()
            )
        restore_backup(path=backup)
    if Project.objects.exists():
        assert (tmp_path / "secret_key").read_text() == key
        assert default_storage.exists(WEIGHTS)
    assert restore_backup(path=backup).missing_files == []
    assert (Judgment.objects.count(), default_storage.size(WEIGHTS)) == (12, 256)
    assert (tmp_path / "secret_key").read_text() == key
    create_project(name="since")
    with pytest.raises(InputError, match="in use"):
        restore_backup(path=backup)


def test_a_bad_backup_restores_nothing(backup, tmp_path):
    empty_the_site()
    (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-300])
    for make, cause in [
        (lambda: tmp_path / "missing.zip", "No such file"),
        (lambda: tmp_path / "cut.zip", "damaged"),
        (lambda: altered(backup, "tables/rounds.judgment.jsonl", lambda _: b""), "0 of its 12"),
        (lambda: altered(backup, "files/../outside", lambda _: b"x"), "damaged"),
        (lambda: altered(backup, "manifest.json", lambda _: b"{}"), "not a backup"),
        (
            lambda: altered(backup, "manifest.json", lambda old: old.replace(b"0001_", b"9999_")),
            "later release",
        ),
    ]:
        with pytest.raises(InputError, match=cause):
            restore_backup(path=make())
        assert not Project.objects.exists()
        assert not default_storage.exists(WEIGHTS)
    assert not (tmp_path / "outside").exists()


def test_a_backup_of_an_earlier_schema_is_migrated(backup):
    def before_sessions(text):
        manifest = json.loads(text)
        manifest["migrations"] = [pair for pair in manifest["migrations"] if pair[0] != "sessions"]
        return json.dumps(manifest)

    empty_the_site()
    restore_backup(path=altered(backup, "manifest.json", before_sessions))
    assert Judgment.objects.count() == 12
    assert "django_session" in connection.introspection.table_names()


def test_scheduled_backups_keep_their_interval_and_their_number(project, settings):
    settings.BACKUP_HOURS, settings.BACKUPS_KEPT = 6, 2
    settings.BACKUP_DIR.mkdir()
    for name in ("scheduled-2001.zip", "scheduled-2002.zip", "backup-2000.zip"):
        (settings.BACKUP_DIR / name).touch()
    schedule.back_up_if_due()
    schedule.back_up_if_due()
    kept = sorted(path.name for path in settings.BACKUP_DIR.iterdir())
    assert (kept[:2], len(kept)) == (["backup-2000.zip", "scheduled-2002.zip"], 3)
    (settings.BACKUP_DIR / kept[2]).unlink()
    schedule.backup_events().update(created_at=F("created_at") - timedelta(hours=6))
    schedule.back_up_if_due()
    assert schedule.backup_events("written").count() == 2


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def backup_problems():
    return [f.message for f in examine_site() if (f.topic, f.level) == ("Backups", "problem")]


@pytest.fixture
def numbered(monkeypatch, settings):
    """Several backups within one second need names of their own."""
    numbers = itertools.count(1)
    monkeypatch.setattr(
        schedule, "dated_path", lambda series: settings.BACKUP_DIR / f"{series}-{next(numbers)}.zip"
    )


def test_other_backups_neither_delay_nor_push_out_the_scheduled_ones(
    project, manager, settings, tmp_path, numbered
):
    settings.BACKUP_HOURS, settings.BACKUPS_KEPT = 6, 1
    write_backup(path=tmp_path / "rows.zip", with_files=False)
    assert any("None has been taken" in finding.message for finding in examine_site())
    schedule.back_up_if_due()
    for _ in range(2):
        schedule.request_backup(user=manager)
        schedule.back_up_if_due()
    schedule.back_up_if_due()
    assert names_in(settings.BACKUP_DIR) == ["requested-3.zip", "scheduled-1.zip"]


def a_day_later(settings):
    schedule.backup_events().update(created_at=F("created_at") - timedelta(hours=24))
    schedule.back_up_if_due()
    return names_in(settings.BACKUP_DIR)


def backup_warnings():
    return [f.message for f in examine_site() if (f.topic, f.level) == ("Backups", "warning")]


def test_by_default_each_day_with_a_change_is_backed_up(study, settings, numbered):
    for _ in range(4):
        assert a_day_later(settings) == ["scheduled-1.zip"]
    assert backup_warnings() == []
    Judgment.objects.filter(pk=Judgment.objects.first().pk).update(value="changed in place")
    assert a_day_later(settings) == ["scheduled-1.zip", "scheduled-2.zip"]


def test_scheduled_backups_leave_out_files_that_would_fill_the_disk(
    study, settings, numbered, monkeypatch
):
    settings.BACKUPS_KEPT = 1
    a_day_later(settings)
    create_project(name="changed")
    with monkeypatch.context() as patched:
        patched.setattr(schedule, "size_of_files", lambda: 1 << 60)
        assert a_day_later(settings) == ["scheduled-1.zip", "scheduled-2.zip"]
    assert f"files/{WEIGHTS}" not in contents(settings.BACKUP_DIR / "scheduled-2.zip")
    assert any("too little room" in warning for warning in backup_warnings())
    assert a_day_later(settings) == ["scheduled-3.zip"]
    assert backup_warnings() == []


def cut_short(backup):
    backup.write_bytes(b"cut short by a full disk")


def garble_the_manifest(backup):
    data = bytearray(backup.read_bytes())
    data[data.index(b"manifest.json") + len("manifest.json")] = 0xFF  # No kind of deflate block.
    backup.write_bytes(data)


@pytest.mark.parametrize("damage", [cut_short, garble_the_manifest])
def test_backups_that_lack_files_are_reported_and_the_last_whole_one_stays(
    study, settings, tmp_path, numbered, damage
):
    def later():
        schedule.backup_events().update(created_at=F("created_at") - timedelta(hours=6))
        schedule.back_up_if_due()
        return names_in(settings.BACKUP_DIR)

    settings.BACKUP_HOURS, settings.BACKUPS_KEPT = 6, 1
    later()
    volume, settings.MEDIA_ROOT = settings.MEDIA_ROOT, tmp_path / "not-mounted"
    schedule.backup_events().delete()  # As after a restore: the folder alone knows of that one.
    later()
    assert any("None has been taken" in finding.message for finding in examine_site())
    damage(settings.BACKUP_DIR / "scheduled-2.zip")
    assert later() == ["scheduled-1.zip", "scheduled-3.zip"]
    settings.MEDIA_ROOT = volume
    write_backup(path=tmp_path / "elsewhere.zip")
    settings.BACKUP_HOURS = 0  # As in a shell that lacks the scheduler's settings.
    (problem,) = backup_problems()
    settings.BACKUP_HOURS = 6
    assert "scheduled-3.zip lacks stored files: 1" in problem
    assert later() == ["scheduled-4.zip"]
    assert backup_problems() == []


@pytest.mark.process
def test_the_commands_name_a_missing_file_and_keep_every_row(study, cli, tmp_path):
    write_backup(path=tmp_path / "rows.zip", with_files=False)
    assert WEIGHTS in cli("restore", tmp_path / "rows.zip").stderr
    assert WEIGHTS in cli("backup", tmp_path / "again.zip", ok=False).stderr
    assert contents(tmp_path / "again.zip") == contents(tmp_path / "rows.zip")


def test_a_checkpoint_that_is_deleted_during_a_backup_is_not_missed(study, tmp_path, monkeypatch):
    def deleted_meanwhile():
        Checkpoint.objects.all().delete()
        return []

    monkeypatch.setattr(snapshot, "_stored_files", deleted_meanwhile)
    assert write_backup(path=tmp_path / "study.zip").missing_files == []


def test_an_outage_after_the_rows_are_read_does_not_cost_the_backup(study, tmp_path, monkeypatch):
    def unreachable():
        raise OperationalError("the connection is closed")

    def outage_meanwhile():
        monkeypatch.setattr(snapshot, "named_files", unreachable)
        return []

    monkeypatch.setattr(snapshot, "_stored_files", outage_meanwhile)
    assert write_backup(path=tmp_path / "study.zip").missing_files == [WEIGHTS]


def test_a_failed_backup_is_shown_and_not_tried_again_at_once(manager, client_of, settings):
    settings.BACKUP_DIR.touch()
    manager.is_superuser = True
    manager.save()
    client = client_of(manager)
    client.post("/site/backups/")
    with pytest.raises(InputError):
        schedule.back_up_if_due()
    schedule.back_up_if_due()
    health = client.get("/site/health/").text
    assert "Cannot write the backup" in health
    assert "Run <code>metaphorum backup</code>." in health


def test_a_backup_from_before_an_upgrade_goes_once_it_is_old_and_not_the_only_one(
    settings, monkeypatch
):
    def write(path, days_ago):
        then = timezone.now() - timedelta(days=days_ago)
        with monkeypatch.context() as patched:
            patched.setattr(timezone, "now", lambda: then)
            write_backup(path=path, with_files=False)
        os.utime(path, (then.timestamp(),) * 2)
        return path

    def left():
        schedule.remove_old_upgrade_backups()
        return set(settings.BACKUP_DIR.iterdir())

    empty = write(settings.BACKUP_DIR / "lost-its-rows.zip", 0)
    create_project(name="next")
    (damaged := settings.BACKUP_DIR / "scheduled-1.zip").write_bytes(b"PK")
    own = write(settings.BACKUP_DIR / "before-cleaning.zip", 30)
    first, second = (write(schedule.path_before_upgrade(str(n) * 64), n) for n in (9, 8))
    assert left() == {empty, damaged, own, second} and not first.exists()
    recent = write(schedule.path_before_upgrade("6" * 64), 6)
    newest = write(schedule.dated_path("scheduled"), 0)
    assert left() == {empty, damaged, own, recent, newest}


def test_a_key_that_the_operator_gives_is_in_no_backup(db, settings, tmp_path):
    for settings.SECRET_KEY_IS_STORED in (True, False):
        write_backup(path=(path := tmp_path / f"{settings.SECRET_KEY_IS_STORED}.zip"))
        with zipfile.ZipFile(path) as archive:
            assert ("secret_key" in archive.namelist()) == settings.SECRET_KEY_IS_STORED
