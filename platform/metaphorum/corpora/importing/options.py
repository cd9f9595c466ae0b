"""The options of an import, from which the upload form and the API's fields are both made.

They have the names of the command's options, which the reader's messages refer to.
"""

from dataclasses import dataclass
from typing import Literal

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from metaphorum.corpora.importing.kinds import ImportKind
from metaphorum.tables.options import DECIMALS, QUOTINGS, READ_FORMATS, REPEATS, ROWS


@dataclass(frozen=True)
class Option:
    label: StrOrPromise
    help: StrOrPromise = ""
    type: Literal["text", "list", "number", "flag"] = "text"
    choices: tuple[str, ...] = ()


_ABOUT_THE_FILE = {
    "columns": Option(_("Column names"), _("For a file with no header, as in label,text.")),
    "encoding": Option(_("Encoding"), _("Such as utf-8, gb18030, utf-16 or windows-1252.")),
    "input_format": Option(_("Format"), choices=READ_FORMATS),
    "separator": Option(_("Separator"), _("One character, or the word tab.")),
    "quoting": Option(_("Quoting"), _("With none, double quotes are text."), choices=QUOTINGS),
    "header_row": Option(_("Header row"), type="number"),
    "sheet": Option(_("Sheet"), _("Its name, or * for all that have the same header.")),
    "decimal": Option(_("Decimal mark"), choices=DECIMALS),
    "map": Option(
        _("Column mapping"),
        _("OURS=THEIRS for each column, or a path such as doc.text[0]."),
        "list",
    ),
    "where": Option(_("Only these rows"), _("COLUMN=VALUE or COLUMN!=VALUE."), "list"),
}
_WIDE = _("The file's only one, or NAME=COLUMN for each.")
_OF_SOME_KINDS = {
    "replace": Option(
        _("Correct stored texts"), _("Where the file differs, it takes their place."), "flag"
    ),
    "remove_missing": Option(
        _("Remove what the file lacks"),
        _("Stored items, or outputs of the file's systems, that have no row in it."),
        "flag",
    ),
    "reason": Option(_("Reason"), _("It appears in the report of each round that changes.")),
    "made": Option(
        _("Made before or after a correction"),
        _("For rows about texts that were corrected. With before, they are left out."),
        choices=("before", "after"),
    ),
    "system": Option(_("System's name"), _WIDE, "list"),
    "metric": Option(_("Metric's name"), _WIDE, "list"),
    "criterion": Option(_("Criterion's name"), _WIDE, "list"),
    "annotator": Option(_("Annotator's name"), _WIDE, "list"),
    "key_prefix": Option(_("Key prefix"), _("Is put before every item's key.")),
    "skip_empty": Option(_("Leave out rows with no text"), type="flag"),
    "higher_is_better": Option(_("Higher is better"), _("Names of metrics."), "list"),
    "lower_is_better": Option(_("Lower is better"), _("Names of metrics or criteria."), "list"),
    "missing": Option(_("Missing values"), _("Values that mean that none was given."), "list"),
    "repeats": Option(
        _("Repeated answers"), _("When an annotator answers a question twice."), choices=REPEATS
    ),
    "rows": Option(_("Rows of a matrix"), _("What each row stands for."), choices=ROWS),
    "order": Option(_("Order of words"), _("From the lowest up, as in Poor,Fair,Good."), "list"),
    "scale": Option(_("Scale"), _("As in 1-5. Numbers outside it are refused.")),
    "weight": Option(_("Weights of spans"), _("As in major=5. Without any, MQM's hold."), "list"),
    "values_as_text": Option(_("Keep answers as typed"), type="flag"),
    "type": Option(
        _("Question type"), _("choice, scale, slider or text; or CRITERION=TYPE."), "list"
    ),
    "level": Option(
        _("Level of measurement"),
        _("nominal, ordinal, interval or ratio; or CRITERION=LEVEL."),
        "list",
    ),
    "dataset": Option(_("Dataset"), _("The dataset that was judged, for its texts and scores.")),
}


def options_of(kind: ImportKind) -> dict[str, Option]:
    return {name: _OF_SOME_KINDS[name] for name in kind.options} | _ABOUT_THE_FILE
