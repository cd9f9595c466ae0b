from typing import cast

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from metaphorum.projects import accounts
from metaphorum.projects.access import administrator_view
from metaphorum.projects.forms import AccountForm
from metaphorum.projects.models import User
from metaphorum.projects.views.projects import audit_page
from metaphorum.ui.forms import errors_into
from metaphorum.ui.responses import page_of


def _page(request: HttpRequest, form: AccountForm, link_for: User | None = None) -> HttpResponse:
    link = link_for and accounts.issue_sign_in_link(user=link_for, by=cast(User, request.user))
    context = {"page": page_of(request, User.objects.order_by("username")), "form": form}
    shown = {"link": link, "owner": link_for, "days": accounts.LINK_DAYS}
    return render(request, "projects/accounts.html", {**context, **shown})


@administrator_view
@never_cache
def account_list(request: HttpRequest) -> HttpResponse:
    form = AccountForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with errors_into(form):
            account = accounts.create_account(**form.cleaned_data, by=cast(User, request.user))
            return _page(request, AccountForm(), link_for=account)
    return _page(request, form)


@administrator_view
@require_POST
@never_cache
def issue_link(request: HttpRequest, account: int) -> HttpResponse:
    return _page(request, AccountForm(), link_for=get_object_or_404(User, pk=account))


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
