from typing import cast

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from metaphorum.projects import accounts
from metaphorum.projects.access import administrator_view
from metaphorum.projects.forms import AccountForm
from metaphorum.projects.models import User
from metaphorum.projects.views.projects import audit_page
from metaphorum.ui.forms import errors_into
from metaphorum.ui.receipts import show_once, shown_once
from metaphorum.ui.responses import page_of


def _show_link(request: HttpRequest, owner: User) -> HttpResponse:
    link = accounts.issue_sign_in_link(user=owner, by=cast(User, request.user))
    return show_once(request, reverse("projects:accounts"), secret=link, owner=owner.username)


@administrator_view
@never_cache
def account_list(request: HttpRequest) -> HttpResponse:
    form = AccountForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_into(form):
            account = accounts.create_account(**form.cleaned_data, by=cast(User, request.user))
            return _show_link(request, account)
    page = page_of(request, User.objects.order_by("username"))
    context = {"page": page, "form": form, "days": accounts.LINK_DAYS}
    return render(request, "projects/accounts.html", context | shown_once(request))


@administrator_view
@require_POST
def issue_link(request: HttpRequest, account: int) -> HttpResponse:
    return _show_link(request, get_object_or_404(User, pk=account))


@administrator_view
@require_POST
def set_active(request: HttpRequest, account: int) -> HttpResponse:
    accounts.set_account_active(
        account=get_object_or_404(User, pk=account),
        active=request.POST.get("active") == "yes",
        by=cast(User, request.user),
    )
    return redirect("projects:accounts")


@administrator_view
def audit_log(request: HttpRequest) -> HttpResponse:
    return audit_page(request, None)
