from collections import defaultdict
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from django.utils.translation import gettext as _

from metaphorum.corpora.corrections import (
    AFTER_NEW_OUTPUTS,
    EDIT_COUNTS,
    Correction,
    OutputEdit,
    differs,
    states_of,
    written,
)
from metaphorum.corpora.importing.base import (
    Conflicts,
    Import,
    Imported,
    cannot_match,
    record_import,
    with_corrections,
    with_unchanged,
)
from metaphorum.corpora.importing.matching import ItemFinder
from metaphorum.corpora.models import Item, Output, System
from metaphorum.corpora.writing import BatchWriter
from metaphorum.errors import InputError
from metaphorum.tables import ItemRecord, OutputRecord, Reading, Summary, read_outputs
from metaphorum.tables.findings import listing, quote
from metaphorum.tables.names import spellings
from metaphorum.text import is_copy

MOST_SYSTEMS = 1000


def preview_outputs(*, request: Import) -> Reading[OutputRecord]:
    return read_outputs(request.table)


def import_outputs(*, request: Import) -> Imported:
    """Items that the dataset lacks are created from the column `input`.

    Stored texts change only with the settings `replace` and `remove_missing`.
    """
    reading = read_outputs(request.table)
    with request.writing() as writer:
        outputs = _Outputs(request, writer, reading.summary)
        for chunk in request.in_chunks(reading):
            outputs.add(chunk)
        outputs.finder.check_order(outputs.conflicts)
        outputs.conflicts.raise_any()
        if not outputs.systems:
            raise InputError(_("%(file)s holds no outputs.") % {"file": reading.summary.file})
        # An input that was corrected would be taken for a further item.
        if request.replaces and outputs.finder.has_no_keys and outputs.new_items:
            raise cannot_match(reading.summary.file)
        if request.removes_missing:
            outputs.remove_missing()
        reading.summary.note_lookalikes(outputs.systems)
        if outputs.spare_lines:
            reading.summary.notes.append(
                _("Lines left out because no item has their number: %(lines)s.")
                % {"lines": listing(outputs.spare_lines)}
            )
        if outputs.respelt:
            reading.summary.notes.append(
                _(
                    "Items that keep their stored text, from which the file's input differs in "
                    "case, spacing or punctuation: %(keys)s."
                )
                % {"keys": listing(sorted(outputs.respelt))}
            )
        writer.on_publishing.append(outputs.mark_refusals)
        record_import(request, writer, "outputs", reading.summary, outputs.added)
        corrected = request.correct(writer, outputs.correction, reading.summary.file)
    if outputs.added and not request.is_rehearsal:
        lacking = [s for name in AFTER_NEW_OUTPUTS for s in resolve_name(name)(writer.dataset)]
        corrected = replace(corrected, effects=[*corrected.effects, *lacking])
    sentence = _(
        "Outputs added to “%(name)s”: %(count)s, of %(systems)s. New items: %(items)s."
    ) % {
        "name": request.name,
        "count": f"{outputs.added:,}",
        "systems": listing(outputs.systems),
        "items": f"{outputs.new_items:,}",
    }
    sentence = with_corrections(sentence, corrected, has_added=outputs.added > 0)
    sentence = with_unchanged(sentence, outputs.unchanged)
    return Imported(sentence, outputs.added, outputs.unchanged, reading.summary, corrected)


class _Outputs:
    def __init__(self, request: Import, writer: BatchWriter, reading: Summary) -> None:
        self._writer = writer
        self._file = reading.file
        self.finder = ItemFinder(writer, reading, request.table.options)
        self.conflicts = Conflicts(
            reading.file,
            _("Correct the file, give the system a new name, or import into a new dataset.")
            + ("" if request.replaces else " " + _("To correct the stored texts, use --replace.")),
        )
        self._replaces = request.replaces
        self.correction = Correction()
        # The IDs of the stored outputs that the file has.
        self._met: set[int] = set()
        self.systems: dict[str, System] = {}
        self._refused: defaultdict[int, list[str]] = defaultdict(list)
        self.respelt: set[str] = set()
        self.spare_lines: list[str] = []
        self.added = self.unchanged = self.new_items = 0

    def add(self, records: list[OutputRecord]) -> None:
        keys = [self.finder.key_of(record.item, record.input) for record in records]
        self.spare_lines += [r.item for k, r in zip(keys, records, strict=True) if r.text and not k]
        items = self._find_or_create_items(keys, records)
        of_items = self._writer.visible(Output).filter(
            item__in=[id for id, _text in items.values()]
        )
        found = list(of_items.order_by().values_list("system", "item", "rank", "id", "text"))
        stored = {row[:3]: row[4] for row in found}
        ids = {row[:3]: row[3] for row in found if self._replaces}
        if self._replaces:
            self._correct_items(keys, records, items)
        rows = []
        for key, record in zip(keys, records, strict=True):
            if not key or not self._fits_item(key, record, items):
                continue
            system = self._system(record.system)
            place = (system.pk, items[key][0], record.rank)
            if place in ids:
                self._met.add(ids[place])
                if differs(record.text, stored[place]):
                    # An export carries the old text's marks, which say nothing of the new one.
                    self.correction.outputs[ids[place]] = OutputEdit(
                        place[1], key, system.name, record.rank, stored[place], record.text
                    )
                    continue
            if record.refused:
                self._refused[system.pk].append(key)
            if place in ids or stored.get(place) == record.text:
                self.unchanged += 1
                if record.cut:
                    self._mark_cut(*place)
            elif place in stored:
                self.conflicts.add(
                    _("For item %(key)s, %(system)s has %(stored)s, but the file has %(given)s.")
                    % {
                        "key": quote(key),
                        "system": quote(system.name),
                        "stored": quote(stored[place]),
                        "given": quote(record.text),
                    }
                )
            elif (
                system.provenance.keys() - EDIT_COUNTS and "imported_from" not in system.provenance
            ):
                self.conflicts.add(
                    _("%(system)s was generated here, so outputs cannot be added to it.")
                    % {"system": quote(system.name)}
                )
            else:
                stored[place] = record.text
                rows.append((*place, record.text, record.cut))
        self.added += self._writer.add_outputs(rows)

    def _correct_items(
        self, keys: list[str], records: list[OutputRecord], items: dict[str, tuple[int, str]]
    ) -> None:
        """An item has a row for each output, and it is enough to correct it in one of them."""
        found = Item.objects.filter(pk__in=[id for id, _text in items.values()]).order_by()
        stored = {id: (key, state) for id, key, state in states_of(found)}
        for key, record in zip(keys, records, strict=True):
            if key not in items or (id := items[key][0]) not in stored:
                continue
            own_key, before = stored[id]
            given: dict[str, Any] = {"reference": record.reference}
            if record.input is not None and not is_copy(before.text, record.input):
                given["text"] = record.input
            edit = self.correction.items.get(id)
            after = edit.after if edit and edit.after else before
            for name, value in given.items():
                if not value or not differs(value, getattr(before, name)):
                    continue
                if getattr(after, name) not in (getattr(before, name), value):
                    self.conflicts.add(
                        _("The file corrects item %(key)s in two ways: %(first)s and %(second)s.")
                        % {
                            "key": quote(key),
                            "first": quote(getattr(after, name)),
                            "second": quote(value),
                        }
                    )
                after = after._replace(**{name: value})
            fields = {
                n: v for n, v in record.fields.items() if differs(v, written(before.fields.get(n)))
            }
            self.correction.edit_item(id, own_key, before, after.with_fields(fields))

    def remove_missing(self) -> None:
        """Of the systems that the file names."""
        stored = Output.objects.filter(system__in=[system.pk for system in self.systems.values()])
        rows = stored.values_list("id", "item", "item__key", "system__name", "rank", "text")
        for id, item, key, system, rank, text in rows.iterator():
            if id not in self._met:
                self.correction.outputs[id] = OutputEdit(item, key, system, rank, text, None)

    def mark_refusals(self) -> None:
        for system in System.with_hidden.filter(pk__in=self._refused):
            keys = [*system.provenance.get("refused_items", ()), *self._refused[system.pk]]
            system.provenance["refused_items"] = list(dict.fromkeys(keys))
            system.save(update_fields=["provenance"])

    def _mark_cut(self, system: int, item: int, rank: int) -> None:
        """A file may bring the mark for an output that was stored without it."""
        unmarked = Output.with_hidden.filter(system=system, item=item, rank=rank, cut=False)
        if unmarked.exists():
            self._writer.on_publishing.append(lambda: unmarked.update(cut=True))

    def _find_or_create_items(
        self, keys: list[str], records: list[OutputRecord]
    ) -> dict[str, tuple[int, str]]:
        items = self.finder.find(keys)
        missing: dict[str, ItemRecord] = {}
        for key, record in zip(keys, records, strict=True):
            if key not in items and key not in missing and record.input is not None:
                missing[key] = ItemRecord(key, record.input, record.reference, "", record.fields)
        if missing:
            self.new_items += self._writer.add_items(missing.values())
            items |= self.finder.find(missing)
        return items

    def _fits_item(self, key: str, record: OutputRecord, items: dict[str, tuple[int, str]]) -> bool:
        if key not in items:
            self.conflicts.add(
                _("There is no item %(key)s. Import the items first, or add a column “input”.")
                % {"key": quote(key)}
            )
            return False
        text = items[key][1]
        if record.input is None or record.input == text:
            return True
        if is_copy(text, record.input):
            self.respelt.add(key)
            return True
        if self._replaces and items[key][0] in self.correction.items:
            return True
        self.conflicts.add(
            _("Item %(key)s reads %(stored)s, but the file's input for it is %(given)s.")
            % {"key": quote(key), "stored": quote(text), "given": quote(record.input)}
        )
        return False

    def _system(self, name: str) -> System:
        if name not in self.systems:
            if len(self.systems) == MOST_SYSTEMS:
                raise InputError(
                    _("The file names over %(most)d systems. Check which column is “system”.")
                    % {"most": MOST_SYSTEMS}
                )
            stored = System.objects.filter(dataset=self._writer.dataset, name__in=spellings([name]))
            spelt = stored.values_list("name", flat=True).first() or name
            self.systems[name] = self._writer.system(spelt, {"imported_from": self._file})
        return self.systems[name]
