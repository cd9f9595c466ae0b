from typing import cast

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from metaphorum.projects.accounts import set_password
from metaphorum.projects.forms import TokenForm
from metaphorum.projects.models import User
from metaphorum.projects.tokens import api_tokens, create_api_token, revoke_token
from metaphorum.projects.views.sign_in import CAME_BY_LINK
from metaphorum.ui.receipts import show_once, shown_once


@login_required
@never_cache
def account(request: HttpRequest) -> HttpResponse:
    user, action = cast(User, request.user), request.POST.get("action")
    needs_old = user.has_usable_password() and not request.session.get(CAME_BY_LINK)
    password_form = (PasswordChangeForm if needs_old else SetPasswordForm)(
        user, request.POST if action == "password" else None
    )
    password_form.fields["new_password1"].help_text = _("At least 8 characters, and not common.")
    password_form.fields["new_password2"].help_text = ""
    if password_form.is_valid():
        set_password(user=user, password=password_form.cleaned_data["new_password1"])
        update_session_auth_hash(request, user)
        request.session.pop(CAME_BY_LINK, None)
        messages.success(request, _("Your password is set, and other browsers are signed out."))
        return redirect("projects:account")

    token_form = TokenForm(request.POST if action == "token" else None)
    if token_form.is_valid():
        secret = create_api_token(user=user, **token_form.cleaned_data)[1]
        return show_once(request, request.path, secret=secret)
    context = {
        "password_form": password_form,
        "token_form": token_form,
        "tokens": api_tokens().filter(user=user),
    }
    return render(request, "projects/account.html", context | shown_once(request))


@login_required
@require_POST
def revoke(request: HttpRequest, token_id: int) -> HttpResponse:
    user = cast(User, request.user)
    revoke_token(token=get_object_or_404(api_tokens(), user=user, pk=token_id), by=user)
    messages.success(request, _("The token is revoked."))
    return redirect("projects:account")
