"""Gathering a round into a bundle."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from annotation.bundles import study_files
from annotation.bundles.archive import (
    CONDUCT,
    FORMAT_VERSION,
    GUIDELINES,
    ITEMS,
    OUTPUTS,
    PROTOCOL,
    REPORT,
    SYSTEMS,
    write_archive,
)
from annotation.bundles.conduct import conduct_of, protocol_of
from annotation.bundles.prefills import prefill_files
from annotation.bundles.redaction import LEFT_OUT, Exact, Redactor, without_comments
from annotation.bundles.writeup import PARTS, Account, write_part
from annotation.reports.formats import json_bytes, write_report
from annotation.reports.loading import study_of_round
from annotation.rounds.models import AnnotatorIdentity, DocumentVersion, Round, SampledOutput, Unit
from annotation.stats.documents import DOCUMENT
from annotation.stats.estimate import Json
from annotation.stats.options import ReportOptions
from annotation.stats.report import build_report
from metaphorum.corpora.models import Item, System


@dataclass(frozen=True)
class Exported:
    fingerprint: str
    redactions: int
    comments: bool


def export_bundle(
    stream: IO[bytes], *, round: Round, options: ReportOptions, comments: bool = False
) -> Exported:
    """`comments` keeps free-text answers and the reasons that managers gave."""
    redact = _redactor(round)
    account_with = _record_of(round, redact)
    study = study_of_round(round)
    files = study_files.files_of(study if comments else without_comments(study), redact)
    # From the files, not the database, so that the report is the one that a reader recomputes.
    account = account_with(build_report(study_files.study_of(files), options))
    systems = System.objects.filter(dataset=round.dataset, name__in=round.protocol.systems)
    current = round.overrides.filter(current=True).order_by("id")
    overrides = [
        (*label, reason if comments else LEFT_OUT)
        for *label, reason in current.values_list("unit__key", "question", "value", "reason")
    ]
    files |= {
        PROTOCOL: json_bytes(account.protocol),
        CONDUCT: json_bytes(account.conduct),
        REPORT: json_bytes(account.report),
        SYSTEMS: json_bytes(redact({system.name: system.provenance for system in systems})),
        ITEMS: study_files.table_bytes(
            ["item", "text", "reference", "label", "fields"], map(redact, _items(round)), "jsonl"
        ),
        OUTPUTS: study_files.table_bytes(
            ["item", "system", "rank", "unit", "output", "cut"],
            map(redact, _outputs(round)),
            "jsonl",
        ),
        "overrides.csv": study_files.table_bytes(
            ["unit", "criterion", "label", "reason"],
            map(redact, overrides),
            "csv",
        ),
    }
    files |= prefill_files(round, redact)
    for shown in round.guidelines.all():
        files[f"{GUIDELINES}{shown.version:03}.md"] = redact(shown.text).encode()
    for part in PARTS:
        write_part(written := io.BytesIO(), account, part, "md")
        files[f"{part}.md"] = written.getvalue()
    write_report(written := io.BytesIO(), account.report, "md")
    files["report.md"] = written.getvalue()
    format_version = FORMAT_VERSION if len(study.answer_tables) > 1 or study.judges else 1
    return Exported(write_archive(stream, files, format_version), redact.count, comments)


def account_of(round: Round, report: Json) -> Account:
    return _record_of(round, _redactor(round))(report)


def _record_of(round: Round, redact: Redactor) -> Callable[[Json], Account]:
    """Stand-ins are numbered as they are met, so this goes first to keep the protocol's hash."""
    return partial(Account, redact(protocol_of(round)), redact(conduct_of(round)))


def _redactor(round: Round) -> Redactor:
    # A model can be both a judge and a system, and its name is no secret.
    known = AnnotatorIdentity.objects.filter(project=round.project).exclude(
        external_id__in=round.protocol.rated_systems
    )
    return Redactor(dict(known.values_list("external_id", "annotator__pseudonym")))


def _items(round: Round) -> Iterator[tuple[Any, ...]]:
    """As they were imported. An imported round's judgments say best what its annotators saw."""
    shown = dict(Unit.objects.of(round).texts().order_by("id").values_list("item_key", "input"))
    copied = SampledOutput.objects.of(round).filter(unit=None).order_by("id")
    shown |= {key: "" for key in copied.values_list("item_key", flat=True) if key not in shown}
    # A segment with no output was still seen around the others.
    for segments in DocumentVersion.objects.of(round).values_list("segments", flat=True).iterator():
        shown |= {key: "" for key, _input, _output in segments if key not in shown}
    stored = Item.objects.filter(dataset=round.dataset)
    columns = ("key", "text", "reference", "label", "fields")
    imported = {
        key: {DOCUMENT: name} for key, name in round.documents.values_list("item_key", "name")
    }
    for key, text, reference, label, fields in stored.values_list(*columns).iterator():
        if (seen := shown.pop(key, None)) is not None:
            for name in round.protocol.show_fields:
                if isinstance(fields.get(name), str):
                    fields[name] = Exact(fields[name])
            text = (seen or text) if round.imported else text
            yield key, Exact(text), Exact(reference), label, fields | imported.get(key, {})
    yield from ((key, Exact(text), "", "", imported.get(key, {})) for key, text in shown.items())


def _outputs(round: Round) -> Iterator[tuple[Any, ...]]:
    outputs = SampledOutput.objects.of(round).order_by("id")
    columns = ("item_key", "system", "rank", "unit__key", "output__text", "unit__output")
    for *names, written, shown, cut in outputs.values_list(*columns, "output__cut").iterator():
        text = shown if written is None or (round.imported and shown) else written
        yield (*names, text and Exact(text), bool(cut))
