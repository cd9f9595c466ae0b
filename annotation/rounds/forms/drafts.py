"""Creating and editing a draft round."""

import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from annotation.protocol.presets import load_preset, preset_names
from annotation.rounds.drafting import (
    dataset_labels,
    default_systems,
    label_questions,
    system_names,
)
from annotation.rounds.models import Round
from annotation.rounds.purposes import COMPARE, LABEL, PURPOSES, Material, Purpose, purpose_of
from metaphorum.corpora.models import Dataset
from metaphorum.projects.names import free_name

_PRESET_SUMMARIES: dict[str, StrOrPromise] = {
    "ranking": _("Side by side: rank all of an item's outputs, with ties."),
    "best-worst": _("Side by side: the best and the worst of four outputs, for many systems."),
    "novelty-best-worst": _("Score the items themselves: the most and least novel of four."),
    "esa": _("Translations: mark minor and major errors, then give a score from 0 to 100."),
    "mqm": _("Translations: mark errors with MQM's categories and severities."),
    "faithfulness": _("Summaries and answers: mark what the source does not support."),
    "metaphor-words": _("Mark the metaphorical words of each item, to train a tagger."),
    "paraphrase-1-4": _(
        "Paraphrases: fluency, similarity and metaphoricity from 1 to 4, each a task of its own."
    ),
    "nominal-1-5": _(
        "Chinese metaphors: fluency, and for metaphors consistency and creativity, from 1 to 5."
    ),
    "cmc-labelling": _("Label the items themselves: metaphor or literal, by majority."),
    "pair-check": _("Check built training pairs: each item beside its reference."),
    "quality-1-5": _("Ratings, asked in English."),
    "quality-1-5-zh": _("Ratings, asked in Chinese."),
    "preference": _("Comparisons, asked in English."),
    "preference-zh": _("Comparisons, asked in Chinese."),
    "errors": _("Errors, asked in English."),
    "errors-zh": _("Errors, asked in Chinese."),
    "labels": _("Labels, asked in English."),
    "labels-zh": _("Labels, asked in Chinese."),
}


class _SampleForm(forms.Form):
    systems = forms.MultipleChoiceField(
        label=_("Systems to rate"),
        help_text=_("With none, annotators judge the items themselves."),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    annotators_per_unit = forms.IntegerField(label=_("Annotators per unit"), min_value=1)
    sample_items = forms.IntegerField(
        label=_("Number of items"),
        help_text=_("A random sample. Leave empty for all."),
        min_value=1,
        required=False,
    )

    def __init__(self, *args: Any, dataset: Dataset | None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if names := system_names(dataset):
            self.fields["systems"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
            self.initial.setdefault("systems", default_systems(dataset))
        else:
            del self.fields["systems"]


class NewRoundForm(_SampleForm):
    preset = forms.ChoiceField(choices=lambda: [(name, name) for name in preset_names()])
    labels = forms.CharField(
        label=_("Labels to choose from"),
        help_text=_("One on a line, or all on one line with commas between them."),
        widget=forms.Textarea(attrs={"rows": 3, "dir": "auto"}),
        required=False,
    )
    name = forms.SlugField(
        label=_("Name"),
        help_text=_(
            "Letters, digits and hyphens. Keep the systems' names out of it. Left empty, it is "
            "made from the dataset's."
        ),
        max_length=64,
        required=False,
    )
    annotators_per_unit = forms.IntegerField(
        label=_("Annotators per unit"),
        help_text=_(
            "How many people judge each text or line-up. Leave empty for the preset's number."
        ),
        min_value=1,
        required=False,
    )
    field_order = ["name"]

    def __init__(self, *args: Any, dataset: Dataset, **kwargs: Any) -> None:
        super().__init__(*args, dataset=dataset, **kwargs)
        self._dataset, self._material = dataset, Material(dataset)
        self.initial["preset"] = self.initial.get("preset") or self._material.likely_preset()
        self.initial["labels"] = "\n".join(dataset_labels(dataset))

    def purposes(self) -> list[tuple[Purpose, str, StrOrPromise]]:
        """Each with its preset, and what stands in its way."""
        material = self._material
        return [(each, material.preset(each), material.obstacle(each)) for each in PURPOSES]

    def other_presets(self) -> dict[str, StrOrPromise]:
        offered = [self._material.preset(each) for each in PURPOSES]
        names = sorted(preset_names(), key=lambda name: [*_PRESET_SUMMARIES, name].index(name))
        return {name: _PRESET_SUMMARIES.get(name, "") for name in names if name not in offered}

    def further_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in ("preset", "labels")]

    def has_further_errors(self) -> bool:
        return any(field.errors for field in self.further_fields())

    def clean_preset(self) -> str:
        preset: str = self.cleaned_data["preset"]
        if (purpose := purpose_of(preset)) and (obstacle := self._material.obstacle(purpose)):
            raise forms.ValidationError(obstacle)
        return preset

    def clean_labels(self) -> list[str]:
        typed = self.cleaned_data["labels"]
        parts = typed.splitlines() if "\n" in typed else re.split("[,，、،]", typed)
        labels = list(dict.fromkeys(filter(None, map(str.strip, parts))))
        if purpose_of(self.cleaned_data.get("preset", "")) is LABEL and len(labels) < 2:
            raise forms.ValidationError(_("Write at least two labels."))
        return labels

    def round_name(self) -> str:
        preset = self.cleaned_data["preset"]
        ending = purpose.key if (purpose := purpose_of(preset)) else preset
        taken = Round.objects.filter(project=self._dataset.project).values_list("name", flat=True)
        wanted = f"{self._dataset.name[:38]}-{ending}"
        return self.cleaned_data["name"] or free_name(wanted, set(taken))

    def settings(self) -> dict[str, Any]:
        given = {key: value for key, value in self.cleaned_data.items() if value is not None}
        del given["name"]
        preset, labels = given["preset"], given.pop("labels")
        if "systems" in load_preset(preset):
            given.pop("systems", None)
        if purpose_of(preset) is LABEL:
            given["questions"] = label_questions(preset, labels)
        if purpose_of(preset) is COMPARE:
            given |= self._material.comparison_settings(preset, len(given["systems"]))
        return given


class RoundFileForm(forms.Form):
    file = forms.FileField(
        label=_("Round file"),
        help_text=_("A TOML file, as for “metaphorum round create”."),
        widget=forms.FileInput(attrs={"accept": ".toml"}),
    )


class ProtocolForm(_SampleForm):
    BASIC = (
        "title",
        "guidelines",
        "systems",
        "annotators_per_unit",
        "sample_items",
        "where",
        "layout",
    )

    title = forms.CharField(label=_("Title that annotators see"), max_length=200, required=False)
    guidelines = forms.CharField(
        label=_("Guidelines"),
        help_text=_("Markdown. Examples help more than rules."),
        widget=forms.Textarea(attrs={"rows": 12, "class": "code"}),
        required=False,
    )
    where = forms.CharField(
        label=_("Only items with these field values"),
        help_text=_("One on a line, as “pair = en-he”. Name a field again to allow another value."),
        widget=forms.Textarea(attrs={"rows": 2}),
        required=False,
    )
    layout = forms.ChoiceField(
        label=_("Screens"),
        choices=[
            ("together", _("All questions on one screen")),
            ("separate", _("Each question as a task of its own")),
        ],
    )
    reference_system = forms.CharField(
        label=_("Also rate the references, under this name"), required=False, empty_value=None
    )
    outputs_per_item = forms.IntegerField(label=_("Outputs per item and system"), min_value=1)
    pick_outputs = forms.ChoiceField(
        label=_("Which of a system's ranked outputs"),
        choices=[("best", _("The best")), ("random", _("At random"))],
    )
    copy_rule = forms.ChoiceField(
        label=_("An output is a copy of its input"),
        choices=[
            ("normalised", _("If they differ only in case, spacing and punctuation")),
            ("exact", _("Only if they are exactly equal")),
        ],
    )
    rate_copies = forms.BooleanField(label=_("Send copies for rating too"), required=False)
    detokenise = forms.BooleanField(
        label=_("Tidy spacing and quotes, so that typography gives no system away"),
        help_text=_("Code, tables, indentation and line breaks stay as they are."),
        required=False,
    )
    show_fields = forms.CharField(
        label=_("Item fields to show"),
        help_text=_("Column names, separated by commas."),
        required=False,
    )
    document = forms.CharField(
        label=_("Documents are named by"),
        help_text=_(
            "An item field, or “none” if the items are independent. Left empty, a field called "
            "“document” is used."
        ),
        required=False,
        empty_value=None,
    )
    whole_documents = forms.BooleanField(
        label=_("Draw documents whole, and show each segment in its document"), required=False
    )
    max_tasks_per_annotator = forms.IntegerField(
        label=_("Most tasks for one annotator"),
        help_text=_("Leave empty for no limit."),
        min_value=1,
        required=False,
    )
    lease_minutes = forms.FloatField(
        label=_("Minutes until an untouched task goes to somebody else")
    )
    seed = forms.IntegerField(label=_("Seed"), min_value=0)

    field_order = list(BASIC)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["show_fields"] = ", ".join(self.initial["show_fields"])
        self.initial["where"] = "\n".join(
            f"{name} = {value}"
            for name, values in self.initial.get("where", {}).items()
            for value in values
        )
        if "systems" not in self.fields:
            del self.fields["outputs_per_item"], self.fields["pick_outputs"]

    def clean_show_fields(self) -> list[str]:
        return [
            name.strip() for name in self.cleaned_data["show_fields"].split(",") if name.strip()
        ]

    def clean_where(self) -> dict[str, list[str]]:
        where: dict[str, list[str]] = {}
        for line in filter(str.strip, self.cleaned_data["where"].splitlines()):
            name, equals, value = map(str.strip, line.partition("="))
            if not (name and equals):
                raise forms.ValidationError(_("Write each line as “field = value”."))
            where.setdefault(name, []).append(value)
        return where

    def rated_systems(self) -> list[str]:
        """As the form has them, even if another of its fields is wrong."""
        ticked = self["systems"].value() if "systems" in self.fields else None
        reference = (self["reference_system"].value() or "").strip()
        return [*(ticked or ()), *([reference] if reference else ())]

    def basic_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in self.BASIC]

    def further_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self.BASIC]


class PrimaryForm(forms.Form):
    """A row of two systems for each primary comparison, and two rows to spare."""

    prefix = "primary"

    def __init__(
        self, data: Any, pairs: list[tuple[str, str]], systems: list[str], rated: list[str]
    ) -> None:
        super().__init__(data)
        self._rated = rated
        self._rows = [(f"a{row}", f"b{row}") for row in range(len(pairs) + 2)]
        choices = [("", "–"), *((name, name) for name in systems)]
        for row in self._rows:
            for name, label in zip(row, (_("System"), _("Against")), strict=True):
                self.fields[name] = forms.ChoiceField(label=label, choices=choices, required=False)
        for row, pair in zip(self._rows, pairs, strict=False):
            self.initial.update(zip(row, pair, strict=True))

    def rows(self) -> list[tuple[forms.BoundField, forms.BoundField]]:
        return [(self[a], self[b]) for a, b in self._rows]

    def clean(self) -> None:
        for row in self._rows:
            a, b = (self.cleaned_data.get(name) for name in row)
            if (a or b) and (a == b or not (a and b)):
                self.add_error(row[1], _("Choose two different systems, or leave both empty."))
                continue
            for name, system in zip(row, (a, b), strict=True):
                if system and system not in self._rated:
                    self.add_error(name, _("This system is not rated. Rate it, or empty this row."))

    def pairs(self) -> list[tuple[str, str]]:
        given = [(self.cleaned_data[a], self.cleaned_data[b]) for a, b in self._rows]
        distinct: dict[frozenset[str], tuple[str, str]] = {}
        for pair in filter(all, given):
            distinct.setdefault(frozenset(pair), pair)
        return list(distinct.values())
