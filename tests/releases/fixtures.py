"""A release's folder holds an SQL dump of a small, simulated site, and what it exported then."""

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


def exports_of(release, cli):
    """Makes the dump the database of `cli`, whose first command then migrates it."""
    home = Path(cli.environment["METAPHORUM_HOME"])
    home.mkdir()
    with closing(sqlite3.connect(home / "metaphorum.sqlite3")) as database:
        database.execute("PRAGMA synchronous=OFF")
        database.executescript((release / DUMP).read_text(encoding="utf-8"))
    return {name: cli("export", *arguments).stdout for name, arguments in EXPORTS.items()}
