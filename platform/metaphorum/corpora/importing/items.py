from typing import Any

from django.utils.translation import gettext as _

from metaphorum.corpora.corrections import Correction, ItemState, differs, states_of
from metaphorum.corpora.importing.base import (
    Conflicts,
    Import,
    Imported,
    cannot_match,
    record_import,
    with_corrections,
    with_unchanged,
)
from metaphorum.corpora.models import Item
from metaphorum.errors import InputError
from metaphorum.tables import ItemRecord, Reading, read_items
from metaphorum.tables.findings import NOT_USED, quote
from metaphorum.tables.names import composed, spellings


def preview_items(*, request: Import) -> Reading[ItemRecord]:
    return read_items(request.table)


def import_items(*, request: Import) -> Imported:
    """Stored items change only with the settings `replace` and `remove_missing`."""
    reading = read_items(request.table)
    file = reading.summary.file
    conflicts = Conflicts(
        file,
        _(
            "To correct the stored items, use --replace. If these are further items, give them "
            "keys of their own with --key-prefix."
        ),
    )
    added = with_more_fields = 0
    correction, met = Correction(), set[int]()
    with request.writing() as writer:
        items = Item.objects.filter(dataset=writer.dataset).order_by()
        has_items = items.exists()
        for chunk in request.in_chunks(reading):
            found = items.filter(key__in=spellings(r.key for r in chunk) if has_items else [])
            stored = {composed(key): (id, key, state) for id, key, state in states_of(found)}
            for record in (record for record in chunk if record.key in stored):
                id, key, state = stored[record.key]
                met.add(id)
                if request.replaces:
                    correction.edit_item(id, key, state, _as_in_file(state, record, reading))
                else:
                    _compare(record, state, conflicts)
                    with_more_fields += not record.fields.keys() <= state.fields.keys()
            added += writer.add_items(record for record in chunk if record.key not in stored)
        conflicts.raise_any()
        if not added and not met:
            raise InputError(_("%(file)s holds no text.") % {"file": file})
        # One line more or less would give every later item its neighbour's text.
        if correction and reading.summary.keyed_by_position:
            alike = items.filter(key__startswith=request.table.options.key_prefix)
            if added or alike.count() != len(met):
                raise cannot_match(file)
        unchanged = len(met) - len(correction.items)
        if request.removes_missing:
            for id, key, state in states_of(items):
                if id not in met:
                    correction.edit_item(id, key, state, None)
        if with_more_fields:
            reading.summary.notes.append(
                _("Stored items that were not given the file's further fields: %(count)s.")
                % {"count": f"{with_more_fields:,}"}
            )
        record_import(request, writer, "items", reading.summary, added)
        corrected = request.correct(writer, correction, file)
    sentence = _("Items added to “%(name)s”: %(count)s.") % {
        "name": request.name,
        "count": f"{added:,}",
    }
    sentence = with_corrections(sentence, corrected, has_added=added > 0)
    sentence = with_unchanged(sentence, unchanged)
    return Imported(sentence, added, unchanged, reading.summary, corrected)


def _as_in_file(stored: ItemState, record: ItemRecord, reading: Reading[Any]) -> ItemState:
    """An empty cell empties its value, and a column that the file lacks leaves it."""
    given = {role: getattr(record, role) for role in ("text", "reference", "label")}
    read = (role for role in given if role in reading.mapping)
    state = stored._replace(**{r: given[r] for r in read if differs(given[r], getattr(stored, r))})
    summary, emptied = reading.summary, {}
    for name in stored.fields:
        is_read = summary.columns.get(name, NOT_USED) != NOT_USED
        if is_read and name not in summary.nested and name not in reading.mapping.values():
            emptied[name] = ""
    return state.with_fields(emptied | record.fields)


def _compare(record: ItemRecord, stored: ItemState, conflicts: Conflicts) -> None:
    """A column that the file leaves empty contradicts nothing."""
    given = {"text": record.text, "reference": record.reference, "label": record.label}
    pairs = [(name, value, getattr(stored, name)) for name, value in given.items() if value]
    pairs += [
        (name, value, stored.fields.get(name, value)) for name, value in record.fields.items()
    ]
    for column, ours, theirs in pairs:
        if ours != theirs:
            conflicts.add(
                _("Item %(key)s has %(stored)s as its “%(column)s”, but the file has %(given)s.")
                % {
                    "key": quote(record.key),
                    "column": column,
                    "stored": quote(theirs),
                    "given": quote(ours),
                }
            )
            return
