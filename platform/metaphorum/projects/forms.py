from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.utils.translation import gettext_lazy as _

from metaphorum.projects.accounts import account_named
from metaphorum.projects.attempts import Limit, address_of
from metaphorum.projects.models import Role
from metaphorum.projects.tokens import DEFAULT_DAYS, LONGEST_LABEL, MOST_DAYS

# One person's slips stop only that person. The wider limits are for guessing from many addresses,
# or at many accounts; a sign-in link works whatever these say.
PER_ACCOUNT_AND_ADDRESS = Limit("password-account-address", allowed=10, seconds=900)
PER_ACCOUNT = Limit("password-account", allowed=100, seconds=900)
PER_ADDRESS = Limit("password-address", allowed=500, seconds=900)


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": _("The user name or the password is wrong."),
    }

    def clean_username(self) -> str:
        typed: str = self.cleaned_data["username"]
        account = account_named(typed)
        return account.username if account else typed.lower()

    def clean(self) -> dict[str, Any]:
        assert self.request is not None
        name, address = self.cleaned_data.get("username", ""), address_of(self.request)
        limits = {
            PER_ACCOUNT_AND_ADDRESS: f"{name} {address}",
            PER_ACCOUNT: name,
            PER_ADDRESS: address,
        }
        if any(limit.reached(key) for limit, key in limits.items()):
            raise forms.ValidationError(
                _("Too many wrong passwords. Wait 15 minutes, or ask for a sign-in link."),
                code="limited",
            )
        try:
            return super().clean()
        except forms.ValidationError:
            for limit, key in limits.items():
                limit.count(key)
            raise


class ProjectForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        max_length=64,
        help_text=_("Letters, digits and hyphens. It appears in addresses and commands."),
    )


class RoleForm(forms.Form):
    role = forms.ChoiceField(label=_("Role"), choices=Role.choices, initial=Role.RESEARCHER)


class MemberForm(RoleForm):
    username = forms.CharField(label=_("User name"), max_length=150)
    existing = forms.BooleanField(label=_("They already have an account here"), required=False)
    field_order = ("username", "role", "existing")


class AccountForm(forms.Form):
    username = forms.CharField(label=_("User name"), max_length=150)
    administrator = forms.BooleanField(label=_("Administrator of the site"), required=False)


class TokenForm(forms.Form):
    label = forms.CharField(label=_("What it is for"), max_length=LONGEST_LABEL)
    days = forms.IntegerField(
        label=_("Days until it expires"), min_value=1, max_value=MOST_DAYS, initial=DEFAULT_DAYS
    )
