"""The preview's table of columns, in which each can be given another role."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

from metaphorum.corpora.importing.kinds import ImportKind
from metaphorum.errors import InputError
from metaphorum.tables import Reading, Table, names
from metaphorum.tables.findings import NOT_USED, quote
from metaphorum.tables.judgments.unfolding import FIELD_ROLES

# Each column posts four fields, and Django refuses a form with over a thousand.
_MOST_COLUMNS = 200
_WIDE = "each-"


@dataclass
class ColumnRow:
    name: str
    examples: list[str]
    meaning: str
    choices: list[tuple[str, StrOrPromise]]
    role: str = ""
    # What a wide column's system, metric, criterion or annotator is called.
    called: str = ""
    # The role and name that were found, before the user's choice.
    found: str = "="

    @property
    def shown_meaning(self) -> str:
        return _("Not used") if self.meaning == NOT_USED else self.meaning

    @property
    def posted_name(self) -> str:
        """Browsers change the line breaks in what they post."""
        return " ".join(self.name.split())


def column_rows(kind: ImportKind, table: Table, reading: Reading[Any] | None) -> list[ColumnRow]:
    """How each column was read or, if the file could not be, what its name suggests."""
    meanings = reading.summary.columns if reading else dict.fromkeys(table.header, NOT_USED)
    first_rows = list(islice(table.dicts(), 2))
    rows = [
        ColumnRow(name, [row.get(name, "")[:80] for row in first_rows], meaning, [])
        for name, meaning in islice(meanings.items(), _MOST_COLUMNS)
    ]
    if reading and reading.table is not table:
        # Another tool's export, in which only a task's own fields can take a role.
        for row in rows:
            if row.name.startswith(("Input.", "data.")):
                row.choices = [("", _("Not used")), *((r, kind.roles[r]) for r in FIELD_ROLES)]
                row.role = row.meaning if row.meaning in FIELD_ROLES else ""
                row.found = f"{row.role}="
        return rows
    if len(meanings) > _MOST_COLUMNS:
        return rows
    roles = reading.mapping if reading else _suggested(kind, table)
    chosen = {column: (role, "") for role, column in roles.items()}
    for option, columns in (reading.wide if reading else {}).items():
        chosen |= {column: (_WIDE + option, called) for called, column in columns.items()}
    choices = [*kind.roles.items(), *((_WIDE + name, label) for name, label in kind.wide.items())]
    for row in rows:
        row.role, row.called = chosen.get(row.name, ("", ""))
        if row.role not in dict(choices):
            row.role = row.called = ""
        row.found = f"{row.role}={row.called}"
        if row.role or row.meaning == NOT_USED:
            row.choices = [("", _("No role")), *choices]
        else:
            row.choices = [("", capfirst(row.meaning)), *choices]
    return rows


def _suggested(kind: ImportKind, table: Table) -> dict[str, str]:
    aliases = names.BY_KIND[kind.name]
    suggested: dict[str, str] = {}
    for column in table.header:
        roles = (role for role in aliases if names.stem(column) in names.names_of(aliases, role))
        suggested.setdefault(next(roles, ""), column)
    suggested.pop("", None)
    return suggested


def apply_choices(rows: list[ColumnRow], posted: Mapping[str, Any]) -> bool:
    """Put the user's choices into the rows. Returns whether any differs from what was found."""
    if any(
        posted.get(f"column-{n}") != row.posted_name for n, row in enumerate(rows) if row.choices
    ):
        return False  # They were made for other columns, before an option changed the header.
    changed = False
    for number, row in enumerate(rows):
        role = posted.get(f"role-{number}", "")
        called = posted.get(f"called-{number}", "").strip() if role.startswith(_WIDE) else ""
        # A choice that is as it was shown gives way to what another option has found since.
        touched = f"{role}={called}" != posted.get(f"found-{number}")
        if touched and role in dict(row.choices):
            changed = True
            row.role, row.called = role, called
    return changed


def arguments_from(
    kind: ImportKind, rows: list[ColumnRow], given: dict[str, Any]
) -> dict[str, Any]:
    """`given`, with options that say what the rows say."""
    offered = {role for row in rows for role, _label in row.choices if role in kind.roles}
    mapping = dict.fromkeys(sorted(offered), "")
    wide: dict[str, list[str]] = {}
    for row in rows:
        if row.role.startswith(_WIDE):
            called = (row.called or row.name).replace("=", " ")
            wide.setdefault(row.role.removeprefix(_WIDE), []).append(f"{called}={row.name}")
        elif row.role and mapping[row.role]:
            raise InputError(
                _("%(first)s and %(second)s cannot both be “%(role)s”. Give one another role.")
                % {
                    "first": quote(mapping[row.role]),
                    "second": quote(row.name),
                    "role": kind.roles[row.role],
                }
            )
        elif row.role:
            mapping[row.role] = row.name
    return given | wide | {"map": [f"{role}={column}" for role, column in mapping.items()]}
