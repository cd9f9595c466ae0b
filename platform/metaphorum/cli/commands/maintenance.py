"""Looking after a site: backups, checks and erasure."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from metaphorum.cli.groups import app
from metaphorum.cli.output import note
from metaphorum.cli.store import open_store
from metaphorum.errors import InputError

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@app.command()
def backup(
    file: Annotated[
        Path | None, typer.Argument(show_default="a dated name in the backup folder")
    ] = None,
    files: Annotated[bool, typer.Option(help="Include checkpoints and other files.")] = True,
) -> None:
    """Write the whole site to one zip file, and print its path. Safe while serving."""
    open_store()
    from metaphorum.operations.backups.schedule import dated_path
    from metaphorum.operations.backups.snapshot import write_backup

    path = file or dated_path("backup")
    if path.is_dir():
        path /= dated_path("backup").name
    manifest = write_backup(path=path.absolute(), with_files=files)
    note(f"Backed up {manifest.describe()}.")
    typer.echo(path)
    if missing := manifest.missing_files:
        raise InputError(
            f"The backup holds every row, but lacks stored files: {len(missing):,}, such as "
            f"{missing[0]}. Run it on a machine that has the site's file storage."
        )


@app.command()
def restore(file: Path) -> None:
    """Load a backup into an empty site. This also moves a site from one database to the other."""
    open_store()
    from metaphorum.operations.backups.restore import restore_backup

    restored = restore_backup(path=file)
    manifest = restored.manifest
    note(f"Restored {manifest.describe()}, as of {manifest.taken_at:%Y-%m-%d %H:%M} UTC.")
    for campaign in restored.held_campaigns:
        note(
            f"The campaign {campaign} takes nobody new, and its rejections and bonuses wait for a "
            "manager. Compare it with the marketplace's own records before you resume it."
        )
    if missing := restored.missing_files:
        note(
            f"Stored files that neither the backup nor this site holds: {len(missing):,}, such as "
            f"{missing[0]}. Copy them from the old site's storage."
        )
    if not restored.same_key:
        note(
            "This site has another secret key. Set METAPHORUM_SECRET_KEY to the old one, "
            "or whatever the old site signed stops working."
        )


@app.command()
def doctor(format: Literal["text", "json"] = "text") -> None:
    """Check the database, broker, workers, files, backups and security. Exits 1 on a problem."""
    try:
        open_store()
    except InputError as error:
        if format == "json":
            typer.echo(json.dumps([{"topic": "Start", "level": "problem", "message": str(error)}]))
        raise
    from metaphorum.operations.doctor import examine_site

    findings = examine_site()
    if format == "json":
        typer.echo(json.dumps([asdict(finding) for finding in findings], indent=1))
    else:
        for finding in findings:
            level = typer.style(f"{finding.level:8}", fg=_COLOURS[finding.level])
            typer.echo(f"{level} {finding.topic:11} {finding.message}")
    raise typer.Exit(any(finding.level == "problem" for finding in findings))


@app.command()
def erase(
    project: str,
    annotator: Annotated[str, typer.Argument(help="A pseudonym, marketplace ID or user name.")],
    keep_text: Annotated[
        bool, typer.Option("--keep-text", help="Keep their answers to text questions.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Erase one annotator's personal data. Their ratings stay, under the pseudonym."""
    open_store()
    from metaphorum.operations.erasure import annotator_called, erase_annotator
    from metaphorum.projects.names import find_project

    found = annotator_called(find_project(project), annotator)
    if not yes:
        typer.confirm(f"Erase the personal data of {found} for good?", abort=True, err=True)
    typer.echo(json.dumps(asdict(erase_annotator(annotator=found, keep_text=keep_text))))
