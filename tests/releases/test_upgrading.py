"""Every release's database still opens, and gives the results that it gave then."""

import csv
import io
import json
import sqlite3
from contextlib import closing

import pytest
from django.apps import apps

from tests.releases.fixtures import DUMP, FOLDER, exports_of


def assert_holds(now, then, place=""):
    """A later release may add keys and columns, and reword its sentences."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{place}/{key}")
    elif isinstance(then, list):
        for number, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{place}/{number}")
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-5, abs=1e-8), place
    elif not place.endswith("reason"):
        assert now == then, place


def parsed(name, content):
    if name.endswith(".json"):
        return json.loads(content)["criteria"]
    return list(csv.DictReader(io.StringIO(content)))


@pytest.mark.parametrize("version", sorted(dump.parent.name for dump in FOLDER.glob(f"*/{DUMP}")))
def test_a_releases_database_migrates_and_exports_the_same(version, cli, tmp_path):
    for name, content in exports_of(FOLDER / version, cli).items():
        then = parsed(name, (FOLDER / version / name).read_text(encoding="utf-8"))
        assert then
        assert_holds(parsed(name, content), then, name)
    # A migration that was edited after its release would leave a table or a column out.
    with closing(sqlite3.connect(tmp_path / "home" / "metaphorum.sqlite3")) as database:
        for model in apps.get_models():
            columns = database.execute(f"PRAGMA table_info({model._meta.db_table})")
            expected = {field.column for field in model._meta.concrete_fields}
            assert {column[1] for column in columns} == expected, model
