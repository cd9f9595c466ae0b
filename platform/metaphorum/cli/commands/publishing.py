"""`export bundle|methods|datasheet`, `verify` and `import bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from metaphorum.cli.groups import app, export_app, import_app
from metaphorum.cli.output import OutputOption, format_for, note, result_stream
from metaphorum.cli.store import RoundArgument, open_round, open_store
from metaphorum.project_names import split_address

BundleArgument = Annotated[Path, typer.Argument(metavar="FILE.zip", exists=True, dir_okay=False)]
FingerprintOption = Annotated[str, typer.Option(help="Refuse any bundle but the one with this.")]
FormatOption = Annotated[str | None, typer.Option(help="md (the default), latex or html.")]


@export_app.command("bundle")
def export_bundle(
    address: RoundArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The zip file to write.")],
    by: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="Break the report down by this.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the report's random draws.")] = 0,
    comments: Annotated[
        bool, typer.Option("--comments", help="Keep free-text answers and managers' reasons.")
    ] = False,
) -> None:
    """The whole study in one file that recomputes itself. Prints its fingerprint."""
    round = open_round(address)
    from annotation.bundles import exporting
    from annotation.stats.options import report_options

    with result_stream(output) as stream:
        made = exporting.export_bundle(
            stream, round=round, options=report_options(by=by, seed=seed), comments=comments
        )
    note(
        "Names in free-text answers and reasons cannot be recognised; read them before you publish."
        if comments
        else "Free-text answers and managers' reasons are left out; --comments keeps them."
    )
    note(
        f"The judged texts are exact. Addresses, links and IDs taken out elsewhere: "
        f"{made.redactions:,}. Cite this fingerprint:"
    )
    typer.echo(made.fingerprint)


@export_app.command()
def methods(
    address: RoundArgument, format: FormatOption = None, output: OutputOption = None
) -> None:
    """A paragraph on how the round was run, for a paper."""
    _write_up(address, "methods", format, output)


@export_app.command()
def datasheet(
    address: RoundArgument, format: FormatOption = None, output: OutputOption = None
) -> None:
    """The Human Evaluation Datasheet, filled in as far as the record goes."""
    _write_up(address, "datasheet", format, output)


def _write_up(address: str, part: str, format: str | None, output: Path | None) -> None:
    round = open_round(address)
    from annotation.bundles.exporting import account_of
    from annotation.bundles.writeup import write_part
    from annotation.reports.loading import study_of_round
    from annotation.stats.report import build_report

    account = account_of(round, build_report(study_of_round(round)))
    with result_stream(output) as stream:
        write_part(stream, account, part, format_for(output, format, "md"))


@app.command()
def verify(file: BundleArgument, fingerprint: FingerprintOption = "") -> None:
    """Check a bundle's hashes and recompute its report. Needs no database."""
    from annotation.bundles.verifying import describe_corrected, verify_bundle

    with file.open("rb") as stream:
        verified = verify_bundle(stream, fingerprint=fingerprint)
    bundle, study = verified.bundle, verified.study
    mark = " (simulated data)" if study.simulated else ""
    typer.echo(
        f"Verified {study.name}{mark}: {len(bundle.files)} files "
        f"are unchanged, and {verified.figures:,} figures come out as stated.\n"
        f"Fingerprint: {bundle.fingerprint}\nProtocol:    {bundle.manifest.protocol_sha256}"
    )
    if verified.corrected:
        typer.echo(f"\n{describe_corrected(verified)}")


@import_app.command("bundle")
def import_bundle(
    address: RoundArgument, file: BundleArgument, fingerprint: FingerprintOption = ""
) -> None:
    """Verify a bundle, and make a draft round that repeats its study."""
    from annotation.bundles.verifying import describe_corrected, verify_bundle

    project_name, name = split_address(address, "round")
    with file.open("rb") as stream:
        verified = verify_bundle(stream, fingerprint=fingerprint)
    if verified.corrected:
        note(describe_corrected(verified))
    open_store()
    from annotation.bundles.repeating import repeat_study
    from metaphorum.projects.creation import project_for_import

    with project_for_import(project_name) as project:
        repeat_study(project=project, name=name, verified=verified)
    note(f"A draft that repeats {verified.study.name}. Open it: metaphorum round launch {address}")
    typer.echo(address)
