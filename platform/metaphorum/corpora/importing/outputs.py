from collections import defaultdict

from django.utils.translation import gettext as _

from metaphorum.corpora.importing.base import (
    Conflicts,
    Import,
    Imported,
    record_import,
    with_unchanged,
)
from metaphorum.corpora.importing.matching import ItemFinder, spellings
from metaphorum.corpora.models import Output, System
from metaphorum.corpora.writing import BatchWriter
from metaphorum.errors import InputError
from metaphorum.tables import ItemRecord, OutputRecord, Reading, Summary, read_outputs
from metaphorum.tables.findings import listing, quote
from metaphorum.text import is_copy

MOST_SYSTEMS = 1000


def preview_outputs(*, request: Import) -> Reading[OutputRecord]:
    return read_outputs(request.table)


def import_outputs(*, request: Import) -> Imported:
    """Items that the dataset lacks are created from the column `input`."""
    reading = read_outputs(request.table)
    with request.writing() as writer:
        outputs = _Outputs(request, writer, reading.summary)
        for chunk in request.in_chunks(reading):
            outputs.add(chunk)
        outputs.finder.check_order(outputs.conflicts)
        outputs.conflicts.raise_any()
        if not outputs.systems:
            raise InputError(_("%(file)s holds no outputs.") % {"file": reading.summary.file})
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
    sentence = _(
        "Outputs added to “%(name)s”: %(count)s, of %(systems)s. New items: %(items)s."
    ) % {
        "name": request.name,
        "count": f"{outputs.added:,}",
        "systems": listing(outputs.systems),
        "items": f"{outputs.new_items:,}",
    }
    sentence = with_unchanged(sentence, outputs.unchanged)
    return Imported(sentence, outputs.added, outputs.unchanged, reading.summary)


class _Outputs:
    def __init__(self, request: Import, writer: BatchWriter, reading: Summary) -> None:
        self._writer = writer
        self._file = reading.file
        self.finder = ItemFinder(writer, reading, request.table.options)
        self.conflicts = Conflicts(
            reading.file,
            _(
                "Stored items and outputs do not change. Correct the file, give the system a new "
                "name, or import into a new dataset."
            ),
        )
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
        stored = {
            (system, item, rank): text
            for system, item, rank, text in of_items.order_by().values_list(
                "system", "item", "rank", "text"
            )
        }
        rows = []
        for key, record in zip(keys, records, strict=True):
            if not key or not self._fits_item(key, record, items):
                continue
            system = self._system(record.system)
            place = (system.pk, items[key][0], record.rank)
            if record.refused:
                self._refused[system.pk].append(key)
            if place in stored and stored[place] == record.text:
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
            elif system.provenance and "imported_from" not in system.provenance:
                self.conflicts.add(
                    _("%(system)s was generated here, so outputs cannot be added to it.")
                    % {"system": quote(system.name)}
                )
            else:
                stored[place] = record.text
                rows.append((*place, record.text, record.cut))
        self.added += self._writer.add_outputs(rows)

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
