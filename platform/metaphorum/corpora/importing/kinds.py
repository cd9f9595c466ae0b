"""What can be uploaded. A higher app registers a kind of its own with `register_import_kind`."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from metaphorum.projects.access import MANAGERS, is_among
from metaphorum.tables.answer_tables import kind_of

if TYPE_CHECKING:
    from metaphorum.corpora.importing.base import Import, Imported
    from metaphorum.projects.models import Membership, Project
    from metaphorum.tables import Reading, Table


@dataclass(frozen=True)
class ImportKind:
    name: str
    title: StrOrPromise
    label: StrOrPromise
    # What the name that the user gives is the name of.
    target: StrOrPromise
    # Each is "module:function", imported only when it is used, and called with `request=`.
    run: str
    preview: str
    # The columns that it reads, and the attributes of a record that a preview shows first.
    roles: Mapping[str, StrOrPromise]
    shown: tuple[str, ...]
    # The options that name a wide file's columns, each with what such a column holds.
    wide: Mapping[str, StrOrPromise] = field(default_factory=dict)
    # The names of its own options; see `corpora.importing.options`.
    options: tuple[str, ...] = ()
    route: str = "corpora:detail"
    # The model of what it goes into, and whether it can make one.
    target_model: str = "corpora.Dataset"
    creates: bool = True
    # For the attributes in `shown` that are no roles.
    headings: Mapping[str, StrOrPromise] = field(default_factory=dict)
    # What takes its place where a header shows another table of answers; see `answer_tables`.
    variants: dict[str, "ImportKind"] = field(default_factory=dict)
    importers: Collection[str] = MANAGERS

    def of(self, table: "Table") -> "ImportKind":
        return self.variants.get(kind_of(table), self) if self.variants else self

    def start(self, request: "Import") -> "Imported":
        run: Callable[..., Imported] = resolve_name(self.of(request.table).run)
        return run(request=request)

    def read(self, request: "Import") -> "Reading[Any]":
        preview: Callable[..., Reading[Any]] = resolve_name(self.of(request.table).preview)
        return preview(request=request)

    def targets(self, project: "Project") -> list[str]:
        """The names that exist, the newest first."""
        stored = apps.get_model(self.target_model).objects.filter(project=project)
        return list(stored.order_by("-id").values_list("name", flat=True))

    def url_of(self, project: "Project", name: str) -> str:
        return reverse(self.route, args=[project.name, name])


IMPORT_KINDS: dict[str, ImportKind] = {}


def kinds_for(membership: "Membership") -> dict[str, ImportKind]:
    return {name: k for name, k in IMPORT_KINDS.items() if is_among(membership, k.importers)}


def register_import_kind(kind: ImportKind) -> None:
    IMPORT_KINDS[kind.name] = kind


_HERE = "metaphorum.corpora.importing"
CORRECTING = ("replace", "remove_missing", "reason")
UNIT_ROLES = {"item": _("Item's key"), "system": _("System"), "rank": _("Rank")}

register_import_kind(
    ImportKind(
        "outputs",
        _("Outputs"),
        _("Outputs: texts that systems wrote, with or without their inputs"),
        _("Dataset"),
        f"{_HERE}.outputs:import_outputs",
        f"{_HERE}.outputs:preview_outputs",
        {
            **UNIT_ROLES,
            "output": _("Output"),
            "input": _("Input"),
            "reference": _("Reference"),
            "cut": _("Cut short"),
            "refused": _("Refused by the model"),
        },
        shown=("item", "system", "rank", "input", "text", "reference"),
        wide={"system": _("Outputs of one system")},
        options=(*CORRECTING, "system", "key_prefix"),
    )
)
register_import_kind(
    ImportKind(
        "items",
        _("Items"),
        _("Items: sentences to label, or inputs to generate from"),
        _("Dataset"),
        f"{_HERE}.items:import_items",
        f"{_HERE}.items:preview_items",
        {
            "item": _("Item's key"),
            "text": _("Text"),
            "reference": _("Reference"),
            "label": _("Label"),
        },
        shown=("key", "text", "reference", "label"),
        options=(*CORRECTING, "key_prefix", "skip_empty"),
    )
)
register_import_kind(
    ImportKind(
        "scores",
        _("Scores"),
        _("Scores: automatic metrics or mean ratings of a dataset's outputs"),
        _("Dataset"),
        f"{_HERE}.scores:import_scores",
        f"{_HERE}.scores:preview_scores",
        {**UNIT_ROLES, "metric": _("Metric"), "value": _("Value")},
        shown=("item", "system", "rank", "metric", "value"),
        creates=False,
        wide={"metric": _("Scores of one metric")},
        options=(
            "system",
            "metric",
            "higher_is_better",
            "lower_is_better",
            "missing",
            "made",
            "key_prefix",
        ),
    )
)
