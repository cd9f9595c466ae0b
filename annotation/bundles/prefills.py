"""Pre-filled spans in a bundle, so that a repeat's annotators start where the first run's did."""

import json
from collections.abc import Mapping

from annotation.bundles.redaction import Exact, Redactor
from annotation.bundles.study_files import table_bytes
from annotation.protocol.questions.spans import span_questions
from annotation.rounds.models import Prefill, Round, Unit
from annotation.rounds.prefills import hidden_gold_of
from metaphorum.errors import InputError
from metaphorum.tables.marks import format_spans, read_spans
from metaphorum.wording import gettext

PREFILLS = "prefills.jsonl"


def prefill_files(round: Round, redact: Redactor) -> dict[str, bytes]:
    """A draft has no units yet, so `digest` is what finds a text again."""
    if not round.prefills.exists():
        return {}
    texts = Unit.objects.of(round).texts().order_by("id").stimuli("key")
    units = dict.fromkeys(hidden_gold_of(round), "")
    units |= {Prefill.digest_of(shown): key for key, shown in texts}
    stored = round.prefills.order_by("question", "digest")
    rows = [
        (
            question,
            units[digest],
            Exact(digest),
            read_spans(value),
            source,
        )
        for question, digest, value, source in stored.values_list(
            "question", "digest", "value", "source"
        )
        if digest in units
    ]
    header = ["criterion", "unit", "digest", "spans", "source"]
    return {PREFILLS: table_bytes(header, map(redact, rows), "jsonl")}


def restore_prefills(round: Round, files: Mapping[str, bytes]) -> None:
    questions, found = span_questions(round.protocol.questions), {}
    try:
        for row in map(json.loads, files.get(PREFILLS, b"").splitlines()):
            spans = format_spans(questions[row["criterion"]].read(row["spans"], None))
            found[row["criterion"], row["digest"][:32]] = spans, str(row["source"])
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            gettext(
                "The bundle's {prefills} cannot be read: {error!r}.", prefills=PREFILLS, error=error
            )
        ) from None
    Prefill.objects.bulk_create(
        (
            Prefill(round=round, question=question, digest=digest, value=value, source=source)
            for (question, digest), (value, source) in found.items()
        ),
        batch_size=500,
    )
