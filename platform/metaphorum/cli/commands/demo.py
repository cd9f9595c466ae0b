"""`metaphorum demo`."""

import threading
import time
from typing import TYPE_CHECKING, Annotated

import typer

from metaphorum.cli.commands.serving import HostOption, PortOption, ProcessesOption
from metaphorum.cli.groups import app
from metaphorum.cli.output import note
from metaphorum.cli.store import open_store
from metaphorum.errors import InputError

if TYPE_CHECKING:
    from metaphorum.jobs.models import Job

_SECONDS_FOR_WORKER_TO_START = 60


@app.command()
def demo(
    serve: Annotated[bool, typer.Option(help="Serve the study once it is set up.")] = True,
    host: HostOption = "127.0.0.1",
    port: PortOption = 8000,
    processes: ProcessesOption = None,
    model: Annotated[str, typer.Option(help="It writes one system.")] = "google/flan-t5-small",
) -> None:
    """Set up a sample study, with simulated judgments, and print links to it."""
    open_store()
    if not serve:
        _set_up(model)
        note("The links work once `metaphorum serve` runs.")
        return
    from metaphorum.operations.single_machine import serve_site

    # In a thread, so that the supervisor still answers Ctrl-C while the model downloads.
    setting_up = threading.Thread(target=_set_up_while_serving, args=[model], daemon=True)
    serve_site(host=host, port=port, processes=processes, on_ready=setting_up.start)


def _set_up_while_serving(model: str) -> None:
    from metaphorum.jobs.presence import is_served

    deadline = time.monotonic() + _SECONDS_FOR_WORKER_TO_START
    while not is_served("gpu") and time.monotonic() < deadline:
        time.sleep(0.2)
    try:
        _set_up(model)
    except InputError as error:
        note(f"Error: {error}")
    note("Press Ctrl-C to stop.")


def _set_up(model: str) -> None:
    from metaphorum.projects.accounts import first_administrator, issue_sign_in_link
    from metaphorum.studies.demo.building import annotator_link, build_demo

    note("Setting up the sample study. Its first run downloads a small model.")
    manager = first_administrator()
    round = build_demo(model=model, wait=_wait_or_go_on)
    tour = f"/p/{round.project.name}/tour/"
    typer.echo(f"Manager link (works once): {issue_sign_in_link(user=manager)}?next={tour}")
    typer.echo(f"Annotator link: {annotator_link(round)}")
    note("The judgments in it are simulated, and marked so.")


def _wait_or_go_on(job: "Job") -> None:
    from metaphorum.cli.waiting import wait_for_job

    try:
        wait_for_job(job)
    except InputError as error:
        note(f"The demo goes on without generated outputs: {error}")
