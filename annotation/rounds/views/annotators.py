"""Inviting a round's annotators, and keeping an eye on them."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from annotation.rounds import exclusions, people
from annotation.rounds.forms.running import InviteForm, ReasonForm
from annotation.rounds.models import Round
from annotation.rounds.progress import annotators_needed
from annotation.rounds.roster import RosterEntry, roster
from annotation.rounds.views.base import round_view
from metaphorum.projects.access import MANAGERS, ProjectRequest
from metaphorum.ui.forms import errors_into
from metaphorum.ui.receipts import show_once, shown_once
from metaphorum.ui.responses import page_of
from metaphorum.ui.stale_forms import require_as_seen


@never_cache
@round_view(read=MANAGERS)
def annotators(request: ProjectRequest, round: Round) -> HttpResponse:
    form = InviteForm(request.POST if request.method == "POST" else None, round=round)
    if form.is_valid():
        with errors_into(form):
            links = people.invite(round=round, user=request.user, **form.cleaned_data)
            return show_once(request, request.path, links=links)
    entries, shown = roster(round), shown_once(request)
    context = {"round": round, "form": form, "page": page_of(request, entries)}
    return render(request, "rounds/annotators.html", context | _links_for(entries, shown))


@never_cache
@round_view(read=MANAGERS)
def annotator(request: ProjectRequest, round: Round, pseudonym: str) -> HttpResponse:
    person = next((entry for entry in roster(round) if entry.pseudonym == pseudonym), None)
    if person is None:
        return redirect("rounds:annotators", request.project.name, round.name)
    action = request.POST.get("do")
    form = ReasonForm(request.POST if action in ("exclude", "reinstate") else None, round=round)
    if action == "reissue":
        link = people.reissue_link(round=round, pseudonym=pseudonym, user=request.user)
        return show_once(request, request.path, links={pseudonym: link})
    if action == "note":
        require_as_seen(request, person.note)
        note = request.POST.get("note", "")
        people.set_note(project=request.project, pseudonym=pseudonym, note=note, user=request.user)
        messages.success(request, _("The note is saved."))
        return redirect(request.path)
    if action == "revoke":
        people.revoke_links(round=round, pseudonym=pseudonym, user=request.user)
        messages.success(request, _("The link no longer works. The answers are kept."))
        return redirect(request.path)
    if form.is_valid():
        change = (
            exclusions.exclude_annotator if action == "exclude" else exclusions.reinstate_annotator
        )
        with errors_into(form):
            change(round=round, pseudonym=pseudonym, user=request.user, **form.cleaned_data)
            if needed := annotators_needed(round):
                text = _("To complete the round, invite further annotators: at least %(number)d.")
                messages.warning(request, text % {"number": needed})
            return redirect(request.path)
    context = {"round": round, "person": person, "form": form}
    return render(
        request, "rounds/annotator.html", context | _links_for([person], shown_once(request))
    )


def _links_for(entries: list[RosterEntry], shown: dict[str, Any]) -> dict[str, Any]:
    """Each new link with its annotator's note, which is read afresh in case it was erased."""
    notes = {entry.pseudonym: entry.note for entry in entries}
    return {"links": [(name, url, notes.get(name)) for name, url in shown.get("links", {}).items()]}
