"""One item with its outputs, to correct or remove, and the table of what would change."""

import hashlib
import re
from typing import Any, NamedTuple

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from metaphorum.corpora.corrections import Change, Corrected, Edit, correct_texts, written
from metaphorum.corpora.models import Dataset, Item, Output
from metaphorum.projects.access import MANAGERS, ProjectRequest, project_view
from metaphorum.text import common_start
from metaphorum.ui.forms import errors_into
from metaphorum.ui.responses import page_of

_OUTPUTS_TO_A_PAGE = 100
_CONTEXT = 80
_LONGEST_SHOWN = 1000
# A mark inside a word would break the joining of Arabic letters and Indic clusters.
_WORD_BEFORE, _WORD_AFTER = (
    re.compile(r"[^\s\u3000-\u9fff]{0,30}\Z"),
    re.compile(r"[^\s\u3000-\u9fff]{0,30}"),
)


class ChangeRow(NamedTuple):
    change: Change
    start: str
    old: str
    new: str
    end: str


def change_rows(corrected: Corrected) -> list[ChangeRow]:
    """Each with the part that differs, between a little of what stays."""
    rows = []
    for change in corrected.changes:
        old, new = change.before, change.after or ""
        start = _WORD_BEFORE.sub("", common_start(old, new), count=1)
        old, new = old[len(start) :], new[len(start) :]
        end = _WORD_AFTER.sub("", common_start(old[::-1], new[::-1])[::-1], count=1)
        old, new = (_cut(text[: len(text) - len(end)], _LONGEST_SHOWN) for text in (old, new))
        rows.append(ChangeRow(change, _cut(start[::-1])[::-1], old, new, _cut(end)))
    return rows


def _cut(text: str, length: int = _CONTEXT) -> str:
    return text if len(text) <= length else f"{text[:length]}…"


def seal_of(*shown: object) -> str:
    """A form posts it back, to confirm exactly what its preview showed."""
    return hashlib.sha256(ascii(shown).encode()).hexdigest()[:20]


class _TextField(forms.CharField):
    """Cleans to None unless it was changed. Browsers change the line breaks in what they post."""

    def __init__(self, label: str, stored: str) -> None:
        rows = min(stored.count("\n") + len(stored) // 90 + 1, 20)
        widget = forms.Textarea(attrs={"rows": rows, "dir": "auto"})
        super().__init__(label=label, initial=stored, required=False, strip=False, widget=widget)

    def clean(self, value: Any) -> str | None:
        if value is None:
            return None
        given, stored = (re.sub("\r\n?", "\n", t) for t in (super().clean(value), self.initial))
        return None if given == stored else given


class ItemForm(forms.Form):
    reason = forms.CharField(
        label=gettext_lazy("Reason"),
        help_text=gettext_lazy("It appears in the report of each round that changes."),
        max_length=2000,
        required=False,
    )

    def __init__(self, data: Any, item: Item, outputs: list[Output]) -> None:
        super().__init__(data)
        self._item, self._outputs = item, outputs
        own = {"text": _("Text"), "reference": _("Reference"), "label": _("Label")}
        self._own = {name: _TextField(label, getattr(item, name)) for name, label in own.items()}
        for name, value in item.fields.items():
            self._own[f"field-{seal_of(name)}"] = _TextField(name, written(value))
        self.fields |= self._own
        self.fields["remove"] = forms.BooleanField(
            label=_("Remove this item, with its outputs"), required=False
        )
        for output in outputs:
            label = f"{output.system.name} ({output.rank})" if output.rank > 1 else output.system
            self.fields[f"output-{output.pk}"] = _TextField(str(label), output.text)
            self.fields[f"remove-{output.pk}"] = forms.BooleanField(
                label=_("Remove this output of %(system)s") % {"system": label}, required=False
            )

    def of_item(self) -> list[forms.BoundField]:
        return [self[name] for name in (*self._own, "remove")]

    def of_outputs(self) -> list[forms.BoundField]:
        return [self[f"{what}-{o.pk}"] for o in self._outputs for what in ("output", "remove")]

    def edits(self) -> list[Edit]:
        given, key = self.cleaned_data, self._item.key
        if given["remove"]:
            return [Edit(key, remove=True)]
        fields = {name: given[f"field-{seal_of(name)}"] for name in self._item.fields}
        fields = {name: value for name, value in fields.items() if value is not None}
        values = {name: given[name] for name in ("text", "reference", "label")}
        edits = [Edit(key, fields=fields, **values)]
        for output in self._outputs:
            remove = given[f"remove-{output.pk}"]
            text = None if remove else given[f"output-{output.pk}"]
            edits.append(Edit(key, output.system.name, output.rank, text, remove=remove))
        return [edit for edit in edits if edit != Edit(key, edit.system, edit.rank)]


@project_view(read=MANAGERS)
def correct_item(request: ProjectRequest, dataset: str, item: int) -> HttpResponse:
    shown = get_object_or_404(Dataset.objects, project=request.project, name=dataset)
    stored = get_object_or_404(Item.objects, dataset=shown, pk=item)
    outputs = Output.objects.filter(item=stored).select_related("system")
    page = page_of(request, outputs.order_by("rank", "system_id"), _OUTPUTS_TO_A_PAGE)
    form = ItemForm(request.POST if request.method == "POST" else None, stored, list(page))
    context: dict[str, Any] = {"dataset": shown, "item": stored, "form": form, "page": page}
    if form.is_valid():
        with errors_into(form):
            edits = form.edits()
            planned = correct_texts(dataset=shown, edits=edits, preview=True)
            seal = seal_of(planned.changes)
            if planned and request.POST.get("confirm") == seal:
                reason = form.cleaned_data["reason"]
                done = correct_texts(dataset=shown, edits=edits, reason=reason, user=request.user)
                messages.success(request, " ".join([done.sentence, *done.effects]))
                return redirect(shown)
            context |= {"planned": planned, "changes": change_rows(planned), "seal": seal}
    return render(request, "corpora/correct.html", context)
