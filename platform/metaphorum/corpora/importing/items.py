from typing import Any

from django.utils.translation import gettext as _

from metaphorum.corpora.importing.base import (
    Conflicts,
    Import,
    Imported,
    record_import,
    with_unchanged,
)
from metaphorum.corpora.importing.matching import spellings
from metaphorum.corpora.models import Item
from metaphorum.errors import InputError
from metaphorum.tables import ItemRecord, Reading, read_items
from metaphorum.tables.findings import quote
from metaphorum.tables.names import composed


def preview_items(*, request: Import) -> Reading[ItemRecord]:
    return read_items(request.table)


def import_items(*, request: Import) -> Imported:
    """Stored items never change, as outputs and judgments rest on them."""
    reading = read_items(request.table)
    conflicts = Conflicts(
        reading.summary.file,
        _(
            "Stored items do not change. Import into a new dataset or, if these are further "
            "items, give them keys of their own with --key-prefix."
        ),
    )
    added = unchanged = with_more_fields = 0
    with request.writing() as writer:
        items = Item.objects.filter(dataset=writer.dataset).order_by()
        has_items = items.exists()
        for chunk in request.in_chunks(reading):
            found = items.filter(key__in=spellings(r.key for r in chunk) if has_items else [])
            stored = {
                composed(i["key"]): i
                for i in found.values("key", "text", "reference", "label", "fields")
            }
            for record in chunk:
                if record.key in stored:
                    _compare(record, stored[record.key], conflicts)
                    unchanged += 1
                    with_more_fields += (
                        not record.fields.keys() <= stored[record.key]["fields"].keys()
                    )
            added += writer.add_items(record for record in chunk if record.key not in stored)
        conflicts.raise_any()
        if not added + unchanged:
            raise InputError(_("%(file)s holds no text.") % {"file": reading.summary.file})
        if with_more_fields:
            reading.summary.notes.append(
                _("Stored items that were not given the file's further fields: %(count)s.")
                % {"count": f"{with_more_fields:,}"}
            )
        record_import(request, writer, "items", reading.summary, added)
    sentence = _("Items added to “%(name)s”: %(count)s.") % {
        "name": request.name,
        "count": f"{added:,}",
    }
    return Imported(with_unchanged(sentence, unchanged), added, unchanged, reading.summary)


def _compare(record: ItemRecord, stored: Any, conflicts: Conflicts) -> None:
    """A column that the file leaves empty contradicts nothing."""
    given = {"text": record.text, "reference": record.reference, "label": record.label}
    pairs = [(name, value, stored[name]) for name, value in given.items() if value]
    pairs += [
        (name, value, stored["fields"].get(name, value)) for name, value in record.fields.items()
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
