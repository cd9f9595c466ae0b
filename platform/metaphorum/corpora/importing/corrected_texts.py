"""Scores and verdicts from a file, for texts that a correction has changed.

A key names the old text and the new one alike, so only the file's author knows which is meant.
"""

from collections import defaultdict

from django.utils.translation import gettext as _

from metaphorum.corpora.corrections import changed_texts
from metaphorum.corpora.importing.base import Import
from metaphorum.corpora.models import Output, System
from metaphorum.errors import AmbiguousError, Choice
from metaphorum.tables import Summary
from metaphorum.tables.findings import listing
from metaphorum.tables.names import composed


class CorrectedTexts:
    """What has changed in a dataset, and what an import's setting `made` says about it."""

    def __init__(self, request: Import, dataset_id: int | None) -> None:
        self._made = request.settings.get("made")
        self._doubted: dict[str, None] = {}
        names = dict(System.objects.filter(dataset=dataset_id).values_list("id", "name"))
        edited = Output.objects.filter(system__in=names, edited=True).order_by()
        outputs = list(edited.values_list("item__key", "system__name", "rank"))
        self._columns: defaultdict[str, set[str]] = defaultdict(set)
        for key, system, rank, column in changed_texts(dataset_id):
            if system is None:
                self._columns[composed(key)].add(column)
            elif system in names:
                outputs.append((key, names[system], rank))
        self._outputs = {(composed(key), composed(system), rank) for key, system, rank in outputs}

    def has(self, key: str, system: str, rank: int) -> bool:
        """Whether this output was edited, or removed."""
        return (composed(key), composed(system), rank) in self._outputs

    def columns_of(self, key: str) -> set[str]:
        """Those of the item itself that have changed."""
        return self._columns.get(composed(key), set())

    def admits(self, key: str) -> bool:
        """For a row that does not show that it is about the item's new texts."""
        if self._made != "after":
            self._doubted[key] = None
        return self._made == "after"

    def conclude(self, summary: Summary) -> None:
        if not self._doubted:
            return
        about = {"file": summary.file, "items": listing(self._doubted)}
        if self._made == "before":
            note = _("Rows about texts that were corrected since, left out. Items: %(items)s.")
            summary.notes.append(note % about)
            return
        question = _(
            "Texts of these items were corrected, and %(file)s may be about the old ones: "
            "%(items)s. Say when it was made:"
        )
        choices = [
            Choice(_("Before the correction, so leave those rows out"), {"made": "before"}),
            Choice(_("After it, from the new texts"), {"made": "after"}),
        ]
        raise AmbiguousError(question % about, choices)
