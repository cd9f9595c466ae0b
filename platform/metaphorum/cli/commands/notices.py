"""`metaphorum notice`: what managers are told, and where."""

from typing import Annotated

import typer

from metaphorum.cli.groups import group
from metaphorum.cli.listing import print_rows
from metaphorum.cli.store import open_project, open_store
from metaphorum.errors import InputError

notice_app = group("notice", "Tell managers of rounds, jobs and budgets by e-mail or a webhook.")

_Project = Annotated[str, typer.Argument(metavar="PROJECT")]
_Name = Annotated[str, typer.Argument(metavar="USERNAME")]


@notice_app.command("list")
def list_notices(name: _Project) -> None:
    """List a project's notices, newest first, and how each was delivered."""
    project = open_project(name)
    from metaphorum.notices.content import headline
    from metaphorum.notices.events import notices_of

    rows = []
    for notice in notices_of(project):
        sent = (
            f"{d.user or 'webhook'}: {d.state} {d.error}".strip() for d in notice.deliveries.all()
        )
        rows.append((notice.created_at, notice.kind, headline(notice), "; ".join(sent)))
    print_rows(("time", "event", "notice", "deliveries"), rows)


@notice_app.command()
def address(
    name: _Name, address: Annotated[str, typer.Argument(help='An e-mail address, or "" for none.')]
) -> None:
    """Set the address that an account's notices go to."""
    open_store()
    from metaphorum.notices.recipients import set_address
    from metaphorum.projects.accounts import find_account

    set_address(account=find_account(name), address=address)


@notice_app.command()
def choose(
    project_name: _Project,
    name: _Name,
    events: Annotated[
        list[str],
        typer.Argument(help="round.completed, round.stalled, job.failed, budget.low; or none."),
    ],
) -> None:
    """Choose the events that a manager is told of."""
    project = open_project(project_name)
    from metaphorum.notices.recipients import choose_events, managers_of
    from metaphorum.projects.accounts import find_account

    membership = managers_of(project).filter(user=find_account(name)).first()
    if membership is None:
        raise InputError(f"Only managers get notices, and {name} does not manage {project}.")
    choose_events(membership=membership, events=[] if events == ["none"] else events)


@notice_app.command("test")
def send_test(name: _Project) -> None:
    """Send a test notice to the project's managers and the webhook, now."""
    project = open_project(name)
    from metaphorum.notices.delivery import attempt
    from metaphorum.notices.events import queue_test

    notice = queue_test(project=project, user=None)
    for delivery in notice.deliveries.all():
        attempt(delivery)
    outcomes = [(d.user or "webhook", d.state, d.error) for d in notice.deliveries.all()]
    print_rows(("to", "state", "error"), outcomes)
    if any(error for _to, _state, error in outcomes):
        raise InputError("A notice was not delivered. Check METAPHORUM_SMTP_URL and the webhook.")
