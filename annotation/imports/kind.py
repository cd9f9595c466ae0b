"""Judgments as a kind of upload."""

from django.utils.translation import gettext_lazy as _

from metaphorum.corpora.importing.kinds import UNIT_ROLES, ImportKind

JUDGMENTS = ImportKind(
    "judgments",
    _("Judgments"),
    _("Judgments: ratings or labels collected elsewhere, such as on MTurk or in Label Studio"),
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
        *("missing", "repeats", "values_as_text", "dataset", "key_prefix"),
    ),
    route="rounds:overview",
)
