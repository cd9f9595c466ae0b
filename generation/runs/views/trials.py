from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from generation.generators import get_generator
from generation.generators.base import Choice, TryField
from generation.runs.apps import TRY
from generation.runs.references import named_checkpoint
from generation.runs.storage import local_folder
from generation.runs.trials import MAX_TEXT, start_trial
from generation.runs.views.choices import Selection, offered, selection
from metaphorum.jobs.models import Job
from metaphorum.projects.access import MANAGERS, ProjectRequest, project_view
from metaphorum.text import language_of
from metaphorum.ui.forms import errors_into

_SHADES = 6
# Or a text whose tokens all weigh next to nothing would get the strongest colour somewhere.
_NARROWEST_RANGE = 0.25


class _ItemForm(forms.Form):
    def __init__(self, chosen: Selection, data: Any, earlier: Mapping[str, Any]) -> None:
        given = earlier.get("columns", {})
        super().__init__(data, initial={**given, "text": earlier.get("text", "")})
        label = _(chosen.generator.input_label)
        options = chosen.generator.options
        has_prompt = options is not None and "prompt" in options.model_fields
        self.fields["text"] = forms.CharField(
            max_length=MAX_TEXT,
            label=label,
            strip=not has_prompt,
            widget=forms.Textarea({"rows": 3, "dir": "auto"}) if has_prompt else None,
        )
        self._menus: dict[str, list[Choice]] = {}
        for extra in chosen.generator.try_fields:
            if extra.choices is None:
                self.fields[extra.name] = forms.CharField(required=False, label=_(extra.label))
            elif menu := _menu(extra, chosen):
                self._menus[extra.name] = menu
                choices = [(str(at), choice.label) for at, choice in enumerate(menu)]
                self.fields[extra.name] = forms.ChoiceField(
                    choices=[("", "–"), *choices], required=False, label=_(extra.label)
                )
                picked = (
                    at for at, each in enumerate(menu) if each.fields.items() <= given.items()
                )
                self.initial[extra.name] = next(picked, "")
        if has_prompt:
            self._add_columns(given)

    def _add_columns(self, given: Mapping[str, str]) -> None:
        self.fields["columns"] = forms.CharField(
            required=False,
            max_length=MAX_TEXT,
            label=_("Other columns"),
            help_text=_("Only if the prompt needs them: one name=value on each line."),
            widget=forms.Textarea({"rows": 1}),
        )
        from_menus = {name for menu in self._menus.values() for name in menu[0].fields}
        self.initial["columns"] = "\n".join(
            f"{name}={value}"
            for name, value in given.items()
            if name not in self.fields and name not in from_menus
        )

    def item_fields(self) -> dict[str, str]:
        values = dict(self.cleaned_data)
        del values["text"]
        lines = (line.partition("=") for line in values.pop("columns", "").splitlines())
        fields = {name.strip(): value.strip() for name, _equals, value in lines if value}
        for name, value in values.items():
            if value:
                fields |= (
                    self._menus[name][int(value)].fields if name in self._menus else {name: value}
                )
        return fields


def _menu(extra: TryField, chosen: Selection) -> list[Choice]:
    checkpoint = chosen.checkpoint
    if not (extra.choices and checkpoint and extra.choices_file in checkpoint.files):
        return []
    folder = local_folder(checkpoint.folder, [extra.choices_file])
    return list(extra.choices(folder / extra.choices_file))


@project_view(read=MANAGERS)
def new(request: ProjectRequest) -> HttpResponse:
    chosen = selection(request)
    if chosen is None:
        return render(request, "runs/try.html", offered(request.project, must_write=False))
    return _page(request, chosen, None)


@project_view()
def result(request: ProjectRequest, job: int) -> HttpResponse:
    trial = get_object_or_404(Job, project=request.project, kind=TRY, pk=job)
    checkpoint = named_checkpoint(trial.params["options"].get("model", ""), request.project)
    return _page(request, Selection(get_generator(trial.params["generator"]), checkpoint), trial)


def _page(request: ProjectRequest, chosen: Selection, trial: Job | None) -> HttpResponse:
    earlier = trial.params if trial else {}
    form = _ItemForm(chosen, request.POST if request.method == "POST" else None, earlier)
    options = chosen.options_form(request, earlier.get("options"))
    if form.is_valid() and options.is_valid():
        with errors_into(form, options):
            job = start_trial(
                project=request.project,
                generator=chosen.generator.name,
                options=options.values(),
                text=form.cleaned_data["text"].replace("\r\n", "\n"),
                columns=form.item_fields(),
                user=request.user,
            )
            return redirect("runs:trial", request.project.name, job.pk)
    context: dict[str, Any] = {"chosen": chosen, "form": form, "options": options, "job": trial}
    if trial and trial.status == Job.Status.SUCCEEDED:
        context["input"] = _shaded(trial.result["input"])
        context["outputs"] = [_shaded(output) for output in trial.result["outputs"]]
    return render(request, "runs/try.html", context)


def _shaded(text: Mapping[str, Any]) -> dict[str, Any]:
    """Each token's shade, from the lightest weight in its text to the heaviest."""
    low, high = min(text["weights"], default=0), max(text["weights"], default=0)
    cells = [
        (token, weight, round((_SHADES - 1) * (weight - low) / max(high - low, _NARROWEST_RANGE)))
        for token, weight in zip(text["tokens"], text["weights"], strict=True)
    ]
    return {**text, "cells": cells, "language": language_of(text["text"])}
