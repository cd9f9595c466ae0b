"""Running the site: all of it at once, or one part to a process."""

from typing import Annotated, Literal

import typer

from metaphorum.cli.groups import app
from metaphorum.cli.output import note
from metaphorum.cli.store import open_store
from metaphorum.errors import InputError
from metaphorum.jobs.kinds import QUEUES

HostOption = Annotated[
    str, typer.Option(envvar="METAPHORUM_HOST", help="The address to listen on; 0.0.0.0 for all.")
]
PortOption = Annotated[
    int, typer.Option(envvar="METAPHORUM_PORT", min=0, max=65535, help="0 takes any free port.")
]
ProcessesOption = Annotated[
    int | None,
    typer.Option(
        envvar="METAPHORUM_PROCESSES",
        min=1,
        help="Web processes.",
        show_default="two a core, up to 8",
    ),
]


@app.command()
def serve(
    host: HostOption = "127.0.0.1", port: PortOption = 8000, processes: ProcessesOption = None
) -> None:
    """Run the web server, a worker for each queue and the scheduler."""
    open_store()
    from django.conf import settings

    from metaphorum.operations.single_machine import serve_site
    from metaphorum.projects.accounts import first_manager_link

    def announce() -> None:
        if link := first_manager_link():
            typer.echo(f"Manager link (works once): {link}")
        typer.echo(f"Serving at {settings.BASE_URL}/")
        note("Press Ctrl-C to stop.")

    serve_site(host=host, port=port, processes=processes, on_ready=announce)


@app.command()
def web(
    host: HostOption = "127.0.0.1", port: PortOption = 8000, processes: ProcessesOption = None
) -> None:
    """Run only the web server."""
    open_store()
    from metaphorum.operations.single_machine import serve_pages

    serve_pages(host=host, port=port, processes=processes)


@app.command()
def worker(
    queue: Annotated[
        list[str] | None, typer.Option(help="default or gpu; repeatable.", show_default="both")
    ] = None,
) -> None:
    """Run only a worker, which takes one job at a time."""
    if unknown := set(queue or ()) - set(QUEUES):
        raise InputError(f"There is no queue {unknown.pop()!r}. Choose {' or '.join(QUEUES)}.")
    _open_service(*(queue or QUEUES))
    from metaphorum.operations.worker import run_worker

    run_worker(queues=queue or QUEUES)


@app.command()
def scheduler() -> None:
    """Run only the scheduler, which recovers jobs and runs periodic tasks."""
    _open_service("scheduler")
    from metaphorum.jobs.scheduler import run_scheduler
    from metaphorum.operations.supervision import stop_on_signals

    run_scheduler(stop_on_signals())


@app.command()
def alive(
    part: Annotated[Literal["web", "default", "gpu", "scheduler"], typer.Argument()],
    port: PortOption = 8000,
) -> None:
    """Exit 0 if this machine runs the web server, that queue's worker or the scheduler."""
    open_store()
    from metaphorum.jobs.presence import is_served_here
    from metaphorum.operations.single_machine import is_healthy

    if not (is_healthy("127.0.0.1", port) if part == "web" else is_served_here(part)):
        raise InputError(f"No sign of life from {part} on this machine.")


def _open_service(*parts: str) -> None:
    from metaphorum.operations.supervision import give_way_to_the_web_server

    give_way_to_the_web_server()
    open_store()
    from metaphorum.operations.machines import note_start

    note_start(*parts)
