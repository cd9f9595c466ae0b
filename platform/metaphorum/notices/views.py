from typing import cast

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from metaphorum.errors import InputError
from metaphorum.notices import content, recipients
from metaphorum.notices.events import notices_of, queue_test
from metaphorum.notices.models import Delivery, Notice
from metaphorum.projects.access import MANAGERS, ProjectRequest, administrator_view, project_view
from metaphorum.projects.models import User
from metaphorum.ui.responses import page_of


class EventsForm(forms.Form):
    events = forms.MultipleChoiceField(
        label=_("Tell me when"),
        choices=[(kind.value, kind.label) for kind in Notice.EVENTS],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )


@project_view(read=MANAGERS)
def notice_list(request: ProjectRequest) -> HttpResponse:
    membership = request.membership
    posted = request.POST if request.method == "POST" else None
    form = EventsForm(posted, initial={"events": recipients.events_for(membership)})
    if form.is_valid():
        recipients.choose_events(
            membership=membership, language=get_language() or "en", **form.cleaned_data
        )
        messages.success(request, _("Your choice is saved. Notices come in this page's language."))
        return redirect(request.path)
    page = page_of(request, notices_of(request.project))
    context = {
        "form": form,
        "page": page,
        "rows": [
            (n, content.headline(n), content.explanation(n), content.path_of(n)) for n in page
        ],
        "is_sending": any(
            delivery.state == Delivery.State.WAITING
            for notice in page
            for delivery in notice.deliveries.all()
        ),
        "has_mail": bool(settings.NOTICE_MAIL),
        "has_webhook": bool(settings.WEBHOOK_URL),
        "hours": f"{settings.STALL_HOURS:g}",
    }
    return render(request, "notices/list.html", context)


@project_view()
@require_POST
def send_test(request: ProjectRequest) -> HttpResponse:
    queue_test(project=request.project, user=request.user)
    messages.success(request, _("A test notice is on its way. The list shows whether it was sent."))
    return redirect("notices:list", request.project.name)


@administrator_view
@require_POST
def set_address(request: HttpRequest, account: int) -> HttpResponse:
    if "address" not in request.POST:
        raise InputError(_("Give one e-mail address, such as ada@example.org."))
    recipients.set_address(
        account=get_object_or_404(User, pk=account),
        address=request.POST["address"],
        by=cast(User, request.user),
    )
    messages.success(request, _("The address is saved."))
    return redirect("projects:accounts")
