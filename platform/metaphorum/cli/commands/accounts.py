"""Accounts and their API tokens."""

from typing import TYPE_CHECKING, Annotated

import typer

from metaphorum.cli.groups import group
from metaphorum.cli.listing import print_rows
from metaphorum.cli.output import note
from metaphorum.cli.store import open_store
from metaphorum.errors import InputError

if TYPE_CHECKING:
    from metaphorum.projects.models import User

account_app = group("account", "Create accounts and print sign-in links.")
token_app = group("token", "Create and revoke API tokens.")

_Name = Annotated[str, typer.Argument(metavar="USERNAME")]
_NameOrFirst = Annotated[
    str | None, typer.Argument(metavar="[USERNAME]", show_default="the first administrator")
]


def _open_account(name: str | None) -> "User":
    open_store()
    from metaphorum.projects.accounts import find_account, first_administrator

    return first_administrator() if name is None else find_account(name)


@account_app.command("create")
def create(
    name: _Name,
    administrator: Annotated[bool, typer.Option("--admin", help="Can manage accounts.")] = False,
) -> None:
    """Create an account, and print its one-time sign-in link."""
    open_store()
    from metaphorum.projects.accounts import create_account, issue_sign_in_link

    typer.echo(issue_sign_in_link(user=create_account(username=name, administrator=administrator)))


@account_app.command("link")
def link(name: _NameOrFirst = None) -> None:
    """Print a one-time sign-in link, which also lets its owner choose a new password."""
    account = _open_account(name)
    from metaphorum.projects.accounts import issue_sign_in_link

    typer.echo(issue_sign_in_link(user=account))


@account_app.command("list")
def list_accounts() -> None:
    """List the accounts."""
    open_store()
    from metaphorum.projects.models import User

    accounts = User.objects.order_by("username")
    print_rows(
        ("username", "administrator", "active", "last_sign_in"),
        accounts.values_list("username", "is_superuser", "is_active", "last_login"),
    )


@account_app.command("disable")
def disable(name: _Name) -> None:
    """Shut an account out, and revoke its links and tokens."""
    account = _open_account(name)
    from metaphorum.projects.accounts import set_account_active

    set_account_active(account=account, active=False)


@account_app.command("enable")
def enable(name: _Name) -> None:
    """Let a disabled account sign in again."""
    account = _open_account(name)
    from metaphorum.projects.accounts import set_account_active

    set_account_active(account=account, active=True)


@token_app.command("create")
def create_token(
    name: _NameOrFirst = None,
    label: Annotated[str, typer.Option(help="What the token is for.")] = "command line",
    days: Annotated[int, typer.Option(min=1, max=730, help="Days until it expires.")] = 90,
) -> None:
    """Print a new API token that acts as this account."""
    account = _open_account(name)
    from metaphorum.projects.tokens import create_api_token

    token, secret = create_api_token(user=account, label=label, days=days)
    typer.echo(secret)
    note(f"Token {token.pk} acts as {account} until {token.expires_at:%Y-%m-%d}.")


@token_app.command("list")
def list_tokens() -> None:
    """List the tokens that still work."""
    open_store()
    from metaphorum.projects.tokens import api_tokens

    rows = api_tokens().values_list("id", "user__username", "label", "expires_at")
    print_rows(("id", "username", "label", "expires"), rows)


@token_app.command("revoke")
def revoke(number: Annotated[int, typer.Argument(metavar="ID")]) -> None:
    """Revoke a token."""
    open_store()
    from metaphorum.projects.tokens import api_tokens, revoke_token

    token = api_tokens().filter(pk=number).first()
    if token is None:
        raise InputError(f"No working token has the ID {number}. See `metaphorum token list`.")
    revoke_token(token=token)
