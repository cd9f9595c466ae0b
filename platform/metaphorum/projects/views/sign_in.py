from django.contrib import auth, messages
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from metaphorum.projects.accounts import owner_of_link, use_sign_in_link
from metaphorum.projects.audit import audit
from metaphorum.projects.forms import SignInForm
from metaphorum.ui.forms import was_refused

# In the session of someone who came by a link, which is also how a lost password is replaced.
CAME_BY_LINK = "came_by_link"


class SignIn(LoginView):
    form_class = SignInForm
    template_name = "projects/sign_in.html"
    next_page = "projects:list"

    def form_valid(self, form: SignInForm) -> HttpResponse:  # type: ignore[override]
        audit("account.signed_in", project=None, user=form.get_user(), by="password")
        return super().form_valid(form)

    def form_invalid(self, form: SignInForm) -> HttpResponse:  # type: ignore[override]
        was_refused.set(True)
        response = super().form_invalid(form)
        if form.has_error("__all__", "limited"):
            response.status_code = 429
        return response


@never_cache
def sign_in_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Only a POST uses the link up, because mail and chat programs fetch links to preview them."""
    if request.method != "POST":
        owner = owner_of_link(secret)
        return render(request, "projects/link.html", {"owner": owner}, status=200 if owner else 404)
    user = use_sign_in_link(secret=secret)
    if user is None:
        return render(request, "projects/link.html", status=404)
    auth.login(request, user)
    request.session[CAME_BY_LINK] = True
    audit("account.signed_in", project=None, user=user, by="link")
    if url_has_allowed_host_and_scheme(page := request.GET.get("next", ""), allowed_hosts=None):
        return HttpResponseRedirect(page)
    if user.has_usable_password():
        messages.info(request, _("If you have lost your password, choose a new one here."))
        return redirect("projects:account")
    return redirect("projects:list")


@require_POST
def sign_out(request: HttpRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("projects:sign-in")
