"""What a report says while planned judgments are missing, and when its round can stop."""

import math

from annotation.reports import cells
from annotation.reports.document import Paragraph
from annotation.reports.sections.findings import differs
from annotation.reports.sections.selecting import rated
from annotation.reports.wording import sentences
from annotation.stats.estimate import SIGNIFICANCE, Json
from annotation.stats.sequential import boundary, cost_of_additions
from metaphorum.wording import gettext as _


def interim_notice(report: Json) -> str:
    if not (interim := report["interim"]):
        return ""
    state = (
        _("Interim results: the round is still open, with %(done)s of %(planned)s tasks done.")
        if interim["is_open"]
        else _(
            "Interim results: the round was closed early, with %(done)s of %(planned)s tasks done."
        )
    )
    said = [state % {key: f"{interim[key]:,}" for key in ("done", "planned")}]
    if report["preferences"] or any(entry["comparisons"] for entry in report["criteria"].values()):
        said.append(
            _(
                "Words, ranks and bold type claim only the differences that have crossed a "
                "sequential boundary, which allows for any number of looks."
            )
        )
    return sentences(said)


def additions_notice(report: Json) -> list[Paragraph]:
    if not report["additions"]:
        return []
    text = _(
        "Items were added when results could already be seen, which gives chance another try. "
        "Words, ranks and bold type therefore follow the sequential p, in which p counts "
        "%(factor)s times as large."
    )
    return [Paragraph(text % {"factor": f"{cost_of_additions(report['additions']):,}"}, True)]


def stopping_advice(report: Json) -> list[Paragraph]:
    """A round has done its job once its primary comparisons, or else all, show a difference.

    The reader of a shared link cannot stop it, and gets no advice.
    """
    interim, criteria = report["interim"], rated(report) | report["preferences"]
    primary = bool(report["planned_pairs"])
    wanted = {
        name: [pair for pair in entry["comparisons"] if pair["planned"] or not primary]
        for name, entry in criteria.items()
    }
    if report.get("is_shared") or not (interim and interim["is_open"] and any(wanted.values())):
        return []
    # A system that has no judgment yet is in no comparison, and must not be forgotten.
    systems = len(interim["systems"])
    each = len(report["planned_pairs"]) or systems * (systems - 1) // 2
    crossed = sum(differs(pair) for pairs in wanted.values() for pair in pairs)
    total = each * (sum(map(_has_mean, report["criteria"].values())) + len(report["preferences"]))
    left = interim["planned"] - interim["done"]
    figures = {
        "crossed": f"{crossed:,}",
        "total": f"{total:,}",
        "left": f"{left:,}",
        "share": f"{left / interim['planned']:.0%}",
    }
    if crossed == total:
        said = [
            _("The round can stop now: every primary comparison has crossed the boundary.")
            if primary
            else _("The round can stop now: every comparison has crossed the boundary."),
            _("That saves %(left)s tasks, %(share)s of the round.") % figures,
        ]
    else:
        share = interim["done"] / interim["planned"]
        state = (
            _("The round can stop once its primary comparisons have crossed the boundary.")
            if primary
            else _("The round can stop once the comparisons you need have crossed the boundary.")
        )
        said = [state, _("So far %(crossed)s of %(total)s have.") % figures]
        if not crossed:
            level = SIGNIFICANCE / each / cost_of_additions(report["additions"])
            needed = {"now": cells.threshold(boundary(share, level)), "end": cells.threshold(level)}
            first = _("A first finding now needs p below %(now)s; in the finished round, %(end)s.")
            said.append(first % needed)
        said.append(_("Stopping now would save %(left)s tasks, %(share)s of the round.") % figures)
    if seconds := interim["seconds_per_task"]:
        minutes = math.ceil(left * seconds / 60)
        pace = (
            _("At the pace so far, they take %(minutes)s min.")
            if minutes < 90
            else _("At the pace so far, they take %(hours)s hours.")
        )
        said.append(pace % {"minutes": minutes, "hours": cells.decimal(left * seconds / 3600, 1)})
    return [Paragraph(sentences(said))]


def _has_mean(entry: Json) -> bool:
    return entry["type"] in ("scale", "slider") or entry["positive"] is not None
