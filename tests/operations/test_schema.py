import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection
from django.db.migrations import RunPython, RunSQL
from django.db.migrations.loader import MigrationLoader

from annotation.rounds import migrations
from metaphorum.operations.backups.layout import read_manifest
from tests.releases import fixtures


def shape(cursor):
    """Names, columns and their types. A migration may put a column in another place."""
    found = set(cursor.execute("SELECT type, name, tbl_name FROM sqlite_master").fetchall())
    for table in {table for kind, table, _ in found if kind == "table"}:
        columns = cursor.execute(f"PRAGMA table_info({table})").fetchall()
        found |= {(table, *column[1:]) for column in columns}
    return found | set(cursor.execute("SELECT app, name FROM django_migrations").fetchall())


@pytest.mark.django_db
@pytest.mark.process
def test_a_new_site_has_the_tables_that_the_migrations_make(cli, tmp_path):
    cli("project", "create", "study")
    with closing(sqlite3.connect(tmp_path / "home" / "metaphorum.sqlite3")) as new:
        made = shape(new)
    if connection.vendor == "sqlite":
        assert made == shape(connection.connection)
    else:
        assert {row[1] for row in made if row[0] == "table"} > {
            *connection.introspection.table_names()
        }


def test_every_migration_can_be_undone_and_leaves_a_new_site_quick(settings):
    """A restore migrates backwards. Code that is not `elidable` makes a new site replay all."""
    own = {name.rpartition(".")[2] for name in settings.OWN_APPS}
    for (app, name), migration in MigrationLoader(None).disk_migrations.items():
        for operation in migration.operations if app in own else ():
            assert operation.reversible, (app, name)
            if isinstance(operation, RunPython | RunSQL):
                assert operation.elidable, (app, name)


LATER_SETTINGS = """
from metaphorum.site.settings import *

MIGRATION_MODULES = {"rounds": "later_migrations"}
"""
LATER_MIGRATION = """
from django.db import migrations

def count(apps, editor):
    print("Converted", apps.get_model("rounds", "Judgment").objects.count(), "judgments.")

class Migration(migrations.Migration):
    dependencies = {newest}
    operations = [migrations.RunPython(count, migrations.RunPython.noop, elidable={elidable})]
"""


@pytest.fixture
def add_later_migration(cli, tmp_path):
    """Makes `cli` a later release, with a migration that says when its code runs."""

    def add(*, elidable):
        folder = tmp_path / "later_migrations"
        shutil.copytree(Path(migrations.__file__).parent, folder)
        newest = MigrationLoader(None).graph.leaf_nodes("rounds")
        code = LATER_MIGRATION.format(newest=newest, elidable=elidable)
        (folder / "9999_later.py").write_text(code)
        (tmp_path / "later_settings.py").write_text(LATER_SETTINGS)
        cli.environment["DJANGO_SETTINGS_MODULE"] = "later_settings"

    return add


@pytest.mark.process
@pytest.mark.parametrize("elidable", [True, False])
def test_a_new_site_skips_only_the_code_that_converts_rows(elidable, add_later_migration, cli):
    add_later_migration(elidable=elidable)
    assert ("Converted 0" in cli("project", "create", "first").stdout) != elidable
    assert "Converted" not in cli("project", "create", "second").stdout


@pytest.mark.process
def test_the_code_that_a_new_site_skipped_converts_a_restored_backup(add_later_migration, cli):
    add_later_migration(elidable=True)
    backup = fixtures.FOLDER / "0.1.0" / fixtures.BACKUP
    with zipfile.ZipFile(backup) as archive:
        judgments = read_manifest(archive).tables["rounds.judgment"].rows
    assert judgments and f"Converted {judgments} judgments." in cli("restore", backup).stdout


@pytest.mark.process
def test_no_migration_runs_without_a_backup(add_later_migration, cli, tmp_path):
    cli("project", "create", "first")
    add_later_migration(elidable=True)
    (tmp_path / "home" / "backups").touch()
    refused = cli("project", "list", ok=False)
    assert "upgraded only after a backup" in refused.stderr and not refused.stdout
    (tmp_path / "home" / "backups").unlink()
    upgraded = cli("project", "list")
    assert "Converted" in upgraded.stdout and "backed up in" in upgraded.stderr
