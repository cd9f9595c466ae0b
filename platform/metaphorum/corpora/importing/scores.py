import math
from functools import partial

from django.utils.translation import gettext as _

from metaphorum.corpora.importing.base import (
    Conflicts,
    Import,
    Imported,
    record_import,
    with_unchanged,
)
from metaphorum.corpora.importing.corrected_texts import CorrectedTexts
from metaphorum.corpora.importing.matching import ItemFinder
from metaphorum.corpora.models import Dataset, Metric, Output, Score, System
from metaphorum.corpora.scores import IMPORTED
from metaphorum.corpora.writing import BatchWriter
from metaphorum.errors import InputError
from metaphorum.projects.names import find_named
from metaphorum.tables import Reading, ScoreRecord, Summary, read_scores
from metaphorum.tables.findings import listing, quote
from metaphorum.tables.names import composed

MOST_METRICS = 1000


def preview_scores(*, request: Import) -> Reading[ScoreRecord]:
    systems = System.objects.filter(dataset__project=request.project, dataset__name=request.name)
    return read_scores(request.table, systems=systems.values_list("name", flat=True))


def import_scores(*, request: Import) -> Imported:
    """Scores of outputs that the dataset has.

    Settings: `higher_is_better`, `lower_is_better`, and `made` for texts that were corrected.
    """
    find_named(Dataset.objects.filter(project=request.project), request.name, "dataset")
    reading = preview_scores(request=request)
    with request.writing("scores") as writer:
        scores = _Scores(request, writer, reading.summary)
        for chunk in request.in_chunks(reading):
            scores.add(chunk)
        scores.finder.check_order(scores.conflicts)
        scores.conflicts.raise_any()
        scores.corrected.conclude(reading.summary)
        if not scores.metrics:
            raise InputError(_("%(file)s holds no scores.") % {"file": reading.summary.file})
        if unknown := scores.directions.keys() - scores.metrics.keys():
            raise InputError(
                _("The file has no metric %(name)s. It has %(known)s.")
                % {"name": quote(min(unknown)), "known": listing(scores.metrics, 30)}
            )
        for name, direction in scores.directions.items():
            metric = Metric.with_hidden.filter(pk=scores.metrics[name].pk, signature=IMPORTED)
            writer.on_publishing.append(partial(metric.update, higher_is_better=direction))
        record_import(request, writer, "scores", reading.summary, scores.added)
    sentence = _("Scores added to “%(name)s”: %(count)s, for %(metrics)s.") % {
        "name": request.name,
        "count": f"{scores.added:,}",
        "metrics": listing(scores.metrics),
    }
    sentence = with_unchanged(sentence, scores.unchanged)
    return Imported(sentence, scores.added, scores.unchanged, reading.summary)


class _Scores:
    def __init__(self, request: Import, writer: BatchWriter, reading: Summary) -> None:
        self._writer = writer
        systems = System.objects.filter(dataset=writer.dataset).values_list("name", "id")
        self._systems = {composed(name): id for name, id in systems}
        self._names = {id: name for name, id in systems}
        self.corrected = CorrectedTexts(request, writer.dataset.pk)
        self.finder = ItemFinder(writer, reading, request.table.options)
        self.conflicts = Conflicts(
            reading.file,
            _(
                "Scores belong to stored outputs, and do not change. Correct the file, or give "
                "the metric a new name with --metric NAME=COLUMN."
            ),
        )
        self.directions = {
            name: setting == "higher_is_better"
            for setting in ("higher_is_better", "lower_is_better")
            for name in request.settings.get(setting) or ()
        }
        self.metrics: dict[str, Metric] = {}
        self.added = self.unchanged = 0

    def add(self, records: list[ScoreRecord]) -> None:
        keys = [self.finder.key_of(record.item) for record in records]
        items = {key: id for key, (id, _text) in self.finder.find(keys).items()}
        of_items = Output.objects.filter(item__in=items.values()).order_by()
        outputs: dict[tuple[int | None, ...], int] = {
            tuple(place): id for id, *place in of_items.values_list("id", "item", "system", "rank")
        }
        of_outputs = self._writer.visible(Score).filter(output__in=outputs.values()).order_by()
        stored = {
            (m, o): value for m, o, value in of_outputs.values_list("metric", "output", "value")
        }
        rows = []
        for key, record in zip(keys, records, strict=True):
            if not key:
                continue
            system = self._system(record.system)
            output = outputs.get((items.get(key), system, record.rank))
            metric = self._metric(record.metric)
            place = (metric.pk, output)
            value = stored.get(place)
            if output is None:
                self.conflicts.add(
                    _("Item %(key)s has no output of rank %(rank)d from %(system)s.")
                    % {
                        "key": quote(key),
                        "rank": record.rank,
                        "system": quote(record.system or next(iter(self._systems))),
                    }
                )
            # A spreadsheet keeps 15 digits, so a file that went through one is still the same.
            elif value is not None and math.isclose(value, record.value, rel_tol=1e-12):
                self.unchanged += 1
            elif self._is_corrected(key, system, record.rank) and not self.corrected.admits(key):
                continue
            elif metric.signature != IMPORTED:
                self.conflicts.add(
                    _("%(name)s was computed here, and the file's scores differ.")
                    % {"name": quote(metric.name)}
                )
            elif value is None:
                stored[place] = record.value
                rows.append((metric.pk, system, output, record.value))
            else:
                self.conflicts.add(
                    _("For item %(key)s, %(metric)s is %(stored)s, but the file has %(given)s.")
                    % {
                        "key": quote(key),
                        "metric": quote(record.metric),
                        "stored": value,
                        "given": record.value,
                    }
                )
        self.added += self._writer.add_scores(rows)

    def _is_corrected(self, key: str, system: int, rank: int) -> bool:
        """Metrics read an item's text and reference, and nothing else of it."""
        return self.corrected.has(key, self._names[system], rank) or bool(
            self.corrected.columns_of(key) & {"text", "reference"}
        )

    def _system(self, name: str) -> int:
        if not name and len(self._systems) == 1:
            return next(iter(self._systems.values()))
        if not self._systems:
            raise InputError(_("The dataset has no outputs to score. Import them first."))
        if not name:
            raise InputError(
                _(
                    "Say whose scores these are, with a column “system” or with --system. "
                    "The dataset has %(known)s."
                )
                % {"known": listing(self._systems, 30)}
            )
        if name not in self._systems:
            raise InputError(
                _("The dataset has no system %(name)s. It has %(known)s.")
                % {"name": quote(name), "known": listing(self._systems, 30)}
            )
        return self._systems[name]

    def _metric(self, name: str) -> Metric:
        if name not in self.metrics:
            if len(self.metrics) == MOST_METRICS:
                raise InputError(
                    _("The file names over %(most)d metrics. Check which column is “metric”.")
                    % {"most": MOST_METRICS}
                )
            in_use = Metric.objects.filter(dataset=self._writer.dataset, name=name).last()
            self.metrics[name] = in_use or self._writer.metric(name, IMPORTED, None)
        return self.metrics[name]
