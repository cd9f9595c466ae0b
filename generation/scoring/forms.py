from typing import Any

from django import forms
from django.utils.translation import get_language, gettext, to_locale
from django.utils.translation import gettext_lazy as _

from generation.languages import language_names, standard_code
from generation.metrics.catalogue import all_metrics
from generation.runs.option_forms import OptionsForm
from metaphorum.projects.models import Project


def _language_choices() -> list[tuple[str, str]]:
    names = language_names(to_locale(get_language() or "en"))
    known = [
        (code, names[code]) for code in names if len(code) == 2 and code == standard_code(code)
    ]
    return [("auto", gettext("That of most outputs")), *sorted(known, key=lambda pair: pair[1])]


class ScoringForm(forms.Form):
    """The choice of metrics, with a form for the options of each family."""

    metrics = forms.MultipleChoiceField(
        choices=lambda: [(name, name) for name in all_metrics()],
        error_messages={"required": _("Choose at least one metric.")},
    )
    language = forms.ChoiceField(
        label=_("Language"),
        choices=_language_choices,
        help_text=_(
            "Decides the default models. Choose it if the texts are too short to identify."
        ),
    )
    detokenise = forms.BooleanField(
        label=_("Detokenise all texts first"),
        required=False,
        help_text=_("Use it where some texts have spaces before punctuation and others do not."),
    )

    def __init__(self, project: Project, data: Any = None) -> None:
        super().__init__(data)
        self._options = {
            metric.family: OptionsForm(metric.scorer.Options, project, data, prefix=metric.family)
            for metric in all_metrics().values()
        }
        for form in self._options.values():
            form.use_required_attribute = False  # or a family that is not chosen blocks the form

    def families(self) -> list[dict[str, Any]]:
        chosen = self["metrics"].value() or ()
        found: dict[str, dict[str, Any]] = {
            name: {"name": name, "options": form, "metrics": [], "chosen": False}
            for name, form in self._options.items()
        }
        for name, metric in all_metrics().items():
            found[metric.family]["chosen"] |= name in chosen
            found[metric.family]["metrics"].append(
                {
                    "name": name,
                    "description": gettext(metric.description),
                    "higher_is_better": metric.higher_is_better,
                    "chosen": name in chosen,
                }
            )
        return list(found.values())

    def clean(self) -> dict[str, Any]:
        families = {all_metrics()[name].family for name in self.cleaned_data.get("metrics", ())}
        if not all(self._options[family].is_valid() for family in families):
            raise forms.ValidationError(_("Correct the options that are marked below."))
        options = {family: self._options[family].values() for family in families}
        return {**self.cleaned_data, "options": options}
