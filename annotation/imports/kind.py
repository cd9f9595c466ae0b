"""Judgments as a kind of upload."""

from dataclasses import replace

from django.utils.translation import gettext_lazy as _

from metaphorum.corpora.importing.kinds import UNIT_ROLES, ImportKind
from metaphorum.projects.access import CONTRIBUTORS, MANAGERS

JUDGMENTS = ImportKind(
    "judgments",
    _("Judgments"),
    _("Judgments: ratings, labels or votes collected elsewhere, as on MTurk or in Label Studio"),
    _("Round"),
    "annotation.imports.judgments:import_judgments",
    "annotation.imports.judgments:preview_judgments",
    {
        **UNIT_ROLES,
        "criterion": _("Criterion"),
        "annotator": _("Annotator"),
        "value": _("Answer"),
        "input": _("Input"),
        "output": _("Output"),
        "unit": _("Unit"),
        "document": _("Document"),
        "status": _("Status"),
        "guidelines_version": _("Version of the guidelines"),
        "submitted_at": _("Time of submission"),
        "seconds": _("Seconds taken"),
        "simulated": _("Simulated"),
        "applicable": _("Applicable"),
        "adaptive_labelling": _("Adaptive labelling"),
    },
    shown=("item", "system", "criterion", "annotator", "value", "input", "output"),
    wide={"criterion": _("Answers to one criterion"), "annotator": _("Answers of one annotator")},
    options=(
        *("criterion", "annotator", "type", "level", "scale", "lower_is_better"),
        *(
            "missing",
            "repeats",
            "values_as_text",
            "weight",
            "rows",
            "order",
            "dataset",
            "key_prefix",
        ),
    ),
    route="rounds:overview",
    importers=CONTRIBUTORS,
    target_model="rounds.Round",
)

_VOTES = replace(
    JUDGMENTS,
    run="annotation.imports.votes:import_votes",
    preview="annotation.imports.votes:preview_votes",
    wide={},
    variants={},
)
_ABOUT_A_VOTE = {
    role: JUDGMENTS.roles[role]
    for role in ("criterion", "annotator", "document", "status", "simulated")
}
JUDGMENTS.variants["preferences"] = replace(
    _VOTES,
    name="preferences",
    roles={
        "item": UNIT_ROLES["item"],
        "system_a": _("System A"),
        "system_b": _("System B"),
        "winner": _("Winner"),
        "input": _("Input"),
        "output_a": _("Output of A"),
        "output_b": _("Output of B"),
        **_ABOUT_A_VOTE,
    },
    shown=("item", "criterion", "annotator", "system_a", "system_b", "winner", "input"),
)
JUDGMENTS.variants["best_worst"] = replace(
    _VOTES,
    name="best_worst",
    roles={"best": _("Best"), "worst": _("Worst"), **_ABOUT_A_VOTE},
    shown=("criterion", "annotator", "item", "choice"),
    headings={"item": _("Item"), "choice": _("Answer")},
)


def _as_verdicts(kind: ImportKind) -> ImportKind:
    about_people = ("type", "level", "scale", "lower_is_better", "dataset")
    return replace(
        kind,
        title=_("Verdicts"),
        label=_("Verdicts: a model judge's answers to a round's questions, made elsewhere"),
        run="annotation.imports.verdicts:import_verdicts",
        preview="annotation.imports.verdicts:preview_verdicts",
        options=(*(option for option in kind.options if option not in about_people), "made"),
        route="judges:list",
        importers=MANAGERS,
        creates=False,
        variants={name: _as_verdicts(variant) for name, variant in kind.variants.items()},
    )


VERDICTS = replace(_as_verdicts(JUDGMENTS), name="verdicts")
