"""A release's folder holds what it stored for two small, simulated sites, and what it exported.

One site is an SQL dump with something in every table. The other is a backup, with the bundle of
its round and its trained checkpoint beside it.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

FOLDER = Path(__file__).parent
DUMP = "database.sql"
EXPORTS = {
    "outputs.csv": ("outputs", "study/test"),
    "judgments.csv": ("judgments", "study/pilot"),
    "labels.csv": ("labels", "study/labels"),
    "report.json": ("report", "study/pilot", "--format", "json"),
}

BACKUP, BUNDLE, CHECKPOINT, EXPECTED = "backup.zip", "bundle.zip", "checkpoint.zip", "expected.json"
BACKUP_EXPORTS = {
    "items.csv": ("items", "lab/answers"),
    "outputs.csv": ("outputs", "lab/answers"),
    "scores.csv": ("scores", "lab/answers"),
    "judgments.csv": ("judgments", "lab/rated"),
}


def install(release, cli):
    """Makes the dump the database of `cli`, whose first command then migrates it."""
    home = Path(cli.environment["METAPHORUM_HOME"])
    home.mkdir()
    with closing(sqlite3.connect(home / "metaphorum.sqlite3")) as database:
        database.execute("PRAGMA synchronous=OFF")
        database.executescript((release / DUMP).read_text(encoding="utf-8"))


def exports_of(release, cli):
    install(release, cli)
    return exported(cli, EXPORTS)


def exported(cli, exports):
    return {name: cli("export", *arguments).stdout for name, arguments in exports.items()}
